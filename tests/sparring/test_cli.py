import contextlib
import csv
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import sparring
from helpers import ROOT, board, first_legal

IMPATIENT = """
import itertools, signal
calls = itertools.count()
def policy(observation, mask):
    if next(calls) == 3000:
        signal.raise_signal(signal.SIGINT)
    return mask.argmax()
"""


def test_bench_shows_both_games_and_run_py_is_the_same(cli):
    shown = cli("bench", "--games", 100)
    assert all(
        word in shown
        for word in ("race-to-21", "reversegam", "win rate", "as second", "mean discs", "forfeits")
    )
    command = [sys.executable, "-X", "utf8", ROOT / "benchmarks/run.py", "--games=100"]
    assert subprocess.check_output(command, encoding="utf-8") == shown


def test_bench_without_a_game_takes_those_that_the_agent_plays(cli):
    assert "race-to-21" not in cli("bench", "--agent", "weighted", "--games", 2)


def test_a_checkout_that_is_not_installed_saves_its_results(cli, monkeypatch):
    monkeypatch.setattr("importlib.metadata.Distribution.discover", lambda **_: iter(()))
    cli("match", "race-to-21", "random", "random", "--games", 2, "--json", "r.json")
    assert sparring.load_result("r.json").games == 2


def test_the_json_repeats_the_run_and_the_csv_agrees(cli):
    command = "bench othello --agent worst --games 50 --seed 7 --opening-moves 2"
    cli(*command.split(), "--json", "r.json", "--csv", "r.csv")
    document = json.loads(Path("r.json").read_text())
    (result,) = document["results"]
    assert (document["format"], document["versions"]["sparring"]) == (1, sparring.__version__)
    assert sparring.bench(result["game"], **result["settings"]).to_dict() == result
    rows = list(csv.DictReader(Path("r.csv").read_text().splitlines()))
    assert [int(row["second_wins"]) for row in rows] == [
        m["second"]["wins"] for m in result["matches"]
    ]


def test_each_prints_the_games_and_then_the_totals(cli):
    command = "match reversegam corner-best random --games 10 --each --record games.txt"
    shown = cli(*command.split())
    lines = shown.splitlines()
    assert all(re.fullmatch(rf"#{n + 1}: \S+ \d+, \S+ \d+: .*", lines[n]) for n in range(10))
    assert re.search(rf"overall +{shown.count('corner-best wins')} ", shown)
    assert "10 lines of games.txt" in cli(
        "grade", "reversegam", "random", "--positions", "games.txt", "--empties", 6
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("bench reversgam", "did you mean 'reversegam'?"),
        ("bnech", "bench"),
        ("bench --agent corner-bset", "did you mean 'corner-best'?"),
        ("bench --gmes 4", "--games"),
        ("bench --games many", "--games"),
        ("bench --games 3", "pairs"),
        ("bench race-to-21:gaol=5", "did you mean 'goal'?"),
        ("bench race-to-21:moves=1,2", "+ within a list"),
        ("bench reversegam:goal=5", "takes no options"),
        ("bench --json missing/r.json", "no folder"),
        ("bench --json same --csv same", "named twice"),
        ("bench --plot r.gif", ".png or .svg"),
        ("match reversegam random", "Missing argument"),
        ("match race-to-21 random weighted", "weighted does not play race-to-21"),
        ("match reversegam random search:depth=0", "depth"),
        ("match reversegam random search:4", "name=value"),
        ("match reversegam random random:epsilon=nan", "epsilon"),
        ("match reversegam random absent.py:policy", "absent.py"),
        ("match reversegam random absent.zip", "no file"),
        ("match reversegam random helpers:frist_legal", "did you mean 'first_legal'?"),
        ("match reversegam random helpers:keys", "policy 'helpers:keys' raised"),
        ("solve reversegam", "expert"),
        ("solve reversegam f5 --trace", "--trace"),
        ("solve reversegam --positions absent.txt", "cannot read absent.txt"),
        ("solve reversegam-6x6 --time-limit 0.05", "not solved"),
        ("grade reversegam random --empties 40", "empties"),
        ("grade race-to-21 random --games 10", "does not apply"),
        ("train reversegam --out missing/a.npz --games 1000000000", "no folder"),
        ("train reversegam --out a.pt", ".npz"),
        ("train reversegam --learner tabular", "too many positions"),
        ("play reversegam --seat middle", "seat"),
    ],
)
def test_user_errors_are_one_line_and_leave_no_files(cli, command, cause):
    assert cause in cli(*command.split(), status=2)
    assert not list(Path().iterdir())


