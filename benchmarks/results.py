"""What the public functions return, as plain data. `reports` says how each is shown and saved."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sparring.benchmarks.intervals import Interval
from sparring.core.old_paths import old_names
from sparring.envs.arrays import Flags, Floats
from sparring.envs.spec import resolve

MOST_MISTAKES = 20_000


def present(result: object, form: str) -> Any:
    """A result as "data", "text", "html", "rich" or "plot"."""
    return resolve("sparring.benchmarks.reports.views:present")(result, form)


class Result:
    """Prints as tables, in a terminal and in Jupyter."""

    def to_dict(self) -> dict[str, Any]:
        """The result as `--json` writes it."""
        return dict(present(self, "data"))

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return present(self, "plot")

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        if not all(hasattr(self, name) for name in getattr(self, "__dataclass_fields__", ())):
            vars(self).update(resolve("sparring.released.pickles:fields_since_added")(self, fields))

    def __repr__(self) -> str:
        return str(present(self, "text"))

    def _repr_html_(self) -> str:
        return str(present(self, "html"))

    def __rich_console__(self, *_: object) -> Any:
        return present(self, "rich")


@dataclass(frozen=True)
class Record:
    """Wins, draws and losses, with 95% intervals. In the score a draw is half a win."""

    games: int
    wins: int
    draws: int
    losses: int
    win_rate: float
    win_rate_interval: Interval
    score: float
    score_interval: Interval


@dataclass(frozen=True, repr=False)
class MatchResult(Result, Record):
    """`agent`'s record against `opponent`."""

    game: str
    agent: str
    opponent: str
    first: Record
    second: Record
    discs: tuple[float, float] | None  # Means: the agent's, then the opponent's.
    forfeits: tuple[int, int]
    distinct: int  # Different games, counted up to 1,000.
    repetitive: bool  # So few were distinct that the intervals count only those.
    seed: int
    opening_moves: int
    games_planned: int
    partial: bool
    resignations: tuple[int, int] = (0, 0)  # They count among the forfeits.
    openings: str | list[str] | None = None  # "balanced", a file or a list; None for random moves.


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    interval: Interval
    stored: bool  # Read from the shipped ladder, not fitted to this run.
    aliases: tuple[str, ...] = ()  # The other names under which this agent was given.


@dataclass(frozen=True, repr=False)
class BenchResult(Result):
    game: str
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]  # Strongest first; empty without `ladder`.
    settings: dict[str, Any]  # The arguments that repeat the run.
    partial: bool


@dataclass(frozen=True, repr=False)
class TournamentResult(Result):
    game: str
    agents: tuple[str, ...]  # In the order given.
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]  # Strongest first.
    cycles: tuple[tuple[str, ...], ...]  # Each beats the next, and the last beats the first.
    settings: dict[str, Any]
    partial: bool

    @property
    def scores(self) -> list[list[float]]:
        """Each of `agents`' score against each; NaN where they have not met."""
        known = {(m.opponent, m.agent): (m.losses + m.draws / 2) / m.games for m in self.matches}
        known |= {(m.agent, m.opponent): m.score for m in self.matches}
        return [[known.get((a, b), math.nan) for b in self.agents] for a in self.agents]


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """A sequential test of `new` against `old`."""

    game: str
    new: str
    old: str
    verdict: str  # "stronger", "not stronger" or "undecided".
    games: int
    elo: float
    elo_interval: Interval
    llr: float  # The log-likelihood ratio of the upper Elo bound to the lower.
    llr_bounds: tuple[float, float]
    pentanomial: tuple[int, ...]  # How many pairs gave `new` 0, 0.5, 1, 1.5 and 2 points.
    out_of_openings: bool  # It stopped because the players were replaying their games.
    course: tuple[tuple[int, float], ...]  # Games, and the ratio then.
    match: MatchResult
    settings: dict[str, Any]
    partial: bool


@dataclass(frozen=True)
class Mistake:
    """A move that gave up a win or a draw, or was illegal. Scores are margins for the mover."""

    position: str
    board: str
    mover: str
    action: int
    move: str
    illegal: bool
    chance: float  # That the agent makes a mistake here: below 1 if it breaks ties at random.
    best_actions: tuple[int, ...]
    best_moves: tuple[str, ...]
    best_score: int
    score: int
    cost: int


