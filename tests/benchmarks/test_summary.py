"""Methods compared over seeds: the interval, bounds, curves, and tables for papers."""

import csv
import dataclasses
import functools
import io
import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import sparring
from sparring.benchmarks.intervals import Interval, Z, mean_interval
from sparring.benchmarks.summary.summarizing import Sample, mean_over_seeds

SMALL = "reversegam-4x4"
SEEDS = itertools.count()
NAMES = ["=cmd|' /C calc'!A0", r"\input{x} 50% & $a_b$ #1 ~^", "[a](b) *c* <i>`d`&amp;", "_é\n--x"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def a_rating():
    return dataclasses.replace(sparring.rate(SMALL, "corner-best", games=20), ladder_version=1)


def rated(elo, bound=None, reach=1.0, seed=None):
    low = {"lower": elo, "upper": -math.inf, None: elo - reach}[bound]
    high = {"lower": math.inf, "upper": elo, None: elo + reach}[bound]
    settings = {"seed": next(SEEDS) if seed is None else seed}
    changes = {"elo": elo, "interval": Interval(low, high), "bound": bound, "settings": settings}
    return dataclasses.replace(a_rating(), **changes)


def trained(*points):
    """An agent with these ratings, each of games, Elo and perhaps a bound."""
    agent = sparring.train(SMALL, learner="ntuple", games=1, seed=next(SEEDS))
    for games, *rest in points:
        row = rated(*rest).rows[0] | {"games": games, "seconds": games / 10}
        keys = ("games", "seconds", "elo", "low", "high", "bound", "ladder_version")
        agent.history.ratings.append({key: row[key] for key in keys})
    return agent


def test_the_interval_is_students_t_interval():
    values = [900.0, 1000.0, 1250.0]
    (row,) = sparring.summarize({"ppo": list(map(rated, values))}).rows
    assert (row["low"], row["high"]) == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )
    assert (row["mean"], row["seeds"]) == (1050, 3)
    assert row["deviation"] == pytest.approx(stats.tstd(values))


def test_seeds_that_agree_by_luck_are_no_surer_than_their_ratings():
    (estimate,) = sparring.summarize({"ppo": [rated(900.0, reach=50) for _ in range(4)]}).estimates
    assert estimate.interval == (875, 925)


def test_the_errors_of_agents_that_were_rated_with_one_seed_do_not_cancel():
    ratings = [rated(elo, reach=50, seed=0) for elo in (899.0, 900.0, 901.0)]
    assert sparring.summarize({"ppo": ratings}).estimates[0].interval == (850, 950)


def test_a_result_that_is_listed_twice_is_refused_even_under_another_name():
    one, other = (sparring.rate(SMALL, "corner-best", games=20, seed=n) for n in range(2))
    Path("copy.json").write_text(json.dumps(one.to_dict()).replace("corner-best", "copy.onnx"))
    for repeat in (one, one.to_dict(), "copy.json"):
        with pytest.raises(sparring.SparringError, match="results 1 and 3 of 'a' are the same"):
            sparring.summarize({"a": [one, other, repeat]})
    assert [row["seeds"] for row in sparring.summarize({"a": [one], "b": [one]}).rows] == [1, 1]


MEASURES = {
    "rate": lambda agent, seed: sparring.rate(SMALL, agent, games=20, seed=seed),
    "match": lambda agent, seed: sparring.match(SMALL, agent, "random", games=20, seed=seed),
    "bench": lambda agent, seed: sparring.bench(SMALL, agent, games=4, seed=seed).to_dict(),
    "grade": lambda agent, seed: sparring.grade(SMALL, agent, seed=seed),
    "careless": lambda agent, seed: sparring.rate(
        SMALL, f"{agent}:epsilon=0.1", games=20, seed=seed
    ),
}


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_checkpoints_of_one_run_are_one_seed(measure):
    for seed in (0, 1):
        keep = {"checkpoint_dir": f"run{seed}", "checkpoint_every": 250}
        sparring.train(SMALL, learner="ntuple", games=500, seed=seed, **keep)
    one_run, last = sorted(Path("run0").iterdir()), sorted(Path().glob("*/*500.npz"))
    with pytest.raises(sparring.SparringError, match=r"one training run \(seed 0\)"):
        sparring.summarize({"a": [measure(path, n) for n, path in enumerate(one_run)]})
    assert sparring.summarize({"a": [measure(path, 0) for path in last]}).rows[0]["seeds"] == 2