def test_a_failed_run_keeps_earlier_results(cli):
    outputs = ["--json", "r.json", "--record", "games.txt"]
    cli("match", "reversegam", "random", "random", "--games", 2, *outputs)
    before = {path: path.read_text() for path in Path().iterdir()}
    assert "raised" in cli("match", "reversegam", "random", "helpers:keys", *outputs, status=2)
    assert {path: path.read_text() for path in Path().iterdir()} == before


def test_ctrl_c_prints_and_saves_the_finished_part(cli):
    Path("impatient.py").write_text(IMPATIENT)
    command = "match race-to-21 impatient.py:policy random --json r.json --record g.txt"
    shown = cli(*command.split(), status=130)
    (result,) = json.loads(Path("r.json").read_text())["results"]
    assert "PARTIAL" in shown
    assert result["partial"]
    assert 0 < result["games"] == len(sparring.solve_file("race-to-21", "g.txt").solutions) < 2000
    assert "# PARTIAL" in Path("g.txt").read_text()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_names_are_never_read_as_markup(cli):
    tag = "" if sys.platform == "win32" else "<b>"  # Windows forbids it in a file's name.
    name = f"=[bold]{tag}$x^$&.py:first_legal"
    Path(name.split(":")[0]).write_text("from helpers import first_legal")
    assert name in cli(
        "bench", "race-to-21", "--agent", name, "--games", 2, "--csv", "r.csv", "--plot", "r.svg"
    )
    assert next(csv.DictReader(Path("r.csv").read_text().splitlines()))["agent"] == f"'{name}"
    assert name in ElementTree.parse("r.svg").getroot().itertext()
    page = ElementTree.fromstring(sparring.bench("race-to-21", name, games=2)._repr_html_())
    assert name in page.find("table").itertext()


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", r"é\u68cb >="), ("utf-8", "é棋 ≥")])
def test_a_result_prints_to_a_file_of_any_encoding(encoding, name, tmp_path):
    path = tmp_path / "log.txt"
    result = sparring.bench("race-to-21", {"é棋 ≥": first_legal}, games=2)
    with path.open("w", encoding=encoding) as log, contextlib.redirect_stdout(log):
        print(result)
    shown = path.read_text(encoding)
    assert name in shown
    assert ("-" if encoding == "cp1252" else "─") * 20 in shown


def test_control_characters_in_names_are_spelled_out():
    def policy(observation, mask):
        return first_legal(observation, mask)

    policy.__name__ = "\x1b[2J\n"
    assert r"\x1b[2J\n vs random" in str(sparring.match("race-to-21", policy, "random", games=2))


@pytest.mark.parametrize(
    "command",
    [
        "bench reversegam-4x4 --ladder --games 20",
        "grade race-to-21 random",
        "grade reversegam worst --games 20 --empties 8",
        "train race-to-21",
    ],
)
def test_plot_saves_a_picture(cli, command):
    cli(*command.split(), "--plot", "p.png")
    with Image.open("p.png") as picture:
        assert (0, 0x72, 0xB2, 255) in {colour for _, colour in picture.getcolors(1 << 20)}


def test_the_learning_curves_axis_is_plain_numbers(cli):
    cli("train", "race-to-21", "--plot", "p.svg")
    assert "1,000" in ElementTree.parse("p.svg").getroot().itertext()


