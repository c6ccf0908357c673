"""A history always replays to the board that is shown with it."""

import copy
import io
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import sparring
from helpers import sample_actions
from memory import GAME, one_at_a_time, remembering

ID = "sparring/Reversegam4x4-v0"


def test_matches_agree_across_forms_batches_and_workers():
    calls = []

    def play(agent, **keywords):
        result = sparring.match(GAME, agent, "random", games=60, opening_moves=3, **keywords)
        return result.first, result.second, result.discs

    expected = play(remembering(calls=calls))
    assert (
        play(one_at_a_time, batch_size=7)
        == play(remembering(), workers=2, batch_size=9)
        == expected
    )
    assert play(sparring.make_policy(GAME, one_at_a_time)) == expected
    assert any(16 in history for history in calls)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("keywords", [{}, {"opening_moves": 7}, {"opponent": "self"}])
def test_environments_keep_the_history_through_autoresets_swaps_and_copies(mode, keywords):
    calls, rng = [], np.random.default_rng(0)
    envs = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **keywords)
    envs.reset(seed=0, options={"position": "a2a1"})
    for step in range(60):
        if step in (2, 40):
            envs = copy.deepcopy(envs)
            envs.set_opponent([remembering(calls=calls), "memory:one_at_a_time:epsilon=0.5"])
        over = envs.step(sample_actions(envs.action_masks(), rng))[2]
        if mode is AutoresetMode.DISABLED and over.any():
            envs.reset(options={"reset_mask": over})
    assert len(calls) > 50


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("race-to-21", {}),
        ("reversegam-4x4", {"positions": "games.txt"}),
        ("reversegam-6x6", {"games": 5, "empties": 6}),
    ],
)
def test_grading_passes_the_history(name, keywords, cli):
    calls, game = [], sparring.make_game(name)
    cli("match", name, "random", "random", "--games", 6, "--record", "games.txt")
    assert sparring.grade(game, remembering(game, calls), **keywords).positions <= len(calls) > 0


def test_exploitability_follows_each_way_to_a_position():
    def perfect_unless_begun_with_two(observation, mask, history):
        move = 2 - observation.argmax() % 3
        return 0 if move == 2 or (history[:1] == (1,) and len(history) > 4) else move

    second = sparring.grade("race-to-21", perfect_unless_begun_with_two).exploits[1]
    assert (second.forced, second.refutation[0]) == (-1, "2")


def test_training_playing_and_watching_pass_the_history(cli, monkeypatch):
    assert sparring.train(GAME, opponent=remembering(), games=300, learner="ntuple").games == 300
    assert "X" in cli("watch", GAME, "memory:one_at_a_time", "random", "--opening-moves", 2)
    monkeypatch.setattr(sys, "stdin", io.StringIO("a2\nundo\nb1\n"))
    assert (
        cli("play", GAME, "--opponent", "memory:one_at_a_time", "--seat", "first").count("(O):")
        == 2
    )


def test_a_set_up_position_has_no_history_and_the_error_says_so(tmp_path):
    (path := tmp_path / "board.obf").write_text(board := "-----OX--XO----- X")
    with pytest.raises(sparring.PolicyError, match="has none"):
        sparring.grade(GAME, one_at_a_time, positions=path)
    env = gymnasium.make(ID, opponent=one_at_a_time)
    env.reset(options={"position": board})
    with pytest.raises(sparring.PolicyError, match="has none"):
        env.step(1)


def test_a_bot_checks_the_history_and_passes_it_on():
    bot, state = sparring.make_policy(GAME, one_at_a_time), GAME.parse([[1], [4]])
    seen, masks = state.observation, state.legal_action_mask
    assert bot(seen, history=[[1], [4]]).tolist() == remembering()(seen, masks, [(1,), (4,)])
    for wrong in (None, [4]):
        with pytest.raises(sparring.PolicyError, match="history"):
            bot(seen[0], masks[0], wrong)


def test_pad_to_gives_one_shape_and_the_same_games():
    shapes = set()

    @sparring.batched(pad_to=48)
    def padded(observations, masks, history, rng):
        shapes.add((len(observations), len(masks), len(history), len(rng)))
        return remembering()(observations, masks, history)

    for keywords in ({}, {"batch_size": 100}):
        results = [
            sparring.match(GAME, a, "worst", games=150, **keywords) for a in (padded, remembering())
        ]
        assert results[0].discs == results[1].discs
    assert shapes == {(48,) * 4}