def test_trainings_with_the_default_seed_are_one_seed():
    first, second = (sparring.train("race-to-21", games=n, rate_every=60) for n in (10, 20))
    second.save("second.npz")
    for repeat in (second, "second.npz", sparring.rate("race-to-21", second, seed=5)):
        with pytest.raises(sparring.SparringError, match="train each with a seed of its own"):
            sparring.summarize({"a": [first, repeat]})


def coverage(draw, truth, seeds, trials=1500):
    rng = np.random.default_rng(seeds)
    found = (mean_over_seeds([draw(rng) for _ in range(seeds)])[1] for _ in range(trials))
    return np.mean([low <= truth <= high for low, high in found])


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize("spread", [0, 100])
def test_the_interval_of_ratings_covers_the_truth(seeds, spread):
    def draw(rng):
        return Sample(rng.normal(rng.normal(1000, spread), 50 / Z), 50, 50)

    assert 0.935 <= coverage(draw, 1000, seeds) <= (0.975 if spread else 1)


@pytest.mark.parametrize("seeds", [2, 3])
def test_the_interval_covers_a_score_that_is_often_a_clean_sweep(seeds):
    def draw(rng):
        wins = rng.binomial(100, 0.99)
        low, high = mean_interval([0, 1], [100 - wins, wins])
        return Sample(wins / 100, wins / 100 - low, high - wins / 100)

    assert coverage(draw, 0.99, seeds, trials=500) >= 0.95


def test_a_bound_is_shown_as_one_and_survives_json():
    summary = sparring.summarize(
        {
            "high": [rated(1990.0), rated(2000.0, "lower")],
            "low": rated(-300.0, "upper"),
            "wild": {0: rated(2000.0, "lower"), 1: rated(-300.0, "upper")},
        }
    )
    assert [row["bound"] for row in summary.rows] == ["lower", "upper", "both"]
    assert [each.interval for each in summary.estimates] == [None] * 3
    for part in ("≥ 1,995\n", "≤ -300", "unknown", "only a bound", "One seed"):
        assert part in str(summary)
    assert r"$\leq$ $-$300" in summary.to_latex()
    loaded = sparring.load_result(json.loads(json.dumps(summary.to_dict(), allow_nan=False)))
    assert (type(loaded), str(loaded)) == (sparring.Summary, str(summary))
    assert loaded.to_csv() == summary.to_csv()
    assert [line.get_marker() for line in loaded.plot().axes[0].lines[2::3]] == [">", "<", "o"]


def test_kinds_of_result_and_their_files_make_one_table():
    def results(agent, seed):
        grade = sparring.grade("reversegam-6x6", agent, games=10, empties=6, seed=seed)
        Path(name := f"{agent}{seed}.json").write_text(json.dumps(grade.to_dict()))
        bench = sparring.bench("reversegam-6x6", agent, opponents=["worst"], games=10, seed=seed)
        return [name, bench.to_dict()]

    matches = [
        sparring.match("reversegam-6x6", "worst", "random", seed=n, games=20) for n in (1, 2)
    ]
    summary = sparring.summarize({"a": results("random", 0) + results("random", 1), "b": matches})
    head, _, a, b = (
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in summary.to_markdown().splitlines()
    )
    titles = ["optimal rate %", "discs lost per move", "score % vs worst", "score % vs random"]
    assert head == ["method", "seeds", *titles]
    assert (a[:2], a[-1], b[:-1]) == (["a", "2"], "-", ["b", "2", "-", "-", "-"])
    assert b[-1].startswith(f"{50 * (matches[0].score + matches[1].score):.1f} (0.0 to ")
    assert [row["value"] for row in summary.tables["values"][-2:]] == [m.score for m in matches]
    assert len(summary.plot().axes) == 4


def test_curves_are_averaged_where_every_seed_has_ratings():
    early = trained((100, 0.0), (300, 200.0), (500, 400.0, "lower"))
    trained((200, 300.0), (600, 700.0)).save("late.npz")
    summary = sparring.summarize({"td": [early, "late.npz"]})
    points = [(point.x, point.mean, point.bound) for point in summary.curves]
    assert points == [(200, 200, None), (300, 300, None), (500, 500, "lower")]
    assert summary.estimates[0].values == (400, 700)
    assert summary.plot().axes[0].lines[0].get_xydata().tolist() == [list(p[:2]) for p in points]
    by_time = sparring.summarize({"td": [early, "late.npz"]}, x_axis="seconds")
    assert [point.x for point in by_time.curves] == [20, 30, 50]
    assert sparring.load_result(summary.to_dict()) == summary


def test_a_point_next_to_a_bound_is_a_bound():
    beyond, dense = trained((1, -300.0, "upper"), (9, 0.0)), trained((1, 0.0), (5, 0.0), (9, 0.0))
    summary = sparring.summarize({"td": [beyond, dense]})
    assert [point.bound for point in summary.curves] == ["upper", "upper", None]


