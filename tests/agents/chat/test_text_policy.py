"""Language models as agents, with functions in their place."""

import asyncio
import csv
import dataclasses
import json
import pickle
import re
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparring
from helpers import first_legal
from models import first_listed, legal_moves, sloppy
from noughts import Noughts
from sparring import PolicyError, SparringError, text_policy
from sparring.agents.registry import find_agent
from sparring.games.state import unwrap

RACE, SMALL = "race-to-21", "reversegam-4x4"


class Counting:
    def __init__(self, ask=lambda prompt, rng: first_listed(prompt), fails_at=None):
        self.ask, self.fails_at, self.prompts = ask, fails_at, []

    def __call__(self, prompt, rng):
        if len(self.prompts) == self.fails_at:
            raise ConnectionError("down")
        self.prompts.append(prompt)
        return self.ask(prompt, rng)


def but_for_text(result, **changes):
    return dataclasses.replace(result, agent="", replies=None, **changes)


def choices_made(game, games, name):
    """How many moves that player made with more than one to choose from."""
    arrays = games.arrays()
    seats = np.array([each.players.index(name) for each in games])[arrays.game_numbers - 1]
    return int(((arrays.masks.sum(axis=1) > 1) & (arrays.players == seats) & ~arrays.dealt).sum())


def test_a_search_that_answers_in_text_gets_exactly_that_searchs_results():
    game = sparring.make_game("reversegam")
    search = find_agent(game, "search:depth=2")

    def ask(prompt, rng):
        played = re.search("Moves so far: (.*)", prompt)[1].replace("none", "")
        key = np.array([rng.bit_generator.seed_seq.entropy], np.uint64)  # It breaks the ties.
        move = game.action_names[search.act(unwrap(game, game.parse([played])), key)[0]]
        return f"<think>Not a1. Maybe h8?</think> I prefer this to b2.\nFinal answer: **{move}**."

    agents = text_policy(ask, history=True, concurrency=3), "search:depth=2"
    games = [], []
    texts, plain = (
        sparring.match(game, a, "search:depth=1", games=8, opening_moves=2, on_game=kept.append)
        for a, kept in zip(agents, games, strict=True)
    )
    assert but_for_text(texts) == but_for_text(plain)
    assert [each.actions for each in games[0]] == [each.actions for each in games[1]]
    assert (texts.replies.unread, texts.replies.illegal, plain.replies) == (0, 0, None)
    texts, plain = (sparring.grade(game, a, exam=True, questions=40) for a in agents)
    assert (texts.kept, texts.discs_lost) == (plain.kept, plain.discs_lost)


@pytest.mark.parametrize("game", [RACE, SMALL, "noughts"])
def test_it_is_asked_once_for_each_move_with_a_choice(game):
    sparring.register_game("noughts", Noughts)
    ask = Counting()
    with ThreadPoolExecutor(2) as pool:  # Workers are warmed up, but not by the model.
        games = sparring.play_games(game, text_policy(ask, name="m"), "random", executor=pool)
    assert len(games) == 20
    assert len(ask.prompts) == choices_made(game, games, "m") == sum(len(g.replies) for g in games)
    expected = sparring.play_games(game, first_legal, "random", games=20)
    assert [each.actions for each in games] == [each.actions for each in expected]


def test_only_a_deterministic_model_is_not_asked_again_in_a_repeated_position():
    sampled, fixed = Counting(), Counting()
    policy = text_policy(fixed, deterministic=True, concurrency=4)
    results = [sparring.match(RACE, it, "random") for it in (text_policy(sampled), policy)]
    assert results[0] == results[1]
    assert sorted(fixed.prompts) == sorted(set(sampled.prompts))
    sparring.match(RACE, policy, "random")  # The model may have been trained meanwhile.
    assert set(Counter(fixed.prompts).values()) == {2}


