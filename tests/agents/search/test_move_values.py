import re
import zlib

import checkouts
import evaluation_speed
import numpy as np
import pytest
import step_speed

import sparring
from helpers import GAMES, ROOT, board, midgame
from sparring import make_game
from sparring.agents.reversegam.engine import network
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.search import solver
from sparring.agents.search.move_values import MoveTable
from sparring.games.arrays import RESIGN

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


def test_the_move_table_counts_a_forfeit_as_the_worst_loss():
    table = MoveTable(np.array([[4, 2, -2, np.nan], [-2, np.nan, -2, -6]]), max_margin=10)
    assert table.losses.tolist() == [[0, 2, 6, 14], [0, 8, 0, 4]]
    assert table.loss_of(np.array([2, 1])).tolist() == [6, 8]
    assert table.loss_of(np.array([RESIGN, RESIGN])).tolist() == table.forfeit_loss.tolist()


def test_the_move_table_tells_best_moves_from_those_that_keep_the_result():
    table = MoveTable(np.array([[4, 2, 0, np.nan], [-2, np.nan, -2, -6]]), max_margin=10)
    assert table.is_best.tolist() == [[1, 0, 0, 0], [1, 0, 1, 0]]
    assert table.keeps_result.tolist() == [[1, 1, 0, 0], [1, 0, 1, 1]]
    assert table.is_decisive.tolist() == [True, False]
    assert table[1].is_best.tolist() == [1, 0, 1, 0]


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


def whole_games(game, games):
    played = sparring.play_games(game, "random", "corner-best", games=games, opening_moves=4)
    return game.from_observations(played.arrays().observations)


@pytest.mark.parametrize(
    ("name", "depth", "games", "checksum"),
    [
        ("reversegam", 1, 100, 3616298397),
        ("reversegam", 2, 40, 3670132387),
        ("reversegam", 3, 40, 368227868),
        ("reversegam", 4, 40, 321852535),
        ("reversegam", 5, 10, 1630895362),
        ("reversegam", 8, 2, 3689612155),
        ("reversegam-6x6", 1, 100, 2700418645),
        ("reversegam-6x6", 2, 40, 4118996876),
        ("reversegam-6x6", 3, 40, 3583315789),
        ("reversegam-6x6", 4, 40, 318429272),
        ("reversegam-6x6", 5, 10, 1346897435),
        ("reversegam-6x6", 8, 2, 3902530010),
    ],
)
def test_values_are_those_of_a_search_with_no_shortcuts(name, depth, games, checksum, monkeypatch):
    """The checksums are from a search that evaluated each leaf afresh, and one at a time."""
    # That search had no proofs of wipe-outs, which have tests of their own.
    monkeypatch.setattr("sparring.agents.reversegam.engine.wipe_outs.FEW_DISCS", -1)
    game = make_game(name)
    values = sparring.evaluate(game, whole_games(game, games), depth=depth).action_values
    assert zlib.crc32(np.nan_to_num(64 * values, nan=9999).astype("<i2").tobytes()) == checksum


@pytest.mark.parametrize("depth", [1, 3, 4])
def test_values_do_not_depend_on_what_was_searched_before(depth):
    state = whole_games(GAME, 6)
    order = np.random.default_rng(0).permutation(len(state))
    in_order = sparring.evaluate(GAME, state, depth=depth).action_values
    sparring.match(GAME, "search:depth=2", "master:depth=3", games=2)  # On this thread's solver.
    shuffled = sparring.evaluate(GAME, state[order], depth=depth, threads=1 + depth % 2)
    assert np.array_equal(shuffled.action_values, in_order[order], equal_nan=True)


@pytest.mark.parametrize("name", ["reversegam", "reversegam-6x6"])
def test_a_board_with_under_four_discs_reads_nothing_beyond_the_network(name):
    game = make_game(name)
    position = game.rules.at(np.array([1 << 9], np.uint64), np.array([1 << 10], np.uint64))
    shipped, values = network.shipped_network(game.rules.rows), []
    for beyond in (0, 1000):
        layers = [np.concatenate([each, np.full_like(each[:4], beyond)]) for each in shipped[1:]]
        searcher = Searcher(game.rules, 1, network=network.aligned(shipped.embeddings, *layers))
        values.append(searcher.estimate(position, 0)[0])
    assert values[0] == values[1]


@pytest.mark.parametrize("script", [evaluation_speed, step_speed])
def test_the_script_compares_speeds_and_values(script, capsys):
    first = dict([*script.JOBS.items()][:1])
    checkouts.compare(script.__file__, first, [ROOT, ROOT], 1)
    assert re.match(r".* µs.* times .* with the same values", capsys.readouterr().out)