def test_names_are_escaped_in_tables():
    summary = sparring.summarize({name: [rated(1.0), rated(2.0)] for name in NAMES})
    rows = list(csv.DictReader(io.StringIO(summary.to_csv("t.csv"))))
    assert [row["method"] for row in rows] == [f"'{NAMES[0]}", *NAMES[1:]]
    assert (float(rows[0]["low"]), rows[0]["bound"]) == (summary.rows[0]["low"], "")
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(summary.to_markdown())
    cells = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert cells[3::3] == [[("text", name.replace("\n", r"\n"))] for name in NAMES]
    assert [line.split(" & ")[0].strip() for line in summary.to_latex().splitlines()[5:8]] == [
        r"\textbackslash{}input\{x\} 50\% \& \$a\_b\$ \#1 \textasciitilde{}\textasciicircum{}",
        r"{[}a](b) {*}c{*} \textless{}i\textgreater{}\textasciigrave{}d\textasciigrave{}\&amp;",
        r"\_é\textbackslash{}n-{}-x",
    ]
    summary.plot().savefig("t.png")
    assert Path("t.csv").read_text("utf-8") == summary.to_csv()
    with pytest.raises(sparring.SparringError, match=r"use \.tex"):
        summary.to_latex("t.csv")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: dataclasses.replace(rated(1.0), game="reversegam"), "different games"),
        (lambda: dataclasses.replace(rated(1.0), ladder_version=2), "ladder 1' and 'on ladder 2"),
        (lambda: sparring.match(SMALL, "worst", "random", games=2, opening_moves=1), "moves=1"),
        (lambda: sparring.solve(SMALL, "a2"), "'b': give one agent's .* not a Solution"),
        (lambda: sparring.bench(SMALL, games=2), "not a BenchResult"),
        (trained, "train it with rate_every"),
        (list, "'b' has no result"),
        (lambda: "absent.json", "no file absent.json"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, cause):
    first = [rated(1.0), sparring.match(SMALL, "worst", "random", games=2)]
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.summarize({"a": first, "b": other()})


def test_curves_of_ones_own_are_averaged_over_steps():
    one, other = [(0, rated(0)), (100, rated(400))], zip([50, 100], [rated(100), 200], strict=True)
    summary = sparring.summarize({"ppo": [one, other]})
    assert [(point.x, point.mean) for point in summary.curves] == [(50, 150), (100, 300)]
    assert (summary.x_axis, summary.game, summary.estimates[0].values) == (
        "steps",
        SMALL,
        (400, 200),
    )
    assert sparring.summarize({"ppo": [one]}, x_axis="seconds").estimates[0].values == (400,)


@pytest.mark.parametrize("form", [list, np.array])
def test_a_curve_may_hold_plain_numbers(form):
    summary = sparring.summarize({"ppo": form([[(1, 10), (2, 30.0)], [(1, 20), (2, 50.0)]])})
    assert [(point.x, point.mean) for point in summary.curves] == [(1, 15), (2, 40)]
    assert str(summary).startswith("means over seeds")
    assert sparring.load_result(summary.to_dict()) == summary


def test_curves_that_were_rated_with_the_same_seeds_share_their_luck():
    def reach(*seeds):
        curves = [[(1, rated(n, reach=50, seed=seed))] for n, seed in enumerate(seeds)]
        (point,) = sparring.summarize({"ppo": curves}).curves
        return point.interval.high - point.mean

    assert (reach(0, 0, 0, 0), reach(0, 1, 2, 3)) == pytest.approx((50, 25))


def test_curves_of_very_different_lengths_are_drawn_on_a_log_scale():
    def scale(end):
        curves = {"short": [[(1, 0), (5, 400)]], "long": [[(1, 0), (end, 400)]]}
        return sparring.summarize(curves).plot().axes[0].get_xscale()

    assert (scale(10), scale(1000)) == ("linear", "log")


@pytest.mark.parametrize(
    ("curves", "cause"),
    [
        ([[(1, 10), (1, 20)]], "must rise, and 1 follows 1"),
        ([[500, 600], [510, 620]], "in one more list"),
        ([[(1, 10), 20, 30]], "made of pairs"),
        ([[(-1, 10)]], "a curve's steps"),
        ([[(1, math.nan)]], "a rating that is not from `rate`"),
        ([[(1, 10)], [(1, 10)]], "are the same"),
    ],
)
def test_a_faulty_curve_is_refused(curves, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.summarize({"ppo": curves})