def test_grading_race_takes_one_call_for_each_sum_with_a_choice():
    ask = Counting()
    with ThreadPoolExecutor(1) as pool:
        grade = sparring.grade(RACE, text_policy(ask), executor=pool)
    assert len(ask.prompts) == len(set(ask.prompts)) == grade.replies.total == 20
    plain = sparring.grade(RACE, first_legal)
    assert but_for_text(grade, mistakes=()) == but_for_text(plain, mistakes=())
    assert grade.mistakes[0].reply == "<answer>1</answer>"
    assert sparring.grade(RACE, text_policy(ask, history=True)).exploits == ()


def test_grading_its_own_games_asks_nothing_twice():
    ask, settings = Counting(), {"games": 2, "empties": 6}
    grade = sparring.grade("reversegam-6x6", text_policy(ask), **settings)
    assert len(ask.prompts) == len(set(ask.prompts)) == grade.replies.total
    plain = sparring.grade("reversegam-6x6", first_legal, **settings)
    assert but_for_text(grade, mistakes=()) == but_for_text(plain, mistakes=())


def test_one_lucky_sample_is_not_called_unexploitable():
    model = text_policy(lambda prompt: str(-int(prompt) % 3 or 1), template="{position}")
    grade = sparring.grade(RACE, model)
    assert grade.optimal_rate == 1
    assert "Unexploitable" not in repr(grade)


def test_a_models_grade_shows_the_trivial_baselines():
    def ask(prompt):
        moves = legal_moves(prompt)
        return next((move for move in moves if move in ("a1", "h1", "a8", "h8")), moves[0])

    grade = sparring.grade("reversegam", text_policy(ask), exam=True)
    assert (grade.naive_rate, grade.naive_discs_lost) == (grade.optimal_rate, grade.discs_lost)
    assert (round(grade.naive_rate, 2), round(grade.random_rate, 2)) == (0.52, 0.41)
    assert "No thought: a corner, or else the first move listed." in repr(grade)
    assert repr(sparring.load_result(grade.to_dict())) == repr(grade)
    race = sparring.grade(RACE, text_policy(first_listed))
    assert race.naive_rate == race.optimal_rate
    assert "thought" not in repr(sparring.grade(RACE, "random"))


def test_an_unread_reply_is_a_mistake_even_where_every_action_is_legal():
    mute = text_policy(lambda prompt: None)
    grade = sparring.grade(RACE, mute)
    assert (grade.kept, grade.illegal, grade.replies.unread_rate) == (0, 20, 1)
    assert {each.move for each in grade.mistakes} == {"unread"}
    assert [(each.forced, each.refutation) for each in grade.exploits][1] == (-1, "+1 forfeit")
    assert "Its reply was unread" in repr(grade)
    grade.plot()
    with pytest.raises(PolicyError, match="named no move"):
        sparring.make_policy(RACE, mute)(sparring.make_game(RACE).init().observation)


