"""Whole games by tool calls."""

import inspect
import pickle

import numpy as np
import pytest

import sparring
from models import legal_moves


def play_out(env, choose, **row):
    shown = [env.reset(**row)]
    while "The game is over" not in shown[-1]:
        shown.append(env.play(choose(legal_moves(shown[-1]))))
    return shown, env.get_reward()


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("race-to-21", {}),
        ("reversegam-4x4", {"reward": "margin", "opening_moves": 2}),
        ("reversegam-6x6", {"reward": "regret", "teacher_depth": 8, "empties": 8}),
        ("connect4", {"seat": "second", "board": "lists"}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_game_earns_what_the_text_environment_pays(game, options, seed):
    shown, earned = play_out(sparring.tool_environment(game, **options)(), min, seed=seed)
    env = sparring.make_text(game, opponent="random", **options)
    (prompt, _), rewards = env.reset(seed=seed), []
    for told in shown[:-1]:
        assert told.split("\n\n")[-1] in prompt
        prompt, reward, is_over, _, info = env.step(min(legal_moves(prompt)))
        rewards.append(reward)
    assert is_over
    assert earned == pytest.approx(sum(rewards))
    assert shown[-1].endswith(["draw.", "won.", "lost."][np.sign(info["margin"])])


def test_the_rules_are_told_once_and_no_answer_tag_is_asked_for():
    shown, _ = play_out(sparring.tool_environment("race-to-21", history=True)(), min, seed=0)
    assert ["Whoever makes it 21 wins" in each for each in shown[:2]] == [True, False]
    assert "calling the tool `play`" in shown[0]
    assert shown[1].startswith("Moves so far: ")
    assert "<answer>" not in "".join(shown)


def test_a_template_is_the_whole_wording():
    env = sparring.tool_environment("race-to-21", opponent="optimal", template="At {position}.")()
    assert [env.reset(position=16, prompt="ignored"), env.play(1)] == ["At 16.", "At 18."]


def test_the_only_tool_is_play():
    env = sparring.tool_environment("race-to-21")()
    methods = {name for name, _ in inspect.getmembers(type(env), inspect.isfunction)}
    assert {name for name in methods if name[0] != "_"} == {"play", "reset", "get_reward"}


@pytest.mark.parametrize("options", [{}, {"reward": "regret", "teacher_depth": 1}])
@pytest.mark.parametrize("moves", range(4))
def test_stopping_earns_less_than_the_worst_play(options, moves):
    env = sparring.tool_environment("race-to-21", opponent="optimal", seat="second", **options)()
    _, worst = play_out(env, min, seed=0)
    env.reset(seed=0)
    for _ in range(moves):
        env.play("1")
    assert env.get_reward() == env.get_reward() <= -2 < worst


@pytest.mark.parametrize("move", ["7", "1 or 2", "", None, ["1", "2"]])
def test_a_bad_move_forfeits_and_later_calls_change_nothing(move):
    env = sparring.tool_environment("race-to-21")()
    env.reset(position=19)
    assert env.play(move) == "That is not a legal move. The game is over. You lost."
    assert (env.play("2"), env.get_reward()) == ("The game is over.", -2)


def test_under_regret_the_game_goes_on_after_a_bad_move():
    env = sparring.tool_environment("reversegam-4x4", reward="regret", teacher_depth=2)()
    env.reset(seed=0)
    assert env.play("b2").startswith("That is not a legal move. A random one was played for you.")


def test_environments_are_separate_and_the_factory_pickles():
    factory = pickle.loads(pickle.dumps(sparring.tool_environment("race-to-21", goal=5)))
    one, other = factory(), factory()
    one.reset(position=3)
    other.reset(position=4)
    assert [one.play("2")[-8:], other.play("2")[-9:]] == ["You won.", "You lost."]


def test_an_environment_that_is_dropped_ends_its_opponents_engines(monkeypatch):
    factory, closed = sparring.tool_environment("race-to-21"), []
    monkeypatch.setattr(sparring.types.TextEnv, "close", lambda env: closed.append(env))
    env = factory()
    assert not closed
    del env
    assert len(closed) == 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"opponent": "self"}, "use play_games"),
        ({"on_illegal": "raise"}, "so that every game ends"),
        ({"reward": "regret", "teacher_depth": 30, "on_illegal": "forfeit"}, "learn to stop"),
        ({"reward": "regret"}, "needs a teacher"),
        ({"oponent": "random"}, "'opponent'"),
    ],
)
def test_bad_options_are_refused_before_training(options, complaint):
    with pytest.raises(sparring.SparringError, match=complaint):
        sparring.tool_environment("race-to-21", **options)
