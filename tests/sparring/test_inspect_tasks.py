"""The exam through Inspect, and a real model behind a real server."""

import socket
import subprocess
import sys
import time
from collections import Counter
from importlib import metadata

import pytest

import sparring
from models import (
    FAILURES,
    NO_ANSWERS,
    calling,
    completion,
    declining,
    first_listed,
    legal_moves,
    serving,
)

pytestmark = pytest.mark.extras

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def inspect_exam(monkeypatch, tmp_path):
    """Runs `inspect eval sparring/exam` against a server, and gives its log."""
    log = pytest.importorskip("inspect_ai.log")
    if not metadata.entry_points(group="inspect_ai", name="sparring"):
        pytest.skip("Sparring was installed without its entry point for Inspect")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))  # Inspect keeps its traces there.
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("LOCAL_API_KEY", "dummy")

    def run(url, model, *flags, status="success"):
        monkeypatch.setenv("LOCAL_BASE_URL", url)
        command = [sys.executable, "-m", "inspect_ai", "eval", "sparring/exam", "--display", "none"]
        subprocess.run([*command, "--model", f"openai-api/local/{model}", *flags], check=False)
        (path,) = (tmp_path / "logs").iterdir()
        found = log.read_eval_log(path)
        assert found.status == status, found.error
        return found

    return run


def assert_agree(log, grade):
    metrics = {
        (score.name, name): metric.value
        for score in log.results.scores
        for name, metric in score.metrics.items()
    }
    assert log.results.completed_samples == grade.positions
    assert metrics["optimal", "accuracy"] == pytest.approx(grade.optimal_rate)
    assert metrics["discs_lost", "mean"] == pytest.approx(grade.discs_lost)
    assert metrics["unread", "mean"] == pytest.approx(grade.replies.unread_rate)
    assert metrics["illegal", "mean"] == pytest.approx(grade.replies.illegal_rate)
    assert metrics["random_optimal", "mean"] == pytest.approx(grade.random_rate)
    assert metrics["naive_optimal", "mean"] == pytest.approx(grade.naive_rate)
    assert log.eval.metadata["prompt_version"] == grade.replies.prompt_version


def test_inspect_asks_and_scores_as_grade_does(inspect_exam):
    def respond(_, prompt):
        good = first_listed(prompt)
        answers = [("c3",), ("Hmm.",), (good, "length"), *[(good,)] * 4]
        return completion(*answers[len(prompt) % len(answers)])

    with serving() as server:
        server.respond = respond
        options = "game=reversegam-6x6", "questions=40", "board=lists", "history=true"
        log = inspect_exam(server.url, "m", *(f"-T{each}" for each in options))
        agent = f"chat:model=m,url={server.url},board=lists,history=true"
        grade = sparring.grade("reversegam-6x6", agent, exam=True, questions=40)
    prompts = [each["messages"][0]["content"] for each in server.requests]
    assert sorted(prompts[:40]) == sorted(prompts[40:])
    assert grade.decisive < grade.positions
    assert min(grade.kept, grade.replies.unread, grade.replies.illegal) > 0
    assert_agree(log, grade)


def test_both_ask_again_after_a_failure_and_neither_runs_a_tool(inspect_exam):
    def respond(_, prompt):
        number = order.setdefault(prompt, len(order))
        asked[prompt] += 1
        if asked[prompt] == 1 and number < len(FAILURES):
            return FAILURES[number]
        if 10 <= number < 10 + len(NO_ANSWERS):
            return NO_ANSWERS[number - 10]
        return calling(legal_moves(prompt)[0])

    order, asked = {}, Counter()
    with serving() as server:
        server.respond = respond
        agent = f"chat:model=m,url={server.url},concurrency=1"
        grade = sparring.grade("reversegam", agent, exam=True, questions=30)
        calls = asked.copy()
        asked.clear()
        log = inspect_exam(server.url, "m", "-Tquestions=30")
    assert (asked, asked.total()) == (calls, 30 + len(FAILURES))
    assert grade.replies.unread == len(NO_ANSWERS)
    assert_agree(log, grade)


def test_both_take_the_replies_of_a_server_that_never_says_how_they_end(inspect_exam):
    with serving() as server:
        server.respond = lambda _, text: completion(
            first_listed(text) * (len(text) % 2) or "?", None
        )
        grade = sparring.grade(
            "reversegam", f"chat:model=m,url={server.url}", exam=True, questions=9
        )
        assert_agree(inspect_exam(server.url, "m", "-Tquestions=9", "-Tserver_retries=1"), grade)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (completion("", "error"), "no chat completion"),
        (declining("You requested 81 in the completion.", "context_length_exceeded"), "requested"),
    ],
)
def test_a_failure_that_lasts_is_an_error_and_no_score(inspect_exam, answer, said):
    with serving() as server:
        server.respond = lambda *_: answer
        log = inspect_exam(server.url, "m", "-Tquestions=1", "-Tserver_retries=1", status="error")
    assert said in log.error.message


@pytest.fixture
def real_server(tmp_path):
    for needed in "transformers", "fastapi", "uvicorn", "openai":
        pytest.importorskip(needed)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            while "Uvicorn running" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_real_model_plays_a_match_and_sits_the_exam(real_server, inspect_exam):
    agent, games = f"chat:model={MODEL},url={real_server},temperature=0,max_tokens=12", []
    result = sparring.match(
        "race-to-21:goal=5",
        f"{agent},on_bad_answer=random",
        "random",
        games=2,
        on_game=games.append,
    )
    replies = [reply for game in games for reply in game.replies]
    assert (result.games, result.forfeits, result.replies.total) == (2, (0, 0), len(replies))
    assert all(each.text and 0 < each.output_tokens <= 12 < each.input_tokens for each in replies)
    assert "legal" in {each.verdict for each in replies}

    grade = sparring.grade("reversegam", agent, exam=True, questions=2)
    flags = "-Tquestions=2", "--temperature", "0", "--max-tokens", "12"
    log = inspect_exam(real_server, MODEL, *flags)
    assert_agree(log, grade)
    said = {each.metadata["position"]: each.output.completion for each in log.samples}
    assert all(said[each.position] == each.reply for each in grade.mistakes)
    assert sum(each.output.usage.input_tokens for each in log.samples) == grade.replies.input_tokens
