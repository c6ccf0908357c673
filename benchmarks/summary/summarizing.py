"""`sparring.summarize`: taking each run's figures, and averaging them over seeds."""

import dataclasses
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.agents.learning import saving
from sparring.benchmarks.grade.result import Grade
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league.result import BenchResult
from sparring.benchmarks.loading import load_result
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.rate.result import RatingResult
from sparring.benchmarks.report.replies import ReplyCounts
from sparring.benchmarks.report.result import Result
from sparring.benchmarks.summary.result import SHARES, EloPoint, Estimate, Summary
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.public import public
from sparring.core.validation import brief, one_of, real_number
from sparring.games.game import Game

_MOST_CURVE_POINTS = 200
_AXES = ("games", "seconds", "steps")


class Sample(NamedTuple):
    """One seed's figure, and how far its 95% interval reaches. A bound reaches to infinity."""

    value: float
    below: float = 0.0
    above: float = 0.0
    seed: int | None = None
    """The seed of the games that measured it, or None if no other sample shares their luck."""


class _Figure(NamedTuple):
    measure: Any
    opponent: str | None
    sample: Sample
    conditions: str  # How it was measured. Figures are compared only under equal conditions.


@dataclasses.dataclass
class _Run:
    game: str  # It is empty, as a figure's conditions are, if only numbers were given.
    figures: list[_Figure]
    partial: bool
    training_run: str | None
    ladder_version: int | None = None
    ratings: Sequence[Mapping[str, Any]] = ()
    replies: ReplyCounts | None = None
    contents: str = ""  # The result without the agent's name, which differs for a copied file.
    is_own_curve: bool = False


@public
def summarize(results: Mapping[str, Any], *, x_axis: str | None = None) -> Summary:
    """Compare methods over their seeds, in one table and one plot.

    A rating gives the column "Elo", a match or one agent's benchmark a score for each opponent, and
    a grade its optimal rate and margin lost. An agent that was trained with `rate_every` gives its
    last rating and exam marks, and its Elo curve. Kinds may be mixed: each result counts as one
    seed of the columns that it gives.

    Args:
        results: For each method's name, a list of its seeds' results, or a dict of them by seed.
            Each is a result, a `TrainedAgent`, the file of either, a dict from `to_dict()`, or a
            callback from `make_sb3_callback`. Or it is the curve of a loop of your own: a list of
            pairs `(steps, rating)`, in which a rating is what `rate` returns, or just its Elo.
        x_axis: What Elo curves run over: "games" or "seconds" of training, or "steps". By default
            "steps" if you give curves of your own, whose numbers this names, and otherwise "games".

    Returns:
        A `Summary`, with the mean of each measure and its 95% interval over seeds.

    Raises:
        SparringError: If a result is of another kind; if results differ in their game, their
            ladder, their openings or the positions graded; or if two of a method's results are
            the same, or come from the same training run.

    Examples:
        >>> agents = {"random": "random", "careless": "optimal:epsilon=0.2"}
        >>> summary = sparring.summarize({
        ...     name: [sparring.match("race-to-21", agent, "random", seed=n) for n in range(3)]
        ...     for name, agent in agents.items()
        ... })
        >>> [(row["method"], row["seeds"], row["low"] > 0.6) for row in summary.rows]
        [('random', 3, False), ('careless', 3, True)]
    """
    if not (isinstance(results, Mapping) and results):
        raise SparringError(f"give results by method, as {{'ppo': [a, b]}}, not {brief(results)}")
    methods = {_name(method): _runs(method, given) for method, given in results.items()}
    runs = [run for own in methods.values() for run in own]
    usual_axis = "steps" if any(run.is_own_curve for run in runs) else "games"
    x_axis = one_of("x_axis", usual_axis if x_axis is None else x_axis, _AXES)
    _check_alike("of different games", (run.game for run in runs))
    figures = [figure for run in runs for figure in run.figures]
    for column in dict.fromkeys(figure[:2] for figure in figures):
        _check_alike("measured differently", (f.conditions for f in figures if f[:2] == column))
    return Summary(
        game=max(run.game for run in runs),
        estimates=tuple(each for name, own in methods.items() for each in _estimates(name, own)),
        curves=tuple(each for name, own in methods.items() for each in _curve(name, own, x_axis)),
        x_axis=x_axis,
        ladder_version=max(run.ladder_version or 0 for run in runs) or None,
        partial=any(run.partial for run in runs),
    )


