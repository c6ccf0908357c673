"""`chat:`, with the real `openai` package against a small server on this machine."""

import asyncio
import itertools
import json
import multiprocessing
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
import types

import pytest

import sparring
from models import FAILURES, NO_ANSWERS, calling, completion, declining, serving, with_message
from sparring import PolicyError, SparringError
from sparring.agents.chat import client as chat
from sparring.agents.registry import find_agent, is_built_in

pytestmark = pytest.mark.extras

RACE, SMALL = "race-to-21", "reversegam-4x4"
KEY = "sk-dummy/0123456789+abcdefghij"


@pytest.fixture
def server(monkeypatch, tmp_path, tmp_path_factory):
    pytest.importorskip("openai")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("temporary")))
    with serving() as server:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)  # So that no call can go elsewhere.
        server.agent = f"chat:model=llama3:8b,url={server.url}"
        yield server


def test_it_plays_with_only_the_settings_that_are_given(server):
    result = sparring.match(SMALL, server.agent, "random", games=4)
    assert (result.agent, result.forfeits, server.keys) == (server.agent, (0, 0), {KEY})
    assert result.replies.total == len(server.requests) == result.replies.output_tokens / 7
    (prompt,) = (game := sparring.make_game(SMALL)).prompt(game.init())
    messages = [{"role": "user", "content": prompt}]
    assert server.requests[0] == {"model": "llama3:8b", "messages": messages}


def test_its_options_reach_the_server(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", " other-key\n")
    (tmp_path / "t.txt").write_text("Say, {board}\r\nLegal moves: {legal_moves}\r\n", "utf-8-sig")
    options = "temperature=0.7,max_tokens=9,reasoning_effort=low,template=t.txt"
    grade = sparring.grade(RACE, f"chat:model=m,key_env=MY_KEY,{options},concurrency=1")
    (message,) = server.requests[0].pop("messages")
    sent = {"model": "m", "temperature": 0.7, "max_tokens": 9, "reasoning_effort": "low"}
    assert (server.requests[0], server.keys) == (sent, {"other-key"})
    assert message["content"].startswith("Say, ")
    assert grade.agent == f"chat:model=m,{options}"
    assert grade.replies.prompt_version.startswith("1:template=")


def test_every_setting_can_be_sent(server):
    options = (
        "reasoning_effort=none,top_p=0.9,seed=0,system='Be brief, please.',"
        """response_format=json_object,extra_body='{"top_k": 5, "options": {"a": false}}'"""
    )
    grade = sparring.grade(RACE, f"{server.agent},{options}")
    system, user = server.requests[0].pop("messages")
    assert (system, user["role"]) == ({"role": "system", "content": "Be brief, please."}, "user")
    assert server.requests[0] == {
        "model": "llama3:8b",
        "reasoning_effort": "none",
        "top_p": 0.9,
        "seed": 0,
        "response_format": {"type": "json_object"},
        "top_k": 5,
        "options": {"a": False},
    }
    assert "reasoning_effort=none" in grade.agent


@pytest.fixture
def openais_variables(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-organisation")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "secret-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-header")
    monkeypatch.setenv("MY_KEY", "my-own-key")


@pytest.mark.usefixtures("openais_variables")
@pytest.mark.parametrize(
    ("option", "key"),
    [("", "none"), (",key_env=MY_KEY", "my-own-key"), (",key_env=OPENAI_API_KEY", KEY)],
)
def test_another_server_gets_only_the_key_that_is_named(option, key):
    with serving() as other:
        bot = sparring.make_policy(RACE, f"chat:model=m,url={other.url}{option}")
        for each in bot, pickle.loads(pickle.dumps(bot)):
            each(sparring.make_game(RACE).init().observation)
    assert (len(other.headers), other.keys) == (2, {key})
    assert not [each for each in other.headers if "secret" in str(each)]


@pytest.mark.usefixtures("openais_variables")
def test_the_server_of_openai_base_url_gets_openais_credentials(server):
    sparring.grade(RACE, "chat:model=m")
    assert server.keys == {KEY}
    assert server.headers[0]["OpenAI-Organization"] == "secret-organisation"
    assert server.headers[0]["OpenAI-Project"] == "secret-project"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", KEY),
        ("https://eu.api.openai.com/v1", KEY),
        ("http://api.openai.com/v1", "none"),
        ("https://api.openai.com.example/v1", "none"),
        ("https://host.example/api.openai.com", "none"),
    ],
)
def test_openai_is_known_by_its_whole_address(server, url, key):
    model = chat.load(sparring.make_game(RACE), "", model="m", url=url).policy.ask  # No call.
    assert model._client.api_key == key


