import numpy as np
import pytest

import sparring
from helpers import GAMES, ROOT, board, midgame
from sparring import make_game
from sparring.agents import solver

GAME = make_game("reversegam")


@pytest.mark.parametrize("name", GAMES)
def test_exact_values_are_the_solvers(name):
    game = make_game(name)
    state = midgame(game, max(3, game.action_count - 15), 6)
    state = state[~state.terminated]
    found = sparring.evaluate(game, state, depth=14)
    assert found.exact.all()
    solved = [sparring.solve(game, each, memory_mb=1).action_values for each in state]
    assert np.array_equal(found.action_values, solved, equal_nan=True)


def test_a_mixed_batch_is_flagged_row_by_row():
    over, passing = GAME.parse([board("XXX"), board("OX")])
    state = sparring.State.concatenate(
        [GAME.init(), midgame(GAME, 50, 1), midgame(GAME, 49, 1), over, passing]
    )
    found = sparring.evaluate(GAME, state, depth=10)
    assert found.exact.tolist() == [False, True, False, True, False]
    legal = state.legal_action_mask & ~state.terminated[:, None]
    assert np.array_equal(~np.isnan(found.action_values), legal)
    assert abs(found.action_values[0, legal[0]]).max() < 3
    assert found.action_values[4, 64] == -64
    assert sparring.evaluate(GAME, GAME.init(0)).action_values.shape == (0, 65)


@pytest.mark.parametrize("depth", [1, 2, 7])
def test_estimates_depend_on_neither_the_batch_nor_the_threads(depth):
    state = midgame(GAME, 30, 5)
    together = sparring.evaluate(GAME, state, depth=depth, threads=3).action_values
    apart = [sparring.evaluate(GAME, each, depth=depth).action_values[0] for each in state]
    assert np.array_equal(together, apart, equal_nan=True)


def test_its_error_on_the_fforum_endgames_falls_with_depth(outside_data):
    state = GAME.parse((outside_data / "fforum-1-19.obf").read_text().strip().splitlines())
    shallow, deep, exact = (
        sparring.evaluate(GAME, state, depth=depth).action_values for depth in (1, 10, 16)
    )
    assert np.nanmean(abs(deep - exact)) < np.nanmean(abs(shallow - exact)) < 8


@pytest.mark.parametrize(
    ("state", "options", "cause"),
    [
        ("f5", {}, "must be a State"),
        (make_game("reversegam-6x6").init(), {}, "not reversegam"),
        (GAME.init(), {"depth": 0}, "depth must be"),
        (GAME.init(), {"depth": 10**30}, "limit of 36"),
        (GAME.init(), {"threads": 1.5}, "threads must be"),
    ],
)
def test_bad_input(state, options, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.evaluate(GAME, state, **options)


def test_a_large_users_game_is_solved_late_and_refused_at_once_early(monkeypatch):
    monkeypatch.setattr(solver, "_KEPT_MEMORY_MB", 4)
    game = make_game(f"{ROOT}/examples/connect_four.py:connect-four")
    late = sparring.State.concatenate([midgame(game, plies, 60) for plies in (32, 29)])
    late = late[~late.terminated]
    solved = [sparring.solve(game, each, memory_mb=4).action_values for each in late]
    assert np.array_equal(sparring.evaluate(game, late).action_values, solved, equal_nan=True)

    many, before = midgame(game, 20, 2000), solver.thread_solver(game).nodes
    with pytest.raises(sparring.SparringError, match=r"later in the game, or use solve.*depth"):
        sparring.evaluate(game, sparring.State.concatenate([many, game.init()]), depth=2)
    assert solver.thread_solver(game).nodes - before < 1_000_000
