"""`sparring serve`, through OpenEnv's own client."""

import contextlib
import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import sparring
from helpers import ROOT, wait_until
from models import first_listed

pytestmark = pytest.mark.extras
GAME, SESSIONS = "reversegam-4x4", 4
OPTIONS = {"opponent": "random", "empties": (6, 9), "teacher_depth": 12, "reward": "regret"}
FLAGS = f"--opponent random --empties 6-9 --teacher-depth 12 --reward regret --sessions {SESSIONS}"


@pytest.fixture(scope="module")
def url():
    pytest.importorskip("openenv")
    command = [sys.executable, "-m", "sparring", "serve", GAME, "--port", "0", *FLAGS.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 128 + signal.SIGINT


def client(url):
    from openenv import GenericEnvClient

    return GenericEnvClient(base_url=url).sync()


def raw_socket(url, **keywords):
    from websockets.sync.client import connect

    return connect(url.replace("http", "ws") + "/ws", proxy=None, **keywords)


def play_beside_make_text(remote, seed):
    """Yield after each step, once it has agreed with a local game."""
    env = sparring.make_text(GAME, **OPTIONS)
    (prompt, _), result = env.reset(seed=seed), remote.reset(seed=seed)
    while not result.done:
        assert result.observation["prompt"] == prompt
        reply = first_listed(prompt)
        prompt, reward, is_over, _, info = env.step(reply)
        result = remote.step({"reply": reply})
        assert (result.reward, result.done) == (reward, is_over)
        assert remote.state()["regret"] == info["regret"]
        yield result


def test_clients_play_whole_games_at_once(url):
    def play(seeds):
        with client(url) as remote:
            return [each.reward for seed in seeds for each in play_beside_make_text(remote, seed)]

    with ThreadPoolExecutor() as pool:
        rewards = list(pool.map(play, [range(first, first + 3) for first in (0, 3, 6)]))
    assert min(map(min, rewards)) < 0


def test_the_manuals_client_plays_a_game(url, capsys):
    page = (ROOT / "docs/whole-games.md").read_text()
    (code,) = re.findall(r"(?s)```py\n(from openenv.*?)```", page)
    exec(code.replace("http://127.0.0.1:8000", url), namespace := {})
    assert namespace["result"].done
    assert "-2.0 32.0" in capsys.readouterr().out


def test_the_observation_holds_nothing_of_the_teachers(url):
    with client(url) as remote:
        for result in remote.reset(seed=0), remote.step({"reply": 5}):
            shown = {name for name, value in result.observation.items() if value != {}}
            assert (shown, result.metadata) == ({"prompt", "move", "unread", "illegal"}, None)
    assert (result.observation["unread"], result.reward) == (True, -2)


@pytest.mark.parametrize("keyword", ["opponent", "game", "openings", "template", "options"])
def test_a_client_chooses_no_agent_and_no_file(url, keyword, tmp_path):
    (file := tmp_path / "agent.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with client(url) as remote:
        with pytest.raises(RuntimeError, match=f"only seed and episode_id, not '{keyword}'"):
            remote.reset(**{keyword: f"{file}:policy"})
        remote.reset()
        with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
            remote.step({"reply": "a1", keyword: f"{file}:policy"})
    assert not (tmp_path / "ran").exists()


BAD_MESSAGES = [
    "{",
    "[]",
    b"\xff",
    "[" * 100_000,
    json.dumps({"type": "step", "data": {"reply": "a1"}}),
    json.dumps({"type": "step", "data": {"reply": ["a1"]}}),
    json.dumps({"type": "reset", "data": {"seed": "one"}}),
    json.dumps({"type": "reset", "data": {"seed": -1}}),
]


def test_bad_and_oversized_messages_harm_no_other_session(url):
    from websockets.exceptions import ConnectionClosed

    with client(url) as remote:
        next(game := play_beside_make_text(remote, 1))
        for message in BAD_MESSAGES:
            with raw_socket(url) as other:
                other.send(message)
                assert json.loads(other.recv())["type"] == "error"
        with raw_socket(url) as other, pytest.raises(ConnectionClosed, match="too big"):  # noqa: PT012
            other.send(json.dumps({"type": "step", "data": {"reply": "a" * 2**20}}))
            other.recv()
        assert list(game)[-1].done


def test_sessions_are_limited_and_a_closed_one_is_free_again(url):
    def is_served(connection):
        with contextlib.suppress(Exception):
            connection.send('{"type": "state"}')
        return json.loads(connection.recv())["type"] == "state"

    def served(count):
        with contextlib.ExitStack() as stack:
            return [is_served(stack.enter_context(raw_socket(url))) for _ in range(count)]

    wait_until(lambda: all(served(SESSIONS)), 20)
    assert not served(SESSIONS + 1)[-1]
    wait_until(lambda: all(served(SESSIONS)), 20)


def test_plain_requests_hold_no_session(url):
    import httpx

    with httpx.Client(base_url=url, trust_env=False) as http:
        request = {"jsonrpc": "2.0", "id": 1, "method": "openenv/session/create"}
        assert "no tools" in http.post("/mcp", json=request).json()["error"]["message"]
        assert "Legal moves" in http.post("/reset", json={}).json()["observation"]["prompt"]
        step = http.post("/step", json={"action": {"reply": "a1"}})
        assert (step.status_code, "connect to /ws" in step.text) == (400, True)
        assert http.post("/reset", json={"seed": "1" * 2**20}).status_code == 413
        assert http.post("/reset", json={"self": 1}).status_code == 400
        assert http.post("/step", json={"action": {"reply": "a" * 200_001}}).status_code == 422


def test_another_sites_page_cannot_connect(url):
    from websockets.exceptions import InvalidStatus

    with pytest.raises(InvalidStatus, match="403"):
        raw_socket(url, origin="https://example.com")
    with raw_socket(url, origin="http://localhost:8888") as own:
        assert own.ping().wait(20)


def test_openenv_finds_it_valid(url):
    from openenv.cli._validation import validate_running_environment

    report = validate_running_environment(url)
    assert report["passed"], report


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--empties 4..8", "a range such as 4-12"),
        ("--reward regret", "needs a teacher"),
        ("--opponent nobody", "nobody"),
        ("--template absent.txt", "no file absent.txt"),
        ("--host=", "--host is empty"),
        ("--sessions 0", "--sessions"),
    ],
)
def test_bad_flags_are_refused_before_serving(cli, flags, complaint):
    pytest.importorskip("openenv")
    assert complaint in cli("serve", GAME, "--port", 0, *flags.split(), status=2)


def test_a_port_in_use_is_named(cli):
    pytest.importorskip("openenv")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in cli("serve", GAME, "--port", port, status=2)