def test_a_short_exam_is_the_beginning_of_a_longer_one_and_a_fair_sample(tmp_path):
    ask = Counting()
    policy = text_policy(ask, name="m", cache=tmp_path / "c.db")
    for questions in 10, 30:
        grade = sparring.grade("reversegam", policy, exam=True, questions=questions)
        assert len(ask.prompts) == grade.positions == grade.settings["questions"] == questions
    short, whole = (
        sparring.grade("reversegam", "random", exam=True, questions=n) for n in (100, None)
    )
    for empties, level in whole.by_empties.items():
        assert abs(short.by_empties[empties].positions - level.positions / 20) < 2
    with pytest.raises(SparringError, match="from 1 to 2,000"):
        sparring.grade("reversegam", "random", exam=True, questions=2001)
    with pytest.raises(SparringError, match="questions does not apply"):
        sparring.grade("reversegam", "random", questions=5)


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("on_bad_answer", ["forfeit", "random"])
def test_bad_replies_are_retried_and_counted(retries, on_bad_answer):
    ask, games = Counting(sloppy), []
    policy = text_policy(ask, retries=retries, on_bad_answer=on_bad_answer)
    result = sparring.match(SMALL, "random", policy, games=60, on_game=games.append)
    replies, counts = [reply for game in games for reply in game.replies], result.opponent_replies
    assert (result.replies, counts.total) == (None, len(ask.prompts))
    assert counts.unread == sum(each.text == "Hmm." for each in replies) > 0
    assert counts.illegal == sum(each.text == "b2" for each in replies) > 0
    assert (counts.input_tokens, counts.output_tokens) == (100 * counts.total, 7 * counts.total)
    assert counts.illegal_rate == counts.illegal / counts.total
    failed = sum(r.text in ("Hmm.", "b2") and r.attempt == retries + 1 for r in replies)
    outcome = (0, failed) if on_bad_answer == "random" else (failed, 0)
    assert failed
    assert (result.forfeits[1], counts.replaced) == outcome
    assert result.resignations == (0, 0)
    assert counts.total - counts.moves == counts.unread + counts.illegal - failed
    assert any("You answered b2" in each for each in ask.prompts) == bool(retries)
    names = sparring.make_game(SMALL).action_names
    for game in games:
        for reply in game.replies:
            assert game.players[reply.seat] == "Counting"
            assert reply.verdict != "legal" or names[game.actions[reply.ply]] == reply.text


def test_the_wording_of_retries_is_that_of_version_1():
    answers = iter([{"text": "a2", "cut_off": True}, "a1", "a2"])
    ask, state = Counting(lambda *_: next(answers)), sparring.make_game(SMALL).init()
    assert sparring.make_policy(SMALL, text_policy(ask, retries=2))(state.observation[0]) == 4
    assert ask.prompts[2] == sparring.make_game(SMALL).prompt(state)[0] + (
        "\n\nYour reply was cut off, or named no single move. Answer again, briefly."
        "\n\nYou answered a1, which is not a legal move here. Choose another."
    )


def test_two_models_are_counted_apart_and_epsilon_moves_cost_no_call(tmp_path):
    code = "import sparring\nmute = sparring.text_policy(lambda prompt: '', on_bad_answer='random')"
    (tmp_path / "my.py").write_text(code)
    talker = text_policy(first_listed, board="lists")
    result = sparring.match(SMALL, talker, f"{tmp_path}/my.py:mute:epsilon=0.5", opening_moves=1)
    own, other = result.replies, result.opponent_replies
    assert (own.unread, own.prompt_version) == (0, "1:board=lists")
    assert (other.unread_rate, other.replaced, other.prompt_version) == (1, other.moves, "1")
    assert 0.25 < other.moves / own.moves < 0.75


def test_async_calls_overlap_up_to_the_limit_on_one_loop_even_from_a_running_one():
    going, peaks, loops = set(), [], set()

    async def ask(prompt, rng):
        loops.add(asyncio.get_running_loop())
        going.add(rng)
        await asyncio.sleep(0.005)
        peaks.append(len(going))
        going.remove(rng)
        return first_listed(prompt)

    async def in_a_notebook():
        return sparring.match(SMALL, text_policy(ask), "random", batch_size=10)

    expected = sparring.match(SMALL, text_policy(first_listed, name="ask"), "random")
    assert asyncio.run(in_a_notebook()) == expected
    assert 1 < max(peaks) <= 4
    assert len(loops) == 1


def test_a_plain_function_is_called_on_the_callers_thread():
    threads = set()
    ask = Counting(lambda *_: threads.add(threading.current_thread()))
    sparring.match(RACE, text_policy(ask), "random", batch_size=5)
    assert threads == {threading.current_thread()}


