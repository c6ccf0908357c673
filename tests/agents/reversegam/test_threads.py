"""Several threads on one position change nothing but the time."""

import multiprocessing

import numpy as np
import pytest

import sparring
from helpers import random_positions
from sparring import make_game
from sparring.agents.reversegam.engine.searcher import Searcher

GAME = make_game("reversegam")


@pytest.mark.parametrize(
    ("name", "empties", "count", "threads"),
    [
        ("reversegam", 14, 1000, 2),
        ("reversegam-6x6", 15, 1000, 4),
        ("reversegam-4x6", 15, 500, 3),
        ("reversegam", 17, 50, 3),
    ],
)
def test_thousands_of_solves_on_a_tiny_table_equal_one_threads(name, empties, count, threads):
    game = make_game(name)
    positions = random_positions(game, count, game.rules.cells - 4 - empties)
    shared = Searcher(game.rules, 1, threads)
    values = [shared.values(position)[0] for position in positions[:, None]]
    assert values == Searcher(game.rules).values(positions).tolist()


def test_a_torn_table_entry_is_ignored():
    positions, searcher = random_positions(GAME, 10, 46), Searcher(GAME.rules, 1)
    values = searcher.values(positions)
    entries = searcher._table._bytes.view(np.uint64).reshape(-1, 4)
    used = np.flatnonzero(entries[:, 0])
    entries[used, 2:] = np.roll(entries[used, 2:], 1, axis=0)  # Another position's bounds.
    assert np.array_equal(searcher.values(positions), values)


def test_solutions_do_not_depend_on_the_number_of_threads(cli):
    for position in map(GAME.notation.format, random_positions(GAME, 3, 44)):
        one, many = (sparring.solve(GAME, position, threads=n, memory_mb=1) for n in (1, 5))
        assert (one.scores, one.best_moves, one.line) == (many.scores, many.best_moves, many.line)
    assert "+16" in cli("solve", "reversegam-4x6", "--threads", 2)
    assert "threads must be" in cli("solve", "reversegam-4x6", "--threads", 0, status=2)


def four_by_six(threads):
    game = make_game("reversegam-4x6")
    best = np.nanmax(sparring.evaluate(game, game.init(), threads=threads).action_values)
    return sparring.solve(game, threads=threads).value, best


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads_too():
    assert four_by_six(2) == (16, 16)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(four_by_six, [2]).get(120) == (16, 16)