def test_a_redirect_to_another_server_is_not_followed(server):
    with serving() as other:
        server.respond = lambda *_: (307, "", {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(PolicyError, match="redirects to"):
            sparring.grade(RACE, server.agent)
    assert not other.requests


def test_a_forked_child_can_go_on_asking(server):
    bot = sparring.make_policy(RACE, f"{server.agent},timeout=20,server_retries=0")
    bot(start := sparring.make_game(RACE).init().observation)
    child = multiprocessing.get_context("fork").Process(target=bot, args=[start])
    child.start()
    child.join()
    assert (child.exitcode, len(server.requests)) == (0, 2)


def test_a_local_server_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert sparring.grade(RACE, server.agent).replies.total == 20
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(SparringError, match=r"needs url=.* or a key in OPENAI_API_KEY"):
        find_agent(sparring.make_game(RACE), "chat:model=m")


def test_calls_overlap_as_far_as_concurrency_says(server):
    together = threading.Barrier(5, timeout=30)  # Race's 20 prompts pass only in fives.
    server.respond = lambda *_: together.wait() and None
    assert sparring.grade(RACE, f"{server.agent},concurrency=5").replies.total == 20


def test_a_users_async_client_serves_one_run_after_another(server):
    client = pytest.importorskip("openai").AsyncOpenAI(base_url=server.url, max_retries=0)

    async def ask(prompt):
        messages = [{"role": "user", "content": prompt}]
        response = await client.chat.completions.create(model="m", messages=messages)
        return response.choices[0].message.content

    async def in_a_notebook():
        return sparring.grade(RACE, sparring.text_policy(ask))

    assert asyncio.run(in_a_notebook()) == sparring.grade(RACE, sparring.text_policy(ask))
    assert len(server.requests) == 40


def test_a_cache_serves_only_the_same_model_server_and_settings(server):
    def calls(agent, seed=0):
        server.requests.clear()
        sparring.match(RACE, f"{agent},cache=c.db", "optimal-stall", games=2, seed=seed)
        return len(server.requests)

    cold = f"{server.agent},temperature=0"
    each = calls(cold)
    assert each
    assert calls(f"{cold},concurrency=1,timeout=9") == calls(f"{cold}.0") == 0
    for other in f"{cold},max_tokens=50", cold.replace("8b", "70b"), cold.replace("/v1", "/v2"):
        assert calls(other) == each
    warm = f"{server.agent},temperature=1"
    assert calls(warm) >= each
    assert calls(warm) == 0 < calls(warm, seed=1)


def test_rate_limits_are_waited_out(server):
    expected = sparring.grade(RACE, server.agent)
    server.requests.clear()
    server.respond = lambda number, _: (429, {"error": "slow down"}) if number % 2 else None
    assert sparring.grade(RACE, f"{server.agent},concurrency=1") == expected
    assert len(server.requests) == 39


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((429, {"error": {"message": "quota"}}), "status 429 .*: quota"),
        ((500, "<h1>Oops</h1>"), "status 500: <h1>Oops"),
        ({"error": {"message": "upstream failed"}}, "no chat completion: .*upstream failed"),
        (completion("1") | {"choices": []}, "no chat completion"),
        (completion("", "error"), "no chat completion"),
        ("<html>Log in</html>", "no chat completion: <html>"),
        (None, "did not answer within the timeout of 2 s"),
    ],
)
def test_a_servers_failure_keeps_the_partial_result_and_loses_no_game(server, answer, said):
    server.respond = lambda number, _: number >= 20 and (answer or (server.closing.wait() and None))
    agent = f"{server.agent},concurrency=1,timeout=2,server_retries={int(bool(answer))}"
    with pytest.raises(PolicyError, match=said) as stop:
        sparring.match(SMALL, agent, "random")
    partial = stop.value.partial
    assert (partial.partial, partial.forfeits, partial.replies.unread) == (True, (0, 0), 0)
    assert len(server.requests) <= 22


@pytest.mark.parametrize(
    "failure", [*FAILURES, {"choices": [completion("")["choices"][0] | {"error": {"code": 502}}]}]
)
def test_a_failure_with_a_good_status_is_tried_again_and_never_cached(server, failure, tmp_path):
    agent = f"{server.agent},concurrency=1,cache={tmp_path / 'replies.db'}"
    stops = failure != with_message(None)  # If that stays so, it is the model's own silence.
    server.respond = lambda number, _: number < 1 + stops and failure
    if stops:
        with pytest.raises(PolicyError, match="no chat completion"):
            sparring.match(RACE, f"{agent},server_retries=0", "random", games=2)
    result = sparring.match(RACE, f"{agent},server_retries=1", "random", games=2)
    assert (result.replies.unread, len(server.requests)) == (0, result.replies.total + 1 + stops)