def test_workers_share_a_cache_and_change_no_result(tmp_path):
    expected = sparring.match(SMALL, text_policy(sloppy, retries=1), "random")
    settings = {"name": "sloppy", "retries": 1, "cache": tmp_path / "c.db"}

    async def ask(prompt, rng):
        return sloppy(prompt, rng)

    assert sparring.match(SMALL, text_policy(ask, **settings), "random", workers=2) == expected
    assert (
        sparring.match(SMALL, text_policy(Counting(fails_at=0), **settings), "random") == expected
    )


def test_a_stopped_run_goes_on_and_pays_for_nothing_twice(tmp_path):
    def run(ask, name="m", same_agents=False, **more):
        policy = text_policy(ask, name=name, on_bad_answer="random", **more)
        resume = tmp_path / "r.json" if more else None
        return sparring.match(SMALL, policy, "random", resume=resume, same_agents=same_agents)

    whole, broken, mended = Counting(sloppy), Counting(sloppy, fails_at=30), Counting(sloppy)
    expected, cache = run(whole), tmp_path / "c.db"
    with pytest.raises(PolicyError, match="'m' raised ConnectionError") as stop:
        run(broken, cache=cache)
    assert 0 < stop.value.partial.games < 20
    assert stop.value.partial.forfeits == (0, 0)
    with pytest.raises(SparringError, match="not asked again"):
        run(mended, retries=1)
    assert run(mended, cache=cache, concurrency=2, same_agents=True) == expected
    assert sorted(broken.prompts + mended.prompts) == sorted(whole.prompts)


def test_a_cache_keeps_models_prompts_and_draws_apart(tmp_path):
    def calls(seed=0, **settings):
        policy = text_policy(ask := Counting(), cache=tmp_path / "c.db", **{"name": "a"} | settings)
        sparring.grade(RACE, policy, seed=seed)
        return len(ask.prompts)

    assert [calls(), calls(), calls(retries=3)] == [20, 0, 0]
    assert [
        calls(name="b"),
        calls(template="{board}\nLegal moves: {legal_moves}"),
        calls(seed=1),
    ] == [20, 20, 20]
    assert [calls(deterministic=True), calls(deterministic=True, seed=1)] == [20, 0]
    with pytest.raises(SparringError, match="cache needs name="):
        calls(name=None)


def test_runs_that_ask_at_the_same_moment_agree_on_one_reply(tmp_path):
    together = threading.Barrier(2, timeout=30)

    def play(move):
        ask = Counting(lambda *_: [together.wait(), move][1])
        policy = text_policy(ask, name="m", deterministic=True, cache=tmp_path / "c.db")
        return sparring.make_policy(RACE, policy)(sparring.make_game(RACE).init().observation[0])

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(play, "12"))) == 1


