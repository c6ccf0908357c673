"""Reading results back from their JSON. A file supplies data only: it never names code to run."""

import json
import os
from typing import Any

from sparring.benchmarks.compare import Comparison
from sparring.benchmarks.exploit.result import ExploitResult
from sparring.benchmarks.grade.result import Grade
from sparring.benchmarks.league.result import BenchResult, TournamentResult, plot_bench
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.rate.result import RatingResult
from sparring.benchmarks.report import display
from sparring.benchmarks.report.plain_data import Row, from_plain, to_plain
from sparring.benchmarks.report.result import FORMAT, Result
from sparring.benchmarks.review.result import Review
from sparring.benchmarks.solve import Solution, SolvedFile
from sparring.benchmarks.summary.result import Summary
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief, one_of, whole_number

KINDS: tuple[type[Result], ...] = (
    BenchResult,
    Comparison,
    ExploitResult,
    Grade,
    MatchResult,
    RatingResult,
    Review,
    Solution,
    SolvedFile,
    Summary,
    TournamentResult,
)
_LARGEST_FILE = 2**28
_NO_RESULT = "it holds no result that --json or to_dict() wrote"


@public_type
class ResultList(list[Any]):
    """A list of the results of one file. It prints them all."""

    @property
    def rows(self) -> list[Row]:
        """The `rows` of all the results, one after another."""
        return [row for result in self for row in result.rows]

    def plot(self) -> Any:
        """Draw the benchmarks of several games, one under another, as `--plot` does.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.

        Raises:
            SparringError: If the results are not benchmarks. Plot each by itself instead.
        """
        played = [each for each in self if not isinstance(each, BenchResult) or each.matches]
        if played and all(isinstance(each, BenchResult) for each in played):
            return plot_bench(played)
        raise SparringError("these results have no plot in common: plot one, as results[0].plot()")

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self))

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self)


@public
def load_result(source: str | os.PathLike[str] | dict[str, Any] | list[Any]) -> Any:
    """Read a result back from its JSON, ready to print and plot.

    It reads what any version of Sparring has written. It runs and imports nothing that the data
    names, so the result of a game of your own loads without that game.

    Args:
        source: What `to_dict()` gave, or a list of those; or a JSON file that holds either; or a
            file that `--json` or `--resume` wrote. A file may have up to 256 MiB.

    Returns:
        The result, of the class that it had. A list, or a file of several results such as
        `sparring bench` writes for two games, gives a list that also has `rows` and `plot()`.

    Raises:
        SparringError: If the source is damaged, is of a newer format, or holds no result.

    Examples:
        >>> result = sparring.match("race-to-21", "optimal", "random", games=10)
        >>> sparring.load_result(result.to_dict()) == result
        True
    """
    if not isinstance(source, dict | list | str | os.PathLike):
        raise SparringError(f"source must be a file's name or a dict, not {brief(source)}")
    name = f"that {type(source).__name__}" if isinstance(source, dict | list) else source
    try:
        return _results(to_plain(source) if isinstance(source, dict | list) else _read(source))
    except SparringError as error:
        cause = str(error)
    except (ArithmeticError, LookupError, TypeError, ValueError, RecursionError) as error:
        cause = f"it is damaged ({type(error).__name__}: {error})"
    raise SparringError(display.printable(f"cannot load a result from {name}: {cause}"))


def _read(name: str | os.PathLike[str]) -> Any:
    path = files.existing(name)
    if path.stat().st_size > _LARGEST_FILE:
        raise SparringError(f"it has more than {_LARGEST_FILE >> 20} MiB")
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise SparringError(str(error.strerror)) from None
    except UnicodeError:
        raise SparringError("it is not JSON in UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"{error.msg}: line {error.lineno}, column {error.colno}"
        raise SparringError(f"it is not JSON, or is cut short ({place})") from None


def _results(data: Any) -> Any:
    if isinstance(data, dict) and data.keys() >= {"format", "command", "results"}:
        if whole_number("its format", data["format"], 1) > FORMAT:
            raise SparringError(f"its format is newer than {FORMAT}: upgrade Sparring")
        data = data["results"][0] if len(data["results"]) == 1 else data["results"]
    return ResultList(map(_result, data)) if data and isinstance(data, list) else _result(data)


def _result(data: Any) -> Result:
    if not isinstance(data, dict):
        raise SparringError(_NO_RESULT)
    old, named = Upward.OLD_RESULTS.load(), {each.__name__: each for each in KINDS}
    if "kind" in data:
        kind = named[one_of("kind of result", data["kind"], named)]
    elif (kind := old.kind_of(data, KINDS)) is None:
        raise SparringError(_NO_RESULT)
    result: Result = from_plain(kind, data, old.all_fields)
    _ = result._blocks(), result.tables  # Fields that contradict each other fail here, not later.
    return result