def test_solve_takes_a_diagram_that_starts_with_dashes(cli):
    assert "Best moves: b1" in cli(
        "solve", "reversegam-4x4", *["--OX------------", "X"], "--json", "s.json"
    )
    assert json.loads(Path("s.json").read_text())["results"][0]["value"] == 16
    assert "over" in cli("solve", "reversegam", board("----X"))


def test_the_trace_shows_where_calls_stop_and_is_cut_off(cli):
    short, long = cli("solve", "race-to-21", 17, "--trace"), cli("solve", "race-to-21", "--trace")
    assert (short.count("is_winning_sum"), long.count("is_winning_sum")) == (8, 200)
    assert "(17) = False: the opponent wins by reaching 18; stops without trying 19" in short
    assert "Cut off" not in short
    assert all(part in long for part in ("from 0: 6,559", "Cut off", "0 3 6 9 12 15 18 21"))


def test_train_saves_benchmarks_grades_and_never_overwrites_by_default(cli):
    shown = cli("train", "race-to-21")
    assert all(part in shown for part in ("Saved race-to-21.npz", "vs optimal", "13 of 13"))
    assert "Saved race-to-21-2.npz" in cli("train", "race-to-21", "--games", 10)
    assert "Saved race-to-21-2.npz after 30 games" in cli(
        "train", "race-to-21", "--resume", "race-to-21-2.npz", "--games", 20
    )


def test_ctrl_c_saves_what_was_learned(cli):
    Path("impatient.py").write_text(IMPATIENT)
    assert "--resume a.npz" in cli(
        "train", "race-to-21", "--opponent", "impatient.py:policy", "--out", "a.npz", status=130
    )
    assert sparring.train("race-to-21", resume="a.npz", opponent="self", games=1).games > 250


def test_list_shows_games_agents_and_ladders(cli):
    assert all(
        word in cli("list")
        for word in ("sparring/Reversegam4x6-v0", "optimal-stall", "search:depth=4")
    )
    assert "expert" not in cli("list", "race-to-21")
    assert re.search(r"reversegam-4x4\s+optimal +586 +566 to 60\d", cli("list"))
    assert "no stored ladder" in cli("list", "race-to-21:goal=9")


def test_rate_prints_and_saves_what_the_function_returns(cli):
    files = ["--json", "r.json", "--csv", "r.csv", "--plot", "r.png"]
    shown = cli("rate", "reversegam-4x4", "worst", "--precision", 80, "--seed", 2, *files)
    rating = sparring.rate("reversegam-4x4", "worst", precision=80, seed=2)
    assert sparring.load_result("r.json") == rating
    assert f"worst: {rating.elo:z.0f} Elo" in shown
    assert len(Path("r.csv").read_text().splitlines()) == 1 + len(rating.matches)
    assert Path("r.png").stat().st_size


def test_watch_shows_records_and_animates_one_game(cli):
    command = ["watch", "reversegam-4x4", "optimal", "optimal"]
    shown, final = cli(*command, "--gif", "g.gif", "--record", "g.txt"), cli(*command, "--final")
    assert shown.endswith(final)
    assert final.count("+----+") == 2
    assert "Winner: optimal (O)" in final
    with Image.open("g.gif") as animation:
        assert animation.n_frames == shown.count("+----+") // 2 > 9
    assert abs(sparring.solve_file("reversegam-4x4", "g.txt").solutions[2].value) == 10


