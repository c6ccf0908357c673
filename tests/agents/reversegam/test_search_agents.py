import make_weights
import numpy as np
import pytest

import sparring
from helpers import keys, random_positions
from sparring import make_game
from sparring.agents.registry import find_agent
from sparring.agents.reversegam.engine import linear
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.games.arrays import OVER

GAME = make_game("reversegam")


def static_values(positions, weights):
    stages = (GAME.rules.moves_left(positions) - 1) // linear.PLIES_IN_STAGE
    sums = weights[stages[:, None], make_weights.features(positions)].sum(axis=1)
    return sums.clip(1 - 64 * DISC, 64 * DISC - 1)


def minimax_scores(position, depth):
    """The score of each move by plain minimax, over the evaluation as the fitting code sees it."""
    _, actions, step = GAME.rules.successors(position[None], GAME.rules.legal(position[None]))
    scores = {}
    for action, after in zip(actions.tolist(), step.positions, strict=True):
        left = depth - (action != 64)
        if after[OVER]:
            scores[action] = -DISC * GAME.rules.margins(after[None])[0]
        elif left == 0:
            scores[action] = -static_values(after[None], linear.shipped_weights())[0]
        else:
            scores[action] = -max(minimax_scores(after, left).values())
    return scores


@pytest.mark.parametrize(("depth", "plies"), [(1, 0), (2, 20), (3, 35), (4, 52), (6, 54)])
def test_search_finds_every_minimax_best_move(depth, plies):
    positions = random_positions(GAME, 6, plies)
    for position, probabilities in zip(
        positions,
        find_agent(GAME, f"search:depth={depth}").action_probabilities(positions),
        strict=True,
    ):
        scores = minimax_scores(position, depth)
        assert probabilities.nonzero()[0].tolist() == [
            a for a in scores if scores[a] == max(scores.values())
        ]


def test_the_evaluation_is_symmetric_and_predicts_the_exact_margin():
    positions, weights = random_positions(GAME, 300, 48), linear.shipped_weights()
    values, seen = static_values(positions, weights), GAME.rules.observe(positions).observations
    for turned in (seen[:, ::-1], seen.transpose(0, 2, 1, 3)):
        assert np.array_equal(static_values(GAME.rules.from_observations(turned), weights), values)
    assert np.corrcoef(values, Searcher(GAME.rules).values(positions))[0, 1] > 0.9


def test_fitting_learns_from_nothing_but_its_own_games():
    weights, positions = make_weights.build(((1500, 2),)), random_positions(GAME, 300, 50)
    assert (
        np.corrcoef(static_values(positions, weights), Searcher(GAME.rules).values(positions))[0, 1]
        > 0.6
    )


def test_expert_plays_the_endgame_perfectly():
    positions, searcher = random_positions(GAME, 10, 44), Searcher(GAME.rules)
    actions = find_agent(GAME, "expert").act(positions, keys(len(positions)))
    assert np.array_equal(
        searcher.scores(positions)[range(len(actions)), actions], searcher.values(positions)
    )


@pytest.mark.parametrize(
    ("game", "stronger", "weaker"),
    [
        ("reversegam", "search:depth=1", "weighted"),
        ("reversegam", "search:depth=3", "search:depth=1"),
        ("reversegam", "master:depth=6", "search:depth=4"),
        ("reversegam-6x6", "search:depth=1", "mcts:simulations=30"),
        ("reversegam-6x6", "search:depth=6", "search:depth=1"),
        ("reversegam-6x6", "mcts:simulations=20", "random"),
        ("reversegam-6x6", "mcts:simulations=200", "mcts:simulations=20"),
    ],
)
def test_more_search_wins(game, stronger, weaker):
    assert (
        sparring.match(game, stronger, weaker, games=100, opening_moves=4).score_interval.low > 0.6
    )


def test_mcts_converges_on_perfect_play():
    grade = sparring.grade("reversegam-4x4", "mcts:simulations=300", empties=4)
    assert grade.optimal_rate > 0.99 > 0.6 > grade.random_rate
