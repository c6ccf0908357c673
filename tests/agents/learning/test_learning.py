import json
import signal
import zipfile

import numpy as np
import pytest

import sparring
from helpers import BOOK, ROOT, first_legal
from sparring.agents.learning import saving

FIXTURES = ROOT / "tests/storage/fixtures/agents"


def learned(trained):
    return {name: array.tobytes() for name, array in trained.agent.arrays().items()}


@pytest.mark.parametrize("seed", range(10))
def test_race_is_learned_perfectly(seed):
    grade = sparring.grade("race-to-21", sparring.train("race-to-21", seed=seed))
    assert (grade.kept, grade.decisive) == (13, 13)


def test_four_by_four_wins_every_game_as_white():
    trained = sparring.train("reversegam-4x4", games=200_000)
    assert sparring.match("reversegam-4x4", trained, "optimal").second.wins == 1000


def test_a_short_run_beats_the_book_agents():
    trained = sparring.train("reversegam", games=30_000)
    assert trained.curve[0][1] < 0.9 < trained.curve[-1][1]
    assert (
        min(
            m.score
            for m in sparring.bench("reversegam", trained, opponents=BOOK, games=400).matches
        )
        > 0.9
    )


@pytest.mark.parametrize("game", ["race-to-21:goal=200", "reversegam-6x6"])
def test_runs_repeat_and_resume_exactly(game, tmp_path):
    whole = sparring.train(game, games=2000, seed=3)
    half = sparring.train(game, games=1000, seed=3)
    half.save(tmp_path / "half.npz")
    assert learned(sparring.train(game, games=1000, resume=tmp_path / "half.npz")) == learned(whole)
    assert learned(sparring.train(game, games=1000, resume=half)) == learned(whole)
    assert half.games == 1000
    assert learned(sparring.train(game, games=2, seed=4)) != learned(
        sparring.train(game, games=2, seed=3)
    )


def test_a_budget_in_seconds_ends():
    assert sparring.train("race-to-21", seconds=1e-9).games == 250


def test_ctrl_c_keeps_whole_rounds():
    calls = []

    def impatient(observation, mask):
        calls.append(None)
        if len(calls) == 3000:
            signal.raise_signal(signal.SIGINT)
        return first_legal(observation, mask)

    with pytest.raises(sparring.Interrupted) as caught:
        sparring.train("race-to-21", opponent=impatient)
    partial = caught.value.partial
    assert 0 < partial.games < 1000
    assert learned(partial) == learned(
        sparring.train("race-to-21", opponent=first_legal, games=partial.games)
    )


def test_resuming_never_runs_code_that_a_file_names(tmp_path):
    sparring.train("race-to-21", opponent="helpers:first_legal", games=10).save(tmp_path / "a.npz")
    with pytest.raises(sparring.SparringError, match="name the opponents again"):
        sparring.train("race-to-21", resume=tmp_path / "a.npz")


def test_files_of_format_1_open_for_good():
    assert sparring.grade("race-to-21", FIXTURES / "format-1-tabular.npz").kept == 13
    path = FIXTURES / "format-1-ntuple.npz"
    assert sparring.match("reversegam-4x4", path, "random").wins == 1705  # As when it was saved.
    assert sparring.train("reversegam-4x4", resume=path, games=250).games == 1250


def rewritten(folder, **changes):
    with np.load(FIXTURES / "format-1-ntuple.npz") as arrays:
        np.savez(folder / "changed.npz", **(dict(arrays) | changes))
    return folder / "changed.npz"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sparring_format": 2}, "format 2, newer"),
        ({"settings": json.dumps({"game": "reversegam"})}, "trained on 'reversegam'"),
        ({"settings": "[]"}, "damaged"),
        ({"weights": np.zeros((1, 5), np.float32)}, "damaged"),
        ({"weights": np.array([print], object)}, "damaged"),
        ({"offsets": np.zeros(3, np.int64)}, "damaged"),
        ({"squares": np.int8(3)}, "damaged"),
    ],
)
def test_unsound_files_are_refused(tmp_path, changes, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.make_policy("reversegam-4x4", rewritten(tmp_path, **changes))


def test_truncated_foreign_and_oversized_files_are_refused(tmp_path):
    whole = (FIXTURES / "format-1-tabular.npz").read_bytes()
    (tmp_path / "empty.npz").touch()
    (tmp_path / "short.npz").write_bytes(whole[:-40])
    np.savez(tmp_path / "foreign.npz", x=[1])
    with zipfile.ZipFile(
        tmp_path / "large.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("q.npy", bytes(saving.MAX_BYTES + 1))
    causes = {
        "empty": "cut short",
        "short": "cut short",
        "foreign": "not an agent",
        "large": "256 MiB",
        "absent": "no file",
    }
    for name, cause in causes.items():
        with pytest.raises(sparring.SparringError, match=cause):
            sparring.make_policy("race-to-21", tmp_path / f"{name}.npz")


@pytest.mark.parametrize("name", ["random", "self"])
def test_resuming_never_swaps_a_built_in_for_a_function_of_its_name(name):
    def policy(observation, mask):
        return 0

    policy.__name__ = name
    with pytest.raises(sparring.SparringError, match="name the opponents again"):
        sparring.train("race-to-21", resume=sparring.train("race-to-21", opponent=policy, games=9))


def test_a_file_that_numpy_2_1_wrote_resumes_and_saves(tmp_path):
    stray = rewritten(tmp_path)
    with zipfile.ZipFile(stray, "a") as archive, archive.open("allow_pickle.npy", "w") as member:
        np.save(member, False)
    sparring.train("reversegam-4x4", resume=stray, games=1).save(stray)
    with np.load(stray) as arrays:
        assert sorted(arrays) == ["offsets", "settings", "sparring_format", "squares", "weights"]
