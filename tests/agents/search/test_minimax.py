"""The solver for any game, against a plain recursion that shares nothing with it."""

import functools

import numpy as np
import pytest

import sparring
from graphs import graph_game, pile
from helpers import ROOT, random_positions
from sparring.agents.search.minimax import Minimax

FOUR = f"{ROOT}/examples/connect_four.py:connect-four"


def plain_values(game, positions):
    own = game.rules.own

    @functools.cache
    def value(cells, player):
        board, players = np.array(cells).reshape(1, *game.rules.board.shape), np.array([player])
        if own.is_over(board, players)[0]:
            return int(own.result(board, players)[0])
        actions = np.flatnonzero(own.legal_actions(board, players))
        boards = (own.play(board.copy(), players, np.array([action])) for action in actions)
        return max(-value(tuple(after.ravel()), 1 - player) for after in boards)

    return [value(tuple(b.ravel()), p) for b, p in zip(*game.rules.unpack(positions), strict=True)]


@pytest.mark.parametrize("margin", [1, 5, 30_000])
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_with_transpositions_and_margins(seed, margin):
    rng, size = np.random.default_rng(seed), 150
    after = np.arange(size)[:, None] + rng.integers(1, 25, (size, 4))
    after[1:][(rng.random((size - 1, 4)) < 0.2) | (rng.random((size - 1, 1)) < 0.1)] = -1
    game = graph_game(np.where(after < size, after, -1), rng.integers(-margin, margin + 1, size))
    positions = game.rules.reachable
    expected = plain_values(game, positions)
    assert len(set(expected)) > 1
    assert Minimax(game.rules, 1).values(positions).tolist() == expected
    kept = Minimax(game.rules, 1)
    assert [kept.values(each[None])[0] for each in positions] == expected


def test_connect_four_endgames():
    game = sparring.make_game(FOUR)
    positions = random_positions(game, 600, 33)
    expected = plain_values(game, positions)
    assert set(expected) == {-1, 0, 1}
    assert Minimax(game.rules).values(positions).tolist() == expected


def test_a_batch_that_overflows_the_table_has_the_same_values():
    game = sparring.make_game(FOUR, rows=4, columns=4)
    every = game.rules.reachable
    assert len(every) == 161_029  # As counted by Tromp.
    positions = every[3000::5]
    small = Minimax(game.rules, 1)
    assert np.array_equal(small.values(positions), Minimax(game.rules).values(positions))
    assert small.nodes > 5 * len(small._table.nodes)


def test_alpha_beta_prunes():
    """Plain minimax would make every move of every position."""
    game = sparring.make_game(FOUR, rows=4, columns=4)
    moves = game.rules.legal(game.rules.reachable).sum()
    assert sparring.solve(game, detail="value").nodes < moves / 2


@pytest.mark.parametrize(("stones", "value"), [(1500, -1), (1501, 1)])
def test_a_game_deeper_than_pythons_recursion_limit(stones, value):
    assert sparring.solve(pile(stones), detail="value").value == value