def mean_over_seeds(samples: Sequence[Sample]) -> tuple[float, Interval | None, Any]:
    """The mean, its 95% interval, and whether it is a bound.

    The interval is Student's. A few seeds may agree closely by luck, so it is never narrower than
    the seeds' own errors of measurement allow. Agents that were measured with one seed may have
    had the same luck, so their errors do not cancel. A bound hides the spread, so it has none.
    """
    from scipy import special  # It takes a while to import.

    (values, below, above), count = np.array([each[:3] for each in samples], float).T, len(samples)
    seeds = [each.seed for each in samples]
    groups = [n if seed is None else seeds.index(seed) for n, seed in enumerate(seeds)]
    sides = bool(np.isinf(above).any()), bool(np.isinf(below).any())
    bound = {(True, False): "lower", (False, True): "upper", (True, True): "both"}.get(sides)
    mean = float(values.mean())
    interval = None
    if count > 1 and not bound:
        reach = special.stdtrit(count - 1, 0.975) * values.std(ddof=1) / math.sqrt(count)
        errors = (math.hypot(*np.bincount(groups, side)) / count for side in (below, above))
        down, up = (float(max(reach, error)) for error in errors)
        interval = Interval(mean - down, mean + up)
    return math.nan if bound == "both" else mean, interval, bound


def _estimates(method: str, runs: list[_Run]) -> Iterator[Estimate]:
    figures = [figure for run in runs for figure in run.figures]
    for measure, opponent in dict.fromkeys(figure[:2] for figure in figures):
        samples = [figure.sample for figure in figures if figure[:2] == (measure, opponent)]
        mean, interval, bound = mean_over_seeds(samples)
        if interval and measure != "elo":
            most = 1.0 if measure in SHARES else math.inf
            interval = Interval(max(interval.low, 0.0), min(interval.high, most))
        values = tuple(sample.value for sample in samples)
        deviation = float(np.std(values, ddof=1)) if interval else math.nan
        yield Estimate(
            method, measure, opponent, mean, interval, deviation, len(values), bound, values
        )


def _curve(method: str, runs: list[_Run], x_axis: str) -> Iterator[EloPoint]:
    """Yield the mean Elo curve, over the stretch in which every seed has ratings."""
    if not (rated := [run.ratings for run in runs if run.ratings]):
        return
    if any(x_axis not in rows[0] for rows in rated):
        raise SparringError(f"{brief(method)} did not count its {x_axis}")
    curves = [np.array([(row[x_axis], *_elo(row).sample[:3]) for row in rows]).T for rows in rated]
    first, last = max(curve[0, 0] for curve in curves), min(curve[0, -1] for curve in curves)
    grid = np.unique(np.concatenate([curve[0] for curve in curves]))
    grid = grid[(first <= grid) & (grid <= last)]
    if len(grid) > _MOST_CURVE_POINTS:
        grid = np.linspace(first, last, _MOST_CURVE_POINTS)
    # Curves that were rated with the same seeds have had the same luck.
    seeds = [tuple(row["seed"] for row in rows if "seed" in row) for rows in rated]
    luck = [hash(each) if each else None for each in seeds]
    for x in grid.tolist():
        points = [[np.interp(x, xs, ys) for ys in rest] for xs, *rest in curves]
        samples = [
            Sample(y, below, above, n) for (y, below, above), n in zip(points, luck, strict=True)
        ]
        yield EloPoint(method, x, *mean_over_seeds(samples))


def _name(method: object) -> str:
    if not isinstance(method, str):
        raise SparringError(f"a method's name must be text, not {brief(method)}")
    return method


def _runs(method: str, given: Any) -> list[_Run]:
    if isinstance(given, Mapping):  # Results by seed, or else one result's `to_dict()`.
        given = [given] if "game" in given else given.values()
    elif isinstance(given, str | bytes) or not isinstance(given, Iterable):
        given = [given]
    try:
        runs = list(map(_run, given if getattr(given, "ndim", 1) else [given]))
    except SparringError as error:
        raise SparringError(f"{brief(method)}: {error}") from None
    if not any(run.figures for run in runs):
        raise SparringError(f"{brief(method)} has no result with a figure to average")
    # Methods may differ in their prompts, but not the seeds of one.
    _check_alike("from different prompts", (r.replies.prompt_version for r in runs if r.replies))
    _refuse_repeats(method, runs)
    return runs


def _refuse_repeats(method: str, runs: list[_Run]) -> None:
    """Refuse a repeated result, which would count as another seed and narrow the interval."""
    first = dict[tuple[object, ...], int]()
    for number, run in enumerate(runs, 1):
        for figure in run.figures:
            earlier = first.setdefault((*figure[:2], run.training_run or run.contents), number)
            if earlier == number:
                continue
            both = f"results {earlier} and {number} of {brief(method)}"
            if run.training_run:
                raise SparringError(
                    f"{both} come from one training run ({run.training_run}), so they are one "
                    "seed: give one result for each run, and train each with a seed of its own"
                )
            raise SparringError(
                f"{both} are the same, so they are one seed: list each once. If they are of "
                "different runs, measure each with a seed of its own"
            )