@pytest.mark.parametrize(
    ("body", "headers", "seconds"),
    [
        ({"error": {"message": "Rate limit reached. Please try again in 40s."}}, {}, 40),
        ({"error": {"message": "Please try again in 1m20.5s. Visit our site."}}, {}, 80.5),
        ({"error": {"message": "Please retry after 40 seconds."}}, {}, 40),
        ({"error": {"message": "Quota", "details": [{"retryDelay": "40s"}]}}, {}, 40),
        ({"error": {"message": "Slow down."}}, {"Retry-After": "300"}, 300),
        ({"error": {"message": "Slow down."}}, {}, 0.5),
    ],
)
def test_it_waits_as_long_as_the_server_asks(server, monkeypatch, body, headers, seconds):
    monkeypatch.setattr(chat, "time", types.SimpleNamespace(sleep=(waits := []).append))
    server.respond = lambda number, _: number == 0 and (429, body, headers)
    assert sparring.grade(RACE, server.agent).replies.unread == 0
    assert waits == [seconds]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((429, "", {"Retry-After": "86400"}), "a wait of 86,400 s"),
        (declining("Unsupported parameter: 'max_tokens'."), "Unsupported"),
        (declining("Your monthly token limit has been reached."), "monthly"),
        (
            declining(
                "You requested 90 tokens (9 in the messages, 81 in the completion).",
                "context_length_exceeded",
            ),
            "You requested",
        ),
    ],
)
def test_a_permanent_failure_stops_the_run_without_retries(server, answer, said):
    server.respond = lambda *_: answer
    with pytest.raises(PolicyError, match=said):
        sparring.grade(RACE, f"{server.agent},concurrency=1")
    assert len(server.requests) == 1


def test_the_timeout_bounds_a_reply_that_trickles(server):
    def trickle():
        return (
            " " for _ in itertools.takewhile(lambda _: not server.closing.wait(0.1), range(600))
        )

    server.respond, began = lambda *_: (200, trickle()), time.monotonic()
    with pytest.raises(PolicyError, match="within the timeout of 1 s"):
        sparring.grade(RACE, f"{server.agent},timeout=1,server_retries=0")
    assert time.monotonic() - began < 50


def test_a_message_that_stays_null_is_an_empty_reply(server):
    server.respond = lambda *_: with_message(None)
    result = sparring.match(RACE, f"{server.agent},server_retries=1", "random", games=2)
    assert (result.replies.unread, len(server.requests)) == (2, 4)


def test_a_failure_that_an_older_release_cached_is_asked_again(server):
    agent = f"{server.agent},cache=c.db"
    expected = sparring.grade(RACE, agent)
    stored = {"text": "", "input_tokens": 0, "output_tokens": 0, "cut_off": False}
    database = sqlite3.connect("c.db", isolation_level=None)
    database.execute("UPDATE replies SET reply = ?", [json.dumps(stored)]).connection.close()
    assert sparring.grade(RACE, agent) == sparring.grade(RACE, agent) == expected
    assert len(server.requests) == 40


def test_a_call_of_a_move_tool_is_an_answer(server):
    expected = sparring.grade(RACE, server.agent)
    server.respond = lambda *_: calling(1)
    grade = sparring.grade(RACE, server.agent)
    assert (grade.kept, grade.replies.unread) == (expected.kept, 0)


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        (with_message({"content": "1", "reasoning_content": "Or 2?"}), ("1", "Or 2?", "")),
        (with_message({"content": "1", "reasoning": "Or 2?"}), ("1", "Or 2?", "")),
        (with_message({"refusal": "I cannot."}), ("", "", "I cannot.")),
        (declining("Flagged.", "invalid_prompt"), ("", "", "Flagged.")),
    ],
)
def test_reasoning_and_refusals_are_kept(server, answer, kept):
    server.respond = lambda *_: answer
    for _ in "from the server", "from the cache":
        sparring.play_games(RACE, f"{server.agent},cache=c.db", "random", games=2).save("g.txt")
        reply = sparring.read_games(RACE, "g.txt")[0].replies[0]
        assert (reply.text, reply.reasoning, reply.refusal) == kept
    mistake = sparring.load_result(sparring.grade(RACE, server.agent).to_dict()).mistakes[0]
    assert (mistake.reply, mistake.reasoning, mistake.refusal) == kept


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 57, "completion_tokens_details": {"reasoning_tokens": 50}},
        {"completion_tokens": 7, "completion_tokens_details": {"reasoning_tokens": 50}},
        {"completion_tokens": 7, "total_tokens": 157},
    ],
)
def test_reasoning_is_counted_once_however_it_is_reported(server, usage):
    server.respond = lambda *_: completion("1") | {"usage": {"prompt_tokens": 100} | usage}
    assert sparring.grade(RACE, server.agent).replies.output_tokens == 57 * 20


