import copy
import pickle
import re
import signal
import threading

import numpy as np
import pytest

import sparring
from helpers import board, plain_discs, plain_minimax, random_positions
from sparring import make_game
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.nnue.regression import Regression
from sparring.agents.search.minimax import Minimax

GAME = make_game("reversegam")


def test_every_listed_score_of_the_fforum_endgames(outside_data):
    path = outside_data / "fforum-1-19.obf"
    solved = sparring.solve_file("reversegam", path, detail="all").solutions
    assert len(solved) == 19
    for number, line in enumerate(path.read_text().lower().splitlines(), 1):
        listed = {move: int(score) for move, score in re.findall(r"(\w\d):([+-]\d+)", line)}
        assert listed.items() <= solved[number].scores.items()
        assert set(solved[number].best_moves) == {
            m for m in listed if listed[m] == max(listed.values())
        }


def test_ffo_40_to_44_by_command(outside_data, cli, tmp_path):
    lines = (outside_data / "fforum-40-59.obf").read_text().splitlines()[:5]
    (tmp_path / "ffo.obf").write_text("\n".join(lines))
    shown = cli("solve", "reversegam", "--positions", "ffo.obf", "--detail", "value")
    assert re.findall(r"([+-]\d+) \(", shown) == ["+38", "+0", "+6", "-12", "-14"]


@pytest.mark.parametrize(("name", "value"), [("reversegam-4x4", -10), ("reversegam-4x6", 16)])
def test_the_known_values_of_small_boards_and_their_lines(name, value):
    game, solution = make_game(name), sparring.solve(name)
    assert solution.value == value == max(solution.scores.values())
    final = game.notation.parse(" ".join(solution.line))
    assert not game.rules.legal(final[None]).any()
    assert game.rules.margins(final[None])[0] * (-1) ** len(solution.line) == value
    assert solution.nodes > 100


@pytest.mark.parametrize("name", ["reversegam", "reversegam-6x6", "reversegam-4x6"])
def test_agrees_with_plain_minimax_through_passes_and_wipe_outs(name):
    game, rng = make_game(name), np.random.default_rng(0)
    positions = [
        p
        for empties in range(1, 9)
        for p in random_positions(game, 4, game.rules.cells - 4 - empties)
    ]
    for share in np.repeat([0.03, 0.1, 0.9, 0.97], 12):  # Lopsided boards end early, or pass.
        cells = np.where(rng.random(game.rules.cells) < share, "X", "O")
        cells[rng.choice(game.rules.cells, rng.integers(1, 9), replace=False)] = "-"
        positions.append(game.notation.parse("".join(cells) + " X"))
    expected = [plain_minimax(game, *plain_discs(game, position)) for position in positions]
    assert Searcher(game.rules, 1).values(np.array(positions)).tolist() == expected
    assert game.rules.cells in np.abs(expected)
    assert game.rules.legal(np.array(positions))[:, -1].any()


def test_agrees_with_memoised_minimax_on_all_of_four_by_four():
    game = make_game("reversegam-4x4")
    positions, fast, plain = game.rules.reachable, Searcher(game.rules, 1), Minimax(game.rules)
    values = plain.values(positions[::-1])[::-1]
    assert np.array_equal(fast.values(positions), values)
    assert np.array_equal(fast.best_moves(positions, values), plain.best_moves(positions, values))


def test_values_do_not_depend_on_the_table_or_the_orientation():
    positions = random_positions(GAME, 20, 45)
    turned = GAME.rules.from_observations(
        GAME.rules.observe(positions).observations.transpose(0, 2, 1, 3)[:, ::-1]
    )
    assert np.array_equal(
        Searcher(GAME.rules, 1).values(positions), Searcher(GAME.rules, 64).values(turned)
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stopped_search_stores_no_wrong_bound(threads):
    positions = random_positions(GAME, 4, 42)
    expected, searcher = (
        Searcher(GAME.rules).values(positions),
        Searcher(GAME.rules, threads=threads),
    )
    stops = 0
    for limit in np.geomspace(0.0005, 60, 60):
        try:
            values = searcher.run(lambda: searcher.values(positions), limit)
            break
        except sparring.TimeLimitError:
            stops += 1
    assert stops > 0
    assert np.array_equal(values, expected)


HARD = GAME.notation.format(random_positions(GAME, 1, 24)[0])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_time_limit_gives_bounds_and_no_value(threads):
    with pytest.raises(
        sparring.TimeLimitError, match=r"0\.05 s: the value lies between -64 and \+64"
    ):
        sparring.solve("reversegam", HARD, time_limit=0.05, threads=threads)


def test_a_time_limit_longer_than_any_clock_is_no_limit():
    assert sparring.solve("reversegam-4x6", time_limit=1e300).value == 16


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_search_that_would_take_hours(threads):
    sparring.solve("reversegam-4x4")
    threading.Timer(
        0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    ).start()
    with pytest.raises(KeyboardInterrupt):
        sparring.solve("reversegam", HARD, threads=threads)


def test_too_many_empty_squares_are_refused_naming_expert():
    with pytest.raises(sparring.SparringError, match=r"37 empty squares.*expert"):
        sparring.solve("reversegam", GAME.notation.format(random_positions(GAME, 1, 23)[0]))


def test_a_finished_game_is_its_own_value():
    solution = sparring.solve("reversegam", board("XXX", mover="O"))
    assert (solution.value, solution.best_actions, solution.ending) == (-64, (), "finished")


def test_race():
    won, lost = sparring.solve("race-to-21", 16), sparring.solve("race-to-21")
    assert (won.value, won.best_actions, won.scores) == (1, (1,), {"2": 1, "1": -1})
    assert (lost.value, lost.best_actions, lost.winning_sums) == (
        -1,
        (0, 1),
        tuple(range(0, 22, 3)),
    )


def test_six_by_six_values_do_not_depend_on_the_move_ordering():
    game = make_game("reversegam-6x6")
    positions, searcher = random_positions(game, 6, 13), Searcher(game.rules)
    untrained = Regression(game.rules, np.random.default_rng(0)).averaged(1)
    unguided = Searcher(game.rules, network=untrained)
    assert np.array_equal(searcher.values(positions), unguided.values(positions))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_of_a_searcher_outlives_its_original(clone):
    positions, searcher = random_positions(GAME, 5, 46), Searcher(GAME.rules)
    values, twin = searcher.values(positions), clone(searcher)
    del searcher
    assert np.array_equal(twin.values(positions), values)


def test_a_numpy_integer_is_a_size_like_any_other():
    assert sparring.solve("reversegam-4x4", memory_mb=np.int32(4096)).value == -10