def _run(given: Any) -> _Run:
    if isinstance(given, str | os.PathLike) and str(given).lower().endswith(".npz"):
        game, log = saving.load_history(files.existing(given))
        return _training(game, log.ratings, log.partial, saving.training_run(log))
    if isinstance(given, str | os.PathLike | dict):
        given = load_result(given)
    given = list(given) if isinstance(given, Iterator) else given
    match given:
        case RatingResult(matches=(first, *_)):
            run = _measured(given, first, [_elo(given.rows[0], given.settings["seed"])])
            return dataclasses.replace(run, ladder_version=given.ladder_version)
        case MatchResult():
            return _measured(given, given, [_score(given)])
        case BenchResult() if len({match.agent for match in given.matches}) == 1:
            return _measured(given, given.matches[0], list(map(_score, given.matches)))
        case Grade():
            return _measured(given, given, _marks(given.rows[0], given.source))
        case list() | tuple() | np.ndarray() if np.iterable(given) and any(map(_is_point, given)):
            return _own_curve(given)
        case saving.TrainedAgent():
            return _training(
                given.agent.game.name, given.ratings, given.partial, given.agent.training_run
            )
        case object(game=Game(name=name), ratings=list(ratings)):  # Stable-Baselines3's callback.
            return _training(name, ratings, False, getattr(given, "training_run", None))
    if _is_point(given):
        raise SparringError("give a list of pairs (steps, rating) for each seed, in one more list")
    kind = f"a {type(given).__name__}" if isinstance(given, Result | list) else brief(given)
    raise SparringError(
        "give one agent's rating, match, benchmark, grade or training for each seed, or a "
        f"list of pairs (steps, rating), not {kind}"
    )


def _is_point(given: Any) -> bool:
    is_listed = isinstance(given, list | tuple | np.ndarray) and np.iterable(given)
    return is_listed and len(given) == 2 and isinstance(given[0], numbers.Real)


def _own_curve(points: Iterable[Any]) -> _Run:
    rows, runs = list[dict[str, Any]](), list[_Run]()
    for point in points:
        if not _is_point(point):
            raise SparringError(f"a curve is made of pairs (steps, rating), not {brief(point)}")
        x, rating = real_number("a curve's steps", point[0], 0, 1e18), point[1]
        if rows and x <= (latest := rows[-1]["steps"]):
            raise SparringError(
                f"a curve's steps must rise, and {x:,g} follows {latest:,g}: give each seed a "
                "list of its own pairs (steps, rating)"
            )
        rating = load_result(rating) if isinstance(rating, str | os.PathLike | dict) else rating
        if isinstance(rating, RatingResult):
            run, row = _run(rating), rating.rows[0] | {"seed": rating.settings["seed"]}
        else:
            elo = real_number("a rating that is not from `rate`", rating, -1e5, 1e5)
            row = {"elo": elo, "low": elo, "high": elo, "ladder_version": None}
            run = _Run("", [_Figure("elo", None, Sample(elo), "")], False, None)
        rows.append(row | dict.fromkeys(_AXES, x))
        runs.append(run)
    _check_alike("of different games", (run.game for run in runs))
    _check_alike("measured differently", (run.figures[0].conditions for run in runs))
    partial = any(run.partial for run in runs)
    return dataclasses.replace(
        runs[-1], partial=partial, ratings=rows, contents=repr(rows), is_own_curve=True
    )


def _measured(result: Any, part: MatchResult | Grade, figures: list[_Figure]) -> _Run:
    """`part` is the result, or any of its matches."""
    contents = repr(result.to_dict()).replace(repr(part.agent), "")
    return _Run(
        result.game, figures, result.partial, part.training_run, None, (), part.replies, contents
    )


def _training(
    game: str, ratings: Sequence[Mapping[str, Any]], partial: bool, run: str | None
) -> _Run:
    if not ratings:
        raise SparringError("an agent has no ratings: train it with rate_every, or give its `rate`")
    _check_alike("measured differently", (_elo(row).conditions for row in ratings))
    last = ratings[-1]
    figures = [_elo(last), *_marks(last, last.get("exam", ""))]
    return _Run(game, figures, partial, run, last["ladder_version"], ratings, None, repr(ratings))


def _sample(value: float, low: float, high: float, seed: int | None) -> Sample:
    return Sample(value, value - low, high - value, seed)


def _elo(row: Mapping[str, Any], seed: int | None = None) -> _Figure:
    version = row["ladder_version"] or math.nan
    ladder = "on a ladder of its own" if math.isnan(version) else f"on ladder {version}"
    return _Figure("elo", None, _sample(row["elo"], row["low"], row["high"], seed), ladder)


def _score(match: MatchResult) -> _Figure:
    openings = f"with opening_moves={match.opening_moves}, openings={match.openings!r}"
    sample = _sample(match.score, *match.score_interval, match.seed)
    return _Figure("score", match.opponent, sample, openings)


def _marks(row: Mapping[str, Any], source: str) -> list[_Figure]:
    """Take a grade's figures without their intervals, since seeds get much the same positions."""
    marks = {name: row.get(name, math.nan) for name in ("optimal_rate", "discs_lost")}
    return [
        _Figure(name, None, Sample(float(mark)), f"on {source}")
        for name, mark in marks.items()
        if not math.isnan(mark)
    ]


def _check_alike(difference: str, kinds: Iterable[str]) -> None:
    if len(found := list(dict.fromkeys(filter(None, kinds)))) > 1:
        one, other = map(brief, found[:2])
        raise SparringError(f"results that are {difference} cannot be compared: {one} and {other}")