@pytest.fixture
def play(cli, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return cli("play", *arguments, "--seed", 0)

    return run


def test_play_takes_both_notations_hints_undo_and_bad_entries(play):
    shown = play(
        "undo\nzz\na1\n\nHINTS\nD3\nundo\n6 5\nquit\n",
        "reversegam",
        "--seat",
        "first",
        "--record",
        "g.txt",
    )
    for part in (
        "nothing to undo",
        "not a square",
        "a1 is not legal",
        "3|   .    |3",
        "1. you (X): d3",
        "1. you (X): f5",
    ):
        assert part in shown
    assert re.match(r"f5\w\d ", Path("g.txt").read_text().splitlines()[1])


def test_play_leaves_cleanly_at_the_end_of_input(play):
    assert play("", "reversegam").endswith("Your move: \n")


def test_play_ends_by_showing_where_the_result_was_given_away(play):
    shown = play("1\n" * 20, "race-to-21", "--opponent", "optimal-stall")
    review = shown.partition("review of 1 game")[2]
    assert "Winner: optimal-stall" in shown
    assert re.findall(r"turning point: move (\d+), by (\S+)", review) == [("2", "you")]
    assert "Played 1: loss. Best: 2: win." in review


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("match reversegam random worst", 0),
        ("bench reversegam --agent worst", 0),
        ("compare reversegam random worst", 3),
        ("tournament reversegam random worst", 0),
    ],
)
def test_flags_say_how_to_read_a_file_of_openings(cli, command, status):
    words = [*command.split(), "--games", 4, "--openings", "lines.csv"]
    Path("lines.csv").write_text("name,moves\na,f5d6\nc,d3c3\n")
    clean = cli(*words, status=status)
    Path("lines.csv").write_text("one,two\nc4,f5d6\nc4,f5a1\nc4,d3c3\n")
    for column in ("two", 2):
        flags = ["--format", "csv", "--moves-column", column]
        assert "a1" in cli(*words, *flags, status=2)
        assert cli(*words, *flags, "--skip-illegal", status=status) == clean
    assert "--openings FILE" in cli(*command.split(), "--skip-illegal", status=2)


def test_flags_say_how_to_read_games_for_review(cli):
    Path("games.csv").write_text("one,two,result\nb1,a2a1b1,2\n")
    command = ["review", "reversegam-4x4", "games.csv", "--moves-column", "two", "--result"]
    assert "review of 1 game" in cli(*command, "winner-seat")
    assert "winner-seat" in cli(*command, "winer-seat", status=2)


def test_the_review_after_play_blames_nobody_for_the_position(cli, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "1")
    shown = cli(
        "play", "race-to-21:goal=9", "--position", "1 1 1 1", "--seed", 0, "--record", "g.txt"
    )
    assert "Skipped 4 opening moves" in shown
    assert sparring.read_games("race-to-21:goal=9", "g.txt")[0].dealt == 4


@pytest.mark.parametrize("command", ["solve reversegam-4x4", "grade reversegam-4x4 worst"])
def test_a_file_of_positions_may_have_its_column_named(cli, command):
    Path("p.csv").write_text("opening,line\na2a1,a2a1b1\nb1a1,b1a1a2\n")
    Path("p.txt").write_text("#\na2a1b1\nb1a1a2\n")
    flags = {"p.csv": ["--format", "csv", "--moves-column", "line"], "p.txt": []}
    assert "--moves-column" in cli(*command.split(), "--positions", "p.csv", status=2)
    for name in flags:
        cli(*command.split(), "--positions", name, *flags[name], "--json", f"{name}.json")
    (table,), (lines,) = (json.loads(Path(f"{n}.json").read_text())["results"] for n in flags)
    found = [
        each.get("by_empties") or [it["position"] for it in each["solutions"].values()]
        for each in (table, lines)
    ]
    assert found[0] == found[1]


def test_a_figure_is_saved_only_as_a_picture(tmp_path):
    figure = sparring.solve("race-to-21").plot()
    with pytest.raises(sparring.SparringError, match="unknown picture format 'npz'"):
        figure.save(tmp_path / "a.npz")


def test_a_checkpoint_never_replaces_a_picture(tmp_path):
    sparring.solve("race-to-21").plot().save(str(tmp_path / "a.png"))
    (tmp_path / "a.png").rename(tmp_path / "a.npz")
    with pytest.raises(sparring.SparringError, match="it holds a PNG picture") as caught:
        sparring.train("race-to-21", checkpoint=tmp_path / "a.npz")
    assert caught.value.partial is None