def test_an_incomplete_count_of_tokens_is_flagged(server):
    assert "≥" not in repr(sparring.grade(RACE, server.agent))
    server.respond = lambda number, _: number % 4 == 0 and completion("1") | {"usage": None}
    grade = sparring.grade(RACE, server.agent)
    assert (grade.replies.uncounted, grade.replies.input_tokens) == (5, 1500)
    assert "≥1,500" in repr(grade)


def test_tokens_may_be_counted_in_floats(server):
    server.respond = lambda *_: completion("1") | {"usage": {"prompt_tokens": 5.0}}
    replies = sparring.match(RACE, server.agent, "random", games=2).replies
    assert replies.input_tokens == 5 * replies.total


def test_a_rating_sums_the_replies_and_is_not_averaged_with_another_wording(server):
    usual, other = (
        sparring.rate(RACE, server.agent + more, games=12) for more in ("", ",history=True")
    )
    assert usual.replies.total == sum(match.replies.total for match in usual.matches)
    assert usual.rows[0]["replies_unread_rate"] == 0
    grades = [sparring.grade(RACE, server.agent + more) for more in ("", ",history=True")]
    for seeds in ([usual, other], [usual.matches[0], other.matches[0]], grades):
        with pytest.raises(SparringError, match="different prompts"):
            sparring.summarize({"model": seeds})


def test_a_server_that_has_gone_is_an_error(server):
    with serving() as gone:
        agent = f"chat:model=m,url={gone.url},server_retries=0"
    with pytest.raises(PolicyError, match="cannot reach the server"):
        sparring.grade(RACE, agent)


@pytest.mark.parametrize(
    "answer",
    [
        completion(""),
        completion(None) | {"usage": None},
        completion("<answer>1</answer>", "length"),
        completion("Hmm.", None),
        with_message(None, "content_filter"),
        *NO_ANSWERS,
    ],
)
def test_an_empty_or_cut_off_reply_is_unread(server, answer):
    server.respond = lambda *_: answer
    result = sparring.match(RACE, f"{server.agent},retries=1", "random", games=2)
    assert (result.forfeits, result.replies.unread, len(server.requests)) == ((2, 0), 4, 4)
    assert "by unread or illegal replies" in repr(result)


def test_a_rate_limited_command_goes_on_more_slowly_and_pays_once(server, cli, tmp_path):
    def match(options, *flags, status=0):
        return cli("match", SMALL, server.agent + options, "random", *flags, status=status)

    expected, needed = match("", "--record", "whole.txt"), len(server.requests)
    server.requests.clear()
    server.respond = lambda number, _: number >= 45 and (429, {"error": "slow down"})
    (tmp_path / "run.json").touch()
    flags = "--resume", "run.json", "--record", "games.txt"
    said = match(",cache=c.db,server_retries=0", *flags, status=2)
    assert "--resume run.json --same-agents" in said
    server.requests.clear()
    server.respond = lambda *_: None
    assert match(",cache=c.db,concurrency=1", *flags, "--same-agents") == expected
    assert len(server.requests) == needed - 45
    assert (tmp_path / "games.txt").read_text() == (tmp_path / "whole.txt").read_text()


def test_without_a_cache_a_failure_still_loses_no_reply(server):
    expected, needed = sparring.match(SMALL, server.agent, "random"), len(server.requests)
    server.requests.clear()
    server.respond = lambda number, _: number >= 9 and (500, "Down.")
    with pytest.raises(PolicyError, match="its 9 replies again") as stop:
        sparring.match(SMALL, f"{server.agent},server_retries=0", "random")
    server.requests.clear()
    server.respond = lambda *_: None
    option = str(stop.value).rpartition(" ")[2]
    assert sparring.match(SMALL, f"{server.agent},{option}", "random") == expected
    assert len(server.requests) == needed - 9


