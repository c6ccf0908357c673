"""Results come back from their JSON as they were, and go into data frames."""

import copy
import dataclasses
import functools
import json
import math
import operator
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
import typer

import keepsakes
import sparring
import sparring.cli
from helpers import always_zero
from noughts import Noughts
from sparring.benchmarks import loading
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.report.result import Result
from sparring.games.registry import SPECS

SMALL = "reversegam-4x4"


def solved_file():
    Path("positions.txt").write_text("A title\n" + "a2a1b1\n" * 10 + "d3d2d1 forfeit\n")
    return sparring.solve_file(SMALL, "positions.txt")


MAKERS = {
    "match": lambda: sparring.match(SMALL, always_zero, "random", games=4, openings=["a2", "b1"]),
    "text match": lambda: sparring.match(SMALL, sparring.text_policy(str), "random", games=2),
    "race match": lambda: sparring.match("race-to-21", "optimal", "random", games=4),
    "bench": lambda: sparring.bench(SMALL, opponents=["random", "worst"], ladder=True, games=10),
    "tournament": lambda: sparring.tournament(SMALL, ["worst", "random", "optimal"], games=10),
    "rating": lambda: sparring.rate(SMALL, "corner-best", games=40),
    "bound": lambda: sparring.rate(SMALL, always_zero, games=40),
    "comparison": lambda: sparring.compare(SMALL, "optimal", "random", games=20),
    "race grade": lambda: sparring.grade("race-to-21", always_zero),
    "grade": lambda: sparring.grade("reversegam-6x6", "random", games=4, empties=11),
    "solution": lambda: sparring.solve(SMALL, "a2a1"),
    "value": lambda: sparring.solve(SMALL, "a2a1", detail="value"),
    "solved file": solved_file,
    "review": lambda: sparring.review(
        SMALL, sparring.play_games(SMALL, "random", "worst", games=6, opening_moves=2)
    ),
}
each_result = pytest.mark.parametrize("name", MAKERS)