def test_a_cache_survives_a_kill_in_mid_write(tmp_path):
    cache = tmp_path / "c.db"
    expected = sparring.grade(RACE, text_policy(first_listed, name="m", cache=cache))
    script = f"""import os, sqlite3
database = sqlite3.connect({str(cache)!r})
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE replies SET reply = zeroblob(100000)")
os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-S", "-c", script], check=False)
    assert cache.stat().st_size > 1_000_000
    assert (
        sparring.grade(RACE, text_policy(Counting(fails_at=0), name="m", cache=cache)) == expected
    )


@pytest.mark.parametrize("held", [b"x", b"my notes\n" * 50, "a database"])
def test_another_file_is_never_taken_for_a_cache(tmp_path, held):
    path = tmp_path / "mine"
    if isinstance(held, bytes):
        path.write_bytes(held)
    else:
        sqlite3.connect(path).execute("CREATE TABLE replies (a, b)").connection.close()
    before = path.read_bytes()
    with pytest.raises(SparringError, match="as a cache"):
        text_policy(first_listed, name="m", cache=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("workers", [1, 2])
def test_compare_pays_for_few_games_that_it_does_not_use(workers, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    ask = Counting(lambda *_: "")  # It forfeits at its first move, so a call is a game.
    with ThreadPoolExecutor(workers) as pool:
        policy = text_policy(ask, concurrency=2)
        settings = {"elo": (0, 100), "opening_moves": 0, "workers": workers, "executor": pool}
        test = sparring.compare(RACE, policy, "random", **settings)
    assert test.match.replies.total == test.games < 100
    assert len(ask.prompts) - test.games < 2 * 2 * workers


def test_every_result_reports_replies_and_loads_them_back():
    ask = Counting(sloppy)
    policy = text_policy(ask, name="model", on_bad_answer="random")
    rating = sparring.rate(SMALL, policy, games=24)
    assert len(ask.prompts) == sum(each.replies.total for each in rating.matches)
    for result in (
        rating,
        sparring.match(SMALL, policy, "random", games=2),
        sparring.bench(SMALL, policy, games=2),
        sparring.tournament(SMALL, [policy, "random"], games=2),
        sparring.compare(SMALL, policy, "random", games=2),
        sparring.grade("reversegam", policy, exam=True, questions=4),
    ):
        assert re.search("unread % +illegal % +replaced +tokens in", repr(result))
        loaded = sparring.load_result(json.loads(json.dumps(result.to_dict())))
        assert (loaded.to_dict(), repr(loaded)) == (result.to_dict(), repr(result))
    assert result.rows[0]["replies_input_tokens"] == 400
    plain = sparring.match(SMALL, "worst", "random", games=2)
    assert "repl" not in repr(plain) + str(plain.rows)


def test_the_commands_save_and_show_replies(cli, tmp_path, monkeypatch):
    code = "import sparring\nm = sparring.text_policy(lambda p: 'Well.\\nSo \\x1b[2J: 1 or 2?')"
    (tmp_path / "my.py").write_text(code)
    cli("bench", RACE, "--agent", "random", "--agent", "my.py:m", "--games", 2, "--csv", "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["replies_unread_rate"] for row in rows] == [""] * 3 + ["1.0"] * 3
    assert "> So \\x1b[2J: 1 or 2?\n1. my.py:m" in cli("watch", RACE, "my.py:m", "random")
    monkeypatch.setattr("builtins.input", lambda _: "1")
    cli("play", RACE, "--opponent", "my.py:m", "--seat", "first", "--record", "g.txt")
    (reply,) = sparring.read_games(RACE, "g.txt")[0].replies
    assert (reply.ply, reply.seat, reply.verdict) == (1, 1, "unread")


def test_it_pickles_as_a_bot():
    bot = sparring.make_policy(SMALL, text_policy(first_listed, board="lists"))
    assert pickle.loads(pickle.dumps(bot))(sparring.make_game(SMALL).init().observation[0]) == 1


@pytest.mark.parametrize("answer", [3, b"1", {"content": "1"}, {"text": "1", "input_tokens": -1}])
def test_an_answer_that_is_no_text_is_an_error_and_no_lost_game(answer):
    with pytest.raises(PolicyError, match="returned"):
        sparring.match(RACE, text_policy(lambda prompt: answer), "random")


@pytest.mark.parametrize("game", [RACE, SMALL, "noughts"])
def test_any_policy_may_answer_with_a_name(game):
    sparring.register_game("noughts", Noughts)
    names = sparring.make_game(game).action_names

    def named(observation, mask):
        return f" {names[mask.argmax()].upper()}\n"

    def mixed(observations, masks):
        return [names[a] if n % 2 else a for n, a in enumerate(masks.argmax(axis=1))]

    def in_an_array(observations, masks):
        return np.array(names)[masks.argmax(axis=1)]

    policies = first_legal, named, sparring.batched(mixed), sparring.batched(in_an_array)
    assert len({but_for_text(sparring.match(game, p, "random", games=20)) for p in policies}) == 1
    with pytest.raises(PolicyError, match="unknown move '43'"):
        sparring.match(game, lambda observation, mask: "43", "random")