def test_ctrl_c_does_not_wait_for_the_server(server):
    asked = threading.Event()
    server.respond = lambda *_: asked.set() or (server.closing.wait() and None)
    command = [sys.executable, "-m", "sparring", "match", RACE, server.agent, "random"]
    with subprocess.Popen(command) as process:
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_the_key_reaches_no_file_name_or_pickle(server, cli, tmp_path):
    server.respond = lambda *_: completion(f"Your key is {KEY}. <answer>1</answer>")
    agent = f"{server.agent},cache=c.db,epsilon=0.1"
    files = "--json", "a.json", "--csv", "a.csv", "--record", "a.txt", "--resume", "r.json"
    printed = cli("match", RACE, agent, "random", "--games", 2, "--workers", 2, *files)
    bot = sparring.make_policy(RACE, agent)
    start = sparring.make_game(RACE).init(4).observation
    bot(start)
    assert (pickle.loads(pickle.dumps(bot))(start) == bot(start)).all()
    kept = [
        printed.encode(),
        pickle.dumps(bot),
        pickle.dumps(bot.agent),
        repr(bot.agent.spec).encode(),
    ]
    kept += [path.read_bytes() for path in tmp_path.iterdir()]
    assert (len(kept), server.keys) == (9, {KEY})
    assert not [each for each in kept if b"0123456789" in each]
    assert "Your key is [key]." in (tmp_path / "a.txt").read_text()


@pytest.mark.parametrize(
    "answer",
    [
        (401, {"error": {"message": f"{'x' * 220} Incorrect key {KEY}"}}),
        (400, json.dumps({"sent": KEY}).replace("/", r"\/")),
        {"error": {"key": KEY}},
    ],
)
def test_the_key_in_a_servers_error_is_not_shown(server, answer):
    server.respond = lambda *_: answer
    with pytest.raises(PolicyError) as stop:
        sparring.grade(RACE, f"{server.agent},server_retries=1")
    error = stop.value
    assert "sk-dum" not in "".join(traceback.format_exception(error))
    while error := error.__context__:
        assert "sk-dum" not in repr(error)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("model=m,url=http://me:{key}@{host}", "no user name"),
        ("model=m,url=http://me:{key},x@{host}", "as name=value"),
        ("model=m,url=http://{host}?key={key}", "no user name, password or query"),
        ("model=m,url=http://{host}/{key}", "take it out"),
        ("http://me:{key}@{host}", "as name=value"),
        ("model=m,api_key={key}", "unknown option"),
        ("model=m,key_env={key}", "name of an environment variable"),
        ("model=m,url={host}", "such as http://"),
        ("llama3", "chat:model=NAME"),
        ("temperature=0", "needs model="),
        ("model=m,temperature=hot", "temperature must be"),
        ("model=m,top_p=2", "top_p must be"),
        ("model=m,extra_body=top_k", "must be a JSON object"),
        ("model=m,response_format=json", "must be a JSON object"),
        ("""model=m,extra_body='{{"stream": true}}'""", "cannot hold stream"),
        ("""model=m,extra_body='{{"api_key": "{key}"}}'""", "no key or password"),
        ("model=m,system={key}", "take it out"),
        ("model=m,concurrency=0", "concurrency must be"),
        ("model=m,on_bad_answer=skip", "forfeit, random"),
        ("model=m,template=none.txt", "no file none.txt"),
        ("model=m,cache=no/c.db", "no folder"),
    ],
)
def test_bad_options_are_refused_without_showing_a_key(server, options, said):
    agent = "chat:" + options.format(key=KEY, host=server.url.removeprefix("http://"))
    with pytest.raises(SparringError, match=said) as refusal:
        sparring.match(RACE, agent, "random")
    assert "sk-dum" not in "".join(traceback.format_exception(refusal.value))
    assert not server.requests


def test_no_saved_agent_can_call_a_server(server):
    agent = f"{server.agent},temperature=0"
    assert not is_built_in(agent)
    sparring.train(RACE, opponent=agent, games=1).save("a.npz")
    server.requests.clear()
    with pytest.raises(SparringError, match="name the opponents again"):
        sparring.train(RACE, resume="a.npz", games=1)
    assert not server.requests


def test_a_users_module_named_chat_still_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    (tmp_path / "chat.py").write_text("policy = lambda o, m: 0\nload = lambda n: policy")
    try:
        for name in "chat:policy", "chat:load:n=1":
            assert sparring.grade(RACE, name).kept == 6
    finally:
        sys.modules.pop("chat", None)