@functools.cache
def made(name):
    return MAKERS[name]()


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def insides(value):
    """Every type and value in it, in order. Unlike ==, it holds NaN equal to NaN."""
    if dataclasses.is_dataclass(value):
        return type(value), [insides(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, dict):
        return [(key, insides(each)) for key, each in value.items()]
    if isinstance(value, tuple | list):
        return type(value), list(map(insides, value))
    return repr(float(value) if isinstance(value, float) else value)


def saved(data, name="result.json", encoding="utf-8", **options):
    Path(name).write_text(json.dumps(data, **{"allow_nan": False} | options), encoding)
    return name


def test_every_exported_result_can_be_loaded():
    exported = [getattr(sparring, name) for name in sparring.__all__]
    kinds = {each for each in exported if isinstance(each, type) and issubclass(each, Result)}
    assert kinds == set(loading.KINDS)


@each_result
def test_a_result_comes_back_with_every_field_as_it_was(name):
    result = made(name)
    assert list(result.to_dict()) == ["kind", *(it.name for it in dataclasses.fields(result))]
    for source in (result.to_dict(), saved(result.to_dict())):
        loaded = sparring.load_result(source)
        assert insides(loaded) == insides(result)
        assert (str(loaded), loaded._repr_html_()) == (str(result), result._repr_html_())


@each_result
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_again_by_another_program(name, encoding):
    result = made(name)
    whole = json.loads(json.dumps(result.to_dict()).replace(".0,", ","))
    loaded = sparring.load_result(saved(whole, encoding=encoding, sort_keys=True, indent="\t"))
    assert loaded.to_dict() == result.to_dict()
    order = sorted if name in ("solution", "solved file") else list  # Moves of equal value swap.
    assert order(str(loaded).split()) == order(str(result).split())


def test_an_unknown_kind_is_named():
    with pytest.raises(
        sparring.SparringError, match="kind of result 'grade': did you mean 'Grade'"
    ):
        sparring.load_result(made("grade").to_dict() | {"kind": "grade"})


def test_a_mean_of_no_moves_stays_nan():
    loaded = sparring.load_result(made("grade").to_dict())
    assert math.isnan(loaded.by_empties[1].discs_lost)
    assert sparring.load_result(made("race grade").to_dict()).discs_lost is None


def test_a_new_kind_needs_only_to_be_declared_and_listed(monkeypatch):
    @dataclasses.dataclass(frozen=True, repr=False)
    class Height(Result):
        metres: float
        interval: Interval
        bound: Literal["lower", "upper"] | None
        later: tuple[int, int] = (1, 2)
        _blocks, plot = list, None

    monkeypatch.setattr(loading, "KINDS", (*loading.KINDS, Height))
    height = Height(np.float64(2), Interval(-math.inf, math.inf), "lower")
    plain = height.to_dict()
    assert plain.pop("later") == [1, 2]
    fields = {"metres": 2, "interval": ["-Infinity", "Infinity"], "bound": "lower"}
    assert plain == {"kind": "Height"} | fields
    assert sparring.load_result(saved(plain | {"from the future": 1})) == height
    columns = {"metres": 2, "low": -math.inf, "high": math.inf, "bound": "lower"}
    assert height.rows == [columns | {"later_0": 1, "later_1": 2}]
    with pytest.raises(sparring.SparringError, match="bound should be 'lower' or 'upper', not 3"):
        sparring.load_result(plain | {"bound": 3})


def test_what_each_command_saves_prints_as_the_command_did(cli):
    commands = {line.split()[0]: line for line in keepsakes.COMMANDS.values()}
    offered = typer.main.get_command(sparring.cli.app).commands
    assert commands.keys() == {n for n in offered if "json" in [p.name for p in offered[n].params]}
    Path("positions.txt").write_text(keepsakes.POSITIONS)
    for line in commands.values():
        printed = cli(*line.split(), "--json", "saved.json")
        assert str(sparring.load_result("saved.json")) == printed.strip()


def test_a_file_of_several_results_gives_a_list_that_prints_and_plots(cli):
    printed = cli("bench", "--games", 4, "--opponent", "random", "--agent", "random", "--json", "b")
    results = sparring.load_result("b")
    assert [each.game for each in results] == ["race-to-21", "reversegam"]
    assert str(results) == printed.strip()
    assert [row["game"] for row in results.rows] == ["race-to-21", "reversegam"]
    assert len(results.plot().axes) == 4
    assert sparring.load_result(saved([results[0].to_dict()])) == results[:1]
    with pytest.raises(sparring.SparringError, match=r"results\[0\].plot"):
        sparring.load_result([made("match").to_dict()] * 2).plot()


def test_a_resume_file_gives_the_finished_part():
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(sparring.Interrupted) as stopped:
        sparring.match(SMALL, "random", "worst", games=10**5, resume="run.json", on_game=stop)
    assert sparring.load_result("run.json") == stopped.value.partial


def test_the_result_of_an_own_game_loads_without_the_game():
    sparring.register_game("noughts", Noughts)
    results = [sparring.grade("noughts", "random"), sparring.solve("noughts", "4 0")]
    printed = list(map(str, results))
    del SPECS["noughts"]
    loaded = sparring.load_result([result.to_dict() for result in results])
    assert list(map(str, loaded)) == printed
    assert all(each.plot().axes and each._repr_html_() for each in loaded)


@pytest.mark.parametrize("game", ["mine.py:mine", "mine:mine", "race-to-21:/../mine.py:mine"])
@pytest.mark.parametrize("name", ["race grade", "solution"])
def test_no_module_that_a_file_names_is_imported(name, game, monkeypatch):
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    Path("mine.py").write_text("open('ran', 'w').close()")
    plain = made(name).to_dict() | {"game": game}
    for data in (plain, {key: plain[key] for key in plain.keys() - {"unit"}}):
        loaded = sparring.load_result(data)
        assert str(loaded) and loaded._repr_html_() and loaded.plot()  # noqa: PT018
    assert not Path("ran").exists()


def test_control_characters_in_a_board_are_escaped():
    board = "\x1b[31mX\x1b[0m\n\x1b[2J"
    shown = str(sparring.load_result(made("solution").to_dict() | {"board": board}))
    assert "\x1b[31mX\x1b[0m\n\\x1b[2J" in shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON, or is cut short"),
        ('{"format": 1,\n"command": "ma', "cut short .*line 2"),
        ("game,agent\n", "not JSON"),
        ("\x93NUMPY\xff", "not JSON in UTF-8"),
        ('{"game": "chess", "seed": 1}', "holds no result"),
        ("[]", "holds no result"),
        ("[1]", "holds no result"),
        ("[" * 10**5, "RecursionError|not JSON"),
        ('{"format": 2, "command": "match", "results": []}', "upgrade Sparring"),
    ],
    ids=range(9),
)
def test_a_foreign_file_is_refused_with_the_cause(text, cause):
    Path("a.json").write_text(text, "latin-1")
    with pytest.raises(sparring.SparringError, match=f"from a.json: .*({cause})"):
        sparring.load_result("a.json")


