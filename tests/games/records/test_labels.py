"""`GameCollection.arrays` with a teacher, and in chunks."""

import copy
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import sparring
from helpers import GAMES, ROOT, board, midgame
from sparring import SparringError, make_game, play_games, read_games
from sparring.agents.search import solver
from sparring.games.records.collection import GameArrays

GAME = make_game("reversegam")
TAUGHT = ("action_values", "exact", "regret")
FIELDS = (*GameArrays._fields, "dealt", *TAUGHT)


def random_games(game, count):
    return play_games(game, "random", "random", games=count, opening_moves=2)


@pytest.mark.parametrize("name", [each for each in GAMES if each != "reversegam-4x6"])
def test_the_teachers_values_are_those_of_evaluate(name):
    game = make_game(name)
    arrays = random_games(game, 6).arrays(teacher_depth=3)
    found = sparring.evaluate(game, game.from_observations(arrays.observations), depth=3)
    assert np.array_equal(arrays.action_values, found.action_values, equal_nan=True)
    assert np.array_equal(arrays.exact, found.exact)
    assert np.array_equal(np.isnan(arrays.action_values), ~arrays.masks)
    assert arrays.regret.min() == 0 < arrays.regret.max()


def test_regrets_account_for_the_final_margin():
    games = play_games("reversegam-4x4", "random", "optimal", games=20)
    arrays = games.arrays(teacher_depth=1)
    for record in games:
        ours = arrays.game_numbers == record.number
        black, white = (arrays.regret[ours & (arrays.players == seat)].sum() for seat in (0, 1))
        lead = record.discs[0] - record.discs[1]
        assert lead + np.sign(lead) * (16 - sum(record.discs)) == -10 - black + white
        assert (black, white)[record.players.index("optimal")] == 0


@pytest.mark.parametrize(("count", "size"), [(2, 1), (4, 50), (2100, 5000), (1030, 10**30)])
def test_the_chunks_joined_are_the_whole(count, size):
    games = random_games("reversegam-4x4" if count > 10 else GAME, count)
    whole = games.arrays(teacher_depth=2)
    chunks = list(games.arrays(teacher_depth=2, chunk_size=size))
    assert all(len(each.actions) == size for each in chunks[:-1])
    assert 0 < len(chunks[-1].actions) <= size
    for name in FIELDS:
        joined = np.concatenate([getattr(each, name) for each in chunks])
        assert joined.dtype == getattr(whole, name).dtype
        assert np.array_equal(joined, getattr(whole, name), equal_nan=True)


def test_games_that_are_set_up_forfeited_or_without_moves(tmp_path):
    lines = [board("OX")] * 1100 + ["f5 forfeit", f"{board('OX', mover='O')} c1"]
    (tmp_path / "games").write_text("\n".join(lines))
    games = read_games(GAME, tmp_path / "games")
    (chunk,) = games.arrays(teacher_depth=2, chunk_size=10)
    assert (chunk.game_numbers.tolist(), chunk.action_values[1, 2]) == ([1101, 1102], 64)
    assert list(games[:3].arrays(teacher_depth=2, chunk_size=10)) == []
    assert games[:0].arrays(teacher_depth=2).action_values.shape == (0, 65)


def test_labels_are_kept_by_copies_and_absent_without_a_teacher():
    games = random_games(GAME, 2)
    arrays = games.arrays(teacher_depth=1)
    assert len(arrays) == 6
    for each in (pickle.loads(pickle.dumps(arrays)), copy.copy(arrays), arrays._replace(masks=0)):
        assert np.array_equal(each.regret, arrays.regret)
    assert [getattr(games.arrays(), name) for name in TAUGHT] == [None] * 3


def test_chunks_need_no_more_memory_for_more_games():
    games, peaks = random_games(GAME, 8192), []
    for count in (2048, 8192):
        tracemalloc.start()
        rows = sum(len(each.actions) for each in games[:count].arrays(chunk_size=1000))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] < 100 * rows  # Whole, a row takes 226 bytes.


@pytest.mark.parametrize("suffix", ["txt", "pgn", "ggf"])
def test_reading_takes_under_1500_bytes_a_game(tmp_path, suffix):
    """Beyond what one batch needs. A million games then fit in 2 GB, with Python itself."""
    peaks = []
    for count in (200, 600):
        random_games(GAME, count).save(path := tmp_path / f"{count}.{suffix}")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("sparring.games.records.replay.BATCH", 100)
            read_games(GAME, path)
            tracemalloc.start()
            read_games(GAME, path)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] - peaks[0] < 1500 * 400


def test_the_script_measures_the_peak():
    script = pytest.importorskip("arrays_memory")  # It needs Unix.
    command = [sys.executable, script.__file__, "--games", "30", "--teacher-depth", "1"]
    assert "30 games" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("chunk_size", [None, 10])
@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (0, "teacher_depth must be"),
        (2.5, "teacher_depth must be"),
        (True, "teacher_depth must be"),
        (10**30, "teacher_depth must be"),
        (19, "hours for each game of reversegam: use a depth of at most 18"),
        (60, "at most 18"),
    ],
)
def test_a_bad_depth_is_refused_before_any_chunk_is_asked_for(depth, cause, chunk_size):
    with pytest.raises(SparringError, match=cause):
        random_games(GAME, 2).arrays(teacher_depth=depth, chunk_size=chunk_size)


@pytest.mark.parametrize("size", [0, -1, 1e5, "10", True])
def test_a_bad_chunk_size_is_refused(size):
    with pytest.raises(SparringError, match="chunk_size must be"):
        random_games(GAME, 2).arrays(chunk_size=size)


def test_endgames_may_be_solved_at_any_depth(tmp_path):
    start = GAME.format(midgame(GAME, 52, 1))[0]
    games = play_games(GAME, "random", "random", games=2, openings=[start])
    assert games.arrays(teacher_depth=60).exact.all()


def test_a_game_that_is_too_large_to_solve_is_refused(monkeypatch):
    monkeypatch.setattr(solver, "_KEPT_MEMORY_MB", 4)
    games = random_games(f"{ROOT}/examples/connect_four.py:connect-four", 2)
    with pytest.raises(SparringError, match="too large to solve from where these games begin"):
        games.arrays(teacher_depth=2, chunk_size=10)