@dataclass(frozen=True)
class Exploit:
    """What a best-responding opponent does to the agent in one seat. Margins are the agent's."""

    seat: str
    forced: int
    perfect: int
    refutation: str  # A transcript of the game that forces it.
    forfeit: bool  # That game ends in an illegal move.
    proven: bool  # False if the search was cut off, so that worse may be possible.


@dataclass(frozen=True)
class Accuracy:
    """Rates are NaN where no position was decisive. Discs are None in Race."""

    positions: int
    decisive: int
    kept: float
    optimal_rate: float
    random_rate: float
    discs_lost: float | None
    random_discs_lost: float | None


@dataclass(frozen=True, repr=False)
class Grade(Result, Accuracy):
    game: str
    agent: str
    source: str  # Which positions were graded, in words.
    interval: Interval | None  # For `optimal_rate`; None if every position was graded.
    illegal: int  # Positions in which it played an illegal move.
    early_illegal: int  # Illegal moves in its own games before the part that was graded.
    by_empties: dict[int, Accuracy]
    choices: dict[str, dict[str, float]]  # Race only: the chance of each move at each sum.
    mistakes: tuple[Mistake, ...]  # Worst first, each position once.
    exploits: tuple[Exploit, ...]  # One for each seat; none on large boards, or if it varies.
    assumed_deterministic: bool
    varies: bool
    skipped: tuple[str, ...]
    settings: dict[str, Any]
    partial: bool
    scores: dict[str, dict[str, int]]  # Each legal move's value, in the positions of `choices`.
    unit: str | None  # What `discs_lost` and the scores count; None if there are only results.


@dataclass(frozen=True, repr=False)
class Solution(Result):
    """Values are final margins for the side to move; in Race, 1 is a win and -1 a loss."""

    game: str
    position: str
    board: str
    mover: str
    ending: str | None  # "finished" or "forfeit" if there is nothing left to play.
    value: int
    best_actions: tuple[int, ...] | None  # None, like the next three, if not asked for.
    best_moves: tuple[str, ...] | None
    line: tuple[str, ...] | None
    scores: dict[str, int] | None
    winning_sums: tuple[int, ...] | None  # Race only.
    nodes: int
    seconds: float = dataclasses.field(compare=False)
    unit: str | None  # What the values count; None if a game is only won, drawn or lost.
    action_values: Floats | None = dataclasses.field(compare=False)
    """`scores`, indexed by action, with NaN where that is illegal."""

    def _repr_html_(self) -> str:
        return str(resolve("sparring.benchmarks.reports.views:solution_html")(self))


@dataclass(frozen=True, repr=False)
class SolvedFile(Result):
    game: str
    path: str
    solutions: dict[int, Solution]  # By line number.
    unsolved: dict[int, str]  # The lines that ran out of time.
    skipped: tuple[str, ...]
    partial: bool
    numbered_by: str = "line"  # Or "game", in a format that does not go by lines.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Values are final margins for the side to move, as in a `Solution`."""

    action_values: Floats  # (n, action_count), with NaN where an action is illegal.
    exact: Flags  # (n,): whether the row was solved, not estimated.


@dataclass(frozen=True)
class Losses:
    moves: int  # That offered a choice, or were illegal.
    discs_lost: float  # The mean margin given away; NaN with no moves.
    exact: bool  # Whether all were solved, and none estimated.


@dataclass(frozen=True)
class PlayerReview(Losses):
    player: str
    games: int
    phases: dict[str, Losses]


@dataclass(frozen=True)
class TurningPoint:
    move_number: int  # From 1, counting passes.
    player: str
    exact: bool  # If not, the mistake's scores are rounded estimates.
    mistake: Mistake


@dataclass(frozen=True)
class GameReview:
    """From `moves` to `exact` there is an entry for each move, with NaN where it was not judged."""

    number: int
    players: tuple[str, str]
    winner: int | None
    finished: bool
    discs: tuple[int, int] | None
    moves: tuple[str, ...]
    movers: tuple[int, ...]
    best_moves: tuple[str, ...]
    values: tuple[float, ...]  # The first player's margin before the move, with best play.
    losses: tuple[float, ...]
    exact: tuple[bool, ...]
    turning_point: TurningPoint | None


@dataclass(frozen=True, repr=False)
class Review(Result):
    game: str
    players: tuple[PlayerReview, ...]  # The most accurate first.
    games: tuple[GameReview, ...]
    skipped: tuple[str, ...]
    settings: dict[str, Any]
    partial: bool
    unit: str | None


if not TYPE_CHECKING:
    __getattr__ = old_names(__name__, PlayedGame="sparring.released.pickles")