def test_a_huge_file_is_refused_unread():
    with Path("a.json").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(sparring.SparringError, match="more than 256 MiB"):
        sparring.load_result("a.json")


def test_an_error_names_the_damaged_field():
    plain = made("bench").to_dict()
    plain["matches"][0]["first"]["wins"] = "3"
    with pytest.raises(sparring.SparringError, match=r"matches\[0\].first.wins should be a whole"):
        sparring.load_result(plain)
    del plain["matches"][0]["first"]
    with pytest.raises(sparring.SparringError, match=r"matches\[0\] lacks first$"):
        sparring.load_result(plain)


def places(data, path=()):
    keys = data if isinstance(data, dict) else [0] if isinstance(data, list) and data else []
    for key in list(keys)[: 1 if "".join(map(str, keys)).isdigit() else None]:
        yield (*path, key)
        yield from places(data[key], (*path, key))


@each_result
def test_damage_anywhere_is_refused_or_harmless(name):
    plain, refused = made(name).to_dict(), 0
    for number, (*path, key) in enumerate(places(plain)):
        damaged = copy.deepcopy(plain)
        holder = functools.reduce(operator.getitem, path, damaged)
        holder[key] = [None, "x", [], {}, -1, 10**400, [[]]][number % 7]
        try:
            loaded = sparring.load_result(damaged)
        except sparring.SparringError:
            refused += 1
        else:
            assert str(loaded) and loaded.tables  # noqa: PT018
    assert refused > 5


@each_result
def test_every_table_is_flat_and_has_the_same_columns_in_each_row(name):
    result = made(name)
    assert result.rows
    for rows in result.tables.values():
        assert all(list(row) == list(rows[0]) for row in rows)
        assert all(isinstance(cell, str | int | float | None) for r in rows for cell in r.values())


@pytest.mark.extras
def test_tables_go_into_pandas_with_numbers_as_numbers():
    pandas = pytest.importorskip("pandas")
    bench, review, grade = made("bench"), made("review"), made("grade")
    frame, match = pandas.DataFrame(bench.rows), bench.matches[0]
    assert list(frame.select_dtypes(exclude=["number", "bool"]))[:3] == [
        "game",
        "agent",
        "opponent",
    ]
    columns = ["score_low", "first_wins", "discs", "opponent_discs"]
    assert list(frame.loc[0, columns]) == [match.score_interval.low, match.first.wins, *match.discs]
    assert pandas.DataFrame(made("race match").rows).discs.dtype == float
    assert list(pandas.DataFrame(bench.tables["ratings"]).high) == [
        rating.interval.high for rating in bench.ratings
    ]
    levels = pandas.DataFrame(grade.tables["by_empties"]).set_index("empties")
    assert levels.kept.to_dict() == {n: level.kept for n, level in grade.by_empties.items()}
    lost = pandas.DataFrame(review.tables["moves"]).groupby("player").loss.sum()
    assert lost.to_dict() == pytest.approx(
        {p.player: p.moves * p.discs_lost for p in review.players}
    )
