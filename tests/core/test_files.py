import shutil
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT
from sparring.core import files


def write_half(path):
    with files.replacing(path, text=True) as file:
        file.write("half")
        raise KeyboardInterrupt


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (path := tmp_path / "result.json").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_half(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("result.json", "earlier")
    ]


def test_links_and_permissions_survive(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with files.replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize(
    ("name", "cause"), [("", "folder"), ("missing/file", "no folder"), ("x" * 300, "too long")]
)
def test_unwritable_places_are_named(tmp_path, name, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        files.check_writable(tmp_path / name)


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """Files of many kinds. It returns a function that tells whether all are as they were."""
    monkeypatch.chdir(tmp_path)
    for name in ("it1.npz", "it2.npz", "it3.npz"):
        shutil.copy(ROOT / "tests/storage/fixtures/0.2.0/tabular.npz", name)
    for name in ("best", "best.json", "best.png"):
        shutil.copy("it1.npz", name)
    for name in ("a.pgn", "games"):
        shutil.copy(ROOT / "tests/storage/fixtures/0.2.0/games.pgn", name)
    np.savez("data.npz", boards=np.zeros(3))
    Path("config.json").write_text('{"rate": 0.1}')
    Path("games.csv").write_text("black,white,moves\n")
    Path("moves.csv").write_text("moves\nf5d6\n")
    Path("job.json").write_text('{"command": "python train.py", "rate": 3}')
    Path("notes.npz").write_text("earlier")
    Path("notes.txt").write_text("Try a larger network\n")
    Path("link").symlink_to("it1.npz")

    def contents():
        return {path: path.read_bytes() for path in Path().iterdir()}

    before = contents()
    return lambda: contents() == before


UNPLAYABLE = "race-to-21 random helpers:keys"  # Its first move would end in another error.


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("tournament race-to-21 --csv it1.npz it2.npz it3.npz", "use .csv, not .npz"),
        (f"match {UNPLAYABLE} --json a.pgn", "use .json, not .pgn"),
        (f"match {UNPLAYABLE} --json new.CSV", "use .json, not .csv"),
        (f"match {UNPLAYABLE} --json best", "holds a saved agent"),
        (f"match {UNPLAYABLE} --json best.json", "holds a saved agent"),
        (f"match {UNPLAYABLE} --json config.json", "holds other JSON"),
        (f"match {UNPLAYABLE} --json notes.txt", "holds something else"),
        (f"match {UNPLAYABLE} --csv link", "holds a saved agent"),
        (f"match {UNPLAYABLE} --csv games", "holds games"),
        (f"match {UNPLAYABLE} --csv games.csv", "holds another table"),
        (f"match {UNPLAYABLE} --csv moves.csv", "holds something else"),
        (f"match {UNPLAYABLE} --json job.json", "holds other JSON"),
        ("train race-to-21 --opponent helpers:keys --out notes.npz", "holds something else"),
        (f"match {UNPLAYABLE} --record it1.npz", "npz"),
        (f"match {UNPLAYABLE} --record r.csv", "csv"),
        (f"tournament {UNPLAYABLE} --plot best.png", "holds a saved agent"),
        ("solve race-to-21 --json it1.npz", "use .json"),
        ("grade race-to-21 random --json games", "holds games"),
        ("watch race-to-21 random random --gif new.png", "use .gif, not .png"),
        ("watch race-to-21 random random --gif new.gif --record best", "best"),
        ("train race-to-21 --opponent helpers:keys --out data.npz", "holds binary data"),
    ],
)
def test_no_command_replaces_another_kind_or_takes_its_suffix(cli, kept, command, cause):
    assert cause in cli(*command.split(), status=2)
    assert kept()


def test_no_save_in_python_replaces_another_kind(kept):
    with pytest.raises(sparring.SparringError, match="holds binary data"):
        sparring.train("race-to-21", games=1).save("data.npz")
    with pytest.raises(sparring.SparringError, match="holds a saved agent"):
        sparring.match("race-to-21", "random", "random", games=2).plot().save(Path("best.png"))
    assert kept()


@pytest.mark.parametrize(
    "command",
    [
        "bench race-to-21 --games 2 --json results --csv results.txt --plot p.svg",
        "bench reversegam-4x4 --games 4 --json r.JSON --csv /dev/null --plot p.png",
        "watch race-to-21 random random --gif game --record game.log",
    ],
)
def test_an_output_replaces_its_own_kind_under_any_neutral_name(cli, command):
    Path("results").touch()
    cli(*command.split())
    first = {path: path.read_bytes() for path in Path().iterdir() if path.stat().st_size}
    cli(*command.split(), "--seed", 1)
    assert len(first) >= 2
    assert all(path.read_bytes() != earlier for path, earlier in first.items())


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/**/fixtures/**/*.npz")), ids=lambda p: p.name
)
def test_any_releases_agent_may_be_replaced_by_an_agent(path, tmp_path):
    copy = Path(shutil.copyfile(path, tmp_path / "a.npz"))
    sparring.train("race-to-21", games=1).save(copy)
    assert copy.read_bytes() != path.read_bytes()


def test_the_home_folder_serves_for_every_path(cli, monkeypatch, tmp_path):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    sparring.train("race-to-21", games=1, checkpoint="~/a.npz").save("~/b.npz")
    cli("train", "race-to-21", "--games", 1, "--resume", "~/b.npz", "--opponent", "./home/b.npz")
    assert sparring.train("race-to-21", games=1, resume="~/b.npz", opponent="self").games == 3
    cli(
        *[
            "match",
            "race-to-21",
            "~/a.npz",
            "random",
            "--games",
            "2",
            "--json",
            "~/r.json",
            "--record",
            "~/g.txt",
        ]
    )
    cli(*["watch", "race-to-21", "random", "random", "--gif", "~/g.gif", "--record", "~/w.txt"])
    cli(*["review", "race-to-21", "~/g.txt", "--plot", "~/p.svg"])
    cli(*["solve", "race-to-21", "--positions", "~/g.txt"])
    sparring.read_games("race-to-21", "~/g.txt").save("~/h.txt")
    assert sparring.match("race-to-21", "random", "random", games=2, openings="~/h.txt").games == 2
    assert (len(list(home.iterdir())), list(tmp_path.iterdir())) == (8, [home])
