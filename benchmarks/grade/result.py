"""The result of grading: its fields, its tables and its plot."""

import math
import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.report.charts import new_plot, shortened
from sparring.benchmarks.report.display import (
    Block,
    Board,
    Heading,
    Table,
    as_html,
    listing,
    outcome,
    percent,
    skipped_notes,
)
from sparring.benchmarks.report.plain_data import Row, as_row
from sparring.benchmarks.report.replies import ReplyCounts, reply_blocks
from sparring.benchmarks.report.result import Result, game_to_draw, registered_game, spec_of
from sparring.benchmarks.viewer.analysis import Analysis
from sparring.benchmarks.viewer.entries import Entry
from sparring.benchmarks.viewer.page import Page, page_path
from sparring.core.public import public, public_type
from sparring.games.arrays import PLY, RESIGN
from sparring.games.game import Game
from sparring.games.records.record import GameRecord, Reply, Verdict
from sparring.games.records.text_lines import FORFEIT
from sparring.games.rendering import BLUE, GREY

MOST_MISTAKES, _MISTAKES_SHOWN, _REPLY_SHOWN = 20_000, 3, 150
_ALWAYS = 0.995  # A mistake that is at least this likely is reported without its chance.


@public_type
@dataclass(frozen=True)
class Mistake:
    """A move that gave something away, or was illegal. Scores are final margins for the mover.

    Attributes:
        position: The position before the move, as one line that `sparring.solve` reads.
        board: The position as a terminal shows it.
        mover: The name of the side to move.
        action: The action played, or -2 for a resignation or an unread reply. Of several
            mistakes that an agent may make in the position, it is the worst.
        move: The action's name.
        illegal: Whether the action was illegal.
        chance: The chance that the agent errs here. It is below 1 if its choice is random.
        best_actions: Every action that keeps the position's value.
        best_moves: Their names.
        best_score: The margin after a best move.
        score: The margin after the move played. An illegal move scores as the worst loss.
        cost: `best_score - score`.
        reply: If the agent is a language model, what it said; else None.
        reasoning: Its thinking, if that came apart from the reply.
        refusal: Why the model or its server declined to answer, if either did.

    Examples:
        >>> mistake = sparring.grade("race-to-21", lambda observation, mask: 0).mistakes[0]
        >>> mistake.position, mistake.move, mistake.best_moves
        ('1', '1', ('2',))
    """

    position: str
    board: str
    mover: str
    action: int
    move: str
    illegal: bool
    chance: float
    best_actions: tuple[int, ...]
    best_moves: tuple[str, ...]
    best_score: int
    score: int
    cost: int
    reply: str | None = None
    reasoning: str = ""
    refusal: str = ""

    def _blocks(self, game: str, unit: str | None) -> list[Block]:
        played, best = outcome(self.score, unit), outcome(self.best_score, unit)
        played = "illegal" if self.illegal else played
        # Where choices are listed by position, a position does not belong to either side.
        who = "Played" if spec_of(game).tabulates_choices else f"{self.mover} played"
        gave_up = "Resigned." if self.reply is None else "Its reply was unread."
        verdict = gave_up if self.action == RESIGN else f"{who} {self.move}: {played}."
        verdict += f" Best: {', '.join(self.best_moves)}: {best}."
        if unit:
            verdict += f" Cost: {self.cost} {unit}."
        if self.chance < _ALWAYS:
            verdict += f" It errs here {percent(self.chance)}% of the time."
        if self.reply is None:
            return [Board(self.board), verdict]
        said = " ".join((self.refusal or self.reply).split())
        end = said if len(said) <= _REPLY_SHOWN else f"...{said[-_REPLY_SHOWN:]}"
        label = "It was refused" if self.refusal else "It said"
        return [Board(self.board), f"{label}: {end}" if end else "It said nothing.", verdict]

    def _entry(self, game: Game, agent: str, number: int) -> Entry:
        """Make the viewer's entry for this mistake, which is a game of one move."""
        seat = int(game.notation.set_up(self.position)[PLY]) % 2
        verdict: Verdict = "illegal" if self.illegal else "legal"
        said = Reply(
            text=self.reply or "",
            verdict="unread" if self.action == RESIGN else verdict,
            reasoning=self.reasoning,
            refusal=self.refusal,
        )
        record = GameRecord(
            actions=(self.action,),
            start=self.position,
            forfeit=self.illegal,
            players=("opponent", agent) if seat else (agent, "opponent"),
            number=number,
            replies=() if self.reply is None else (said,),
        )
        remark = f"The agent errs here {percent(self.chance)}% of the time."
        analysis = Analysis(
            best_actions=[self.best_actions],
            best=np.array([self.best_score], float),
            losses=np.array([self.cost], float),
            exact=np.array([True]),
            remark=remark if self.chance < _ALWAYS else "",
        )
        best, played = (outcome(score, game.spec.unit) for score in (self.best_score, self.score))
        where = f"At {self.position}: " * game.spec.tabulates_choices
        summary = (
            f"{where}{self.move}, not {' or '.join(self.best_moves)}",
            f"{best} → {'forfeit' if self.illegal else played}",
        )
        return Entry(game.notation.record_of(record), analysis, summary)


@public_type
@dataclass(frozen=True)
class Exploit:
    """The worst result that an opponent who knows the agent can force on it, in one seat.

    Attributes:
        seat: The agent's seat: "first" or "second".
        forced: The agent's final margin against that opponent.
        perfect: The final margin that perfect play gets in this seat.
        refutation: The transcript of a game that holds the agent to `forced`.
        forfeit: Whether that game ends with the agent's illegal move. If it resigns, or its reply
            is unread, `refutation` ends with the word "forfeit".
        proven: False if the search was cut off, so that a worse result may be possible.

    Examples:
        >>> exploit = sparring.grade("race-to-21", lambda observation, mask: 0).exploits[1]
        >>> exploit.seat, exploit.forced, exploit.perfect
        ('second', -1, 1)
    """

    seat: str
    forced: int
    perfect: int
    refutation: str
    forfeit: bool
    proven: bool


@public_type
@dataclass(frozen=True)
class Accuracy:
    """How near an agent came to perfect play, on some positions.

    Attributes:
        positions: How many positions were graded.
        decisive: In how many some legal moves keep the win or draw, and others give it up.
        kept: In how many of those the agent kept it. A random choice adds its chance of doing so.
        optimal_rate: `kept / decisive`, or NaN if no position was decisive.
        random_rate: The optimal rate of a random mover on the same positions.
        discs_lost: The mean margin given away, in the game's own unit, over the positions that
            offered a choice. It is None in a game that is only won, drawn or lost.
        random_discs_lost: The same for a random mover.

    Examples:
        >>> accuracy = sparring.grade("reversegam", "random", games=4, empties=6).by_empties[6]
        >>> accuracy.positions, accuracy.discs_lost == accuracy.random_discs_lost
        (4, True)
    """

    positions: int
    decisive: int
    kept: float
    optimal_rate: float
    random_rate: float
    discs_lost: float | None
    random_discs_lost: float | None

    def _margins_lost(self) -> list[str]:
        """Format the agent's and a random mover's mean loss, if the game counts a margin."""
        means = self.discs_lost, self.random_discs_lost
        return ["-" if math.isnan(mean) else f"{mean:.2f}" for mean in means if mean is not None]


@public
@dataclass(frozen=True, repr=False)
class Grade(Result, Accuracy):
    """What `sparring.grade` returns: an agent against perfect play. It prints as a report.

    It also has the fields of `Accuracy`, such as `optimal_rate`, over all the positions graded.

    Attributes:
        game: The game's name, with its options.
        agent: The agent's name.
        source: Which positions were graded, in words.
        interval: The 95% interval of `optimal_rate`, as `(low, high)`. It is None if every
            position was graded, or if none was decisive.
        illegal: In how many of the positions the agent played an illegal move, resigned, or gave
            a reply that was unread.
        early_illegal: How many illegal moves it made in its own games before the graded part.
        by_empties: An `Accuracy` for each count of moves left, in a game that counts them.
        choices: In Race, the chance that the agent plays each move at each sum; else empty.
        mistakes: Each `Mistake` that gave up a win or a draw, or was illegal, costliest first.
            A position appears once, and at most 20,000 are kept.
        exploits: An `Exploit` for each seat. It is empty if the game is too large to solve whole,
            if the positions came from a file, or if the policy `varies`.
        assumed_deterministic: Whether `exploits` assumes that the policy always answers alike,
            as it did whenever it was asked again. A language model is not asked again.
        varies: Whether the policy gave different moves in one position.
        skipped: What a file of positions held that was passed over, in words.
        settings: The arguments that repeat the grade.
        partial: Whether it was stopped before it had finished.
        scores: Each legal move's value, in the positions of `choices`.
        unit: What a margin counts. It is None in a game that is only won, drawn or lost.
        replies: If the agent is a language model, its `ReplyCounts`; else None.
        naive_rule: For a language model, a way to answer that needs no thought, in words.
        naive_rate: That rule's optimal rate on the same positions; None for other agents.
        naive_discs_lost: That rule's `discs_lost`; None for other agents.
        training_run: As in a `MatchResult`.

    Examples:
        >>> grade = sparring.grade("race-to-21", "random")
        >>> grade.decisive, grade.optimal_rate, grade.choices["0"]
        (13, 0.5, {'1': 0.5, '2': 0.5})
    """

    game: str
    agent: str
    source: str
    interval: Interval | None
    illegal: int
    early_illegal: int
    by_empties: dict[int, Accuracy]
    choices: dict[str, dict[str, float]]
    mistakes: tuple[Mistake, ...]
    exploits: tuple[Exploit, ...]
    assumed_deterministic: bool
    varies: bool
    skipped: tuple[str, ...]
    settings: dict[str, Any]
    partial: bool
    scores: dict[str, dict[str, int]]
    unit: str | None
    replies: ReplyCounts | None = None
    # These describe the positions, and not what the agent did in them.
    naive_rule: str | None = field(default=None, compare=False)
    naive_rate: float | None = field(default=None, compare=False)
    naive_discs_lost: float | None = field(default=None, compare=False)
    training_run: str | None = None

    def _more_tables(self) -> dict[str, list[Row]]:
        return {
            "by_empties": [{"empties": n} | as_row(level) for n, level in self.by_empties.items()],
            "choices": [
                {"position": position, "move": move, "chance": chance}
                for position, chances in self.choices.items()
                for move, chance in chances.items()
            ],
        }

    def _reloaded(self) -> dict[str, Any]:
        def undefined(level: Accuracy) -> dict[str, Any]:
            """Restore the NaNs that JSON wrote as null, in a game with margins."""
            names = ("discs_lost", "random_discs_lost") if self.unit else ()
            return {name: math.nan for name in names if getattr(level, name) is None}

        levels = sorted(self.by_empties.items(), reverse=True)
        return undefined(self) | {"by_empties": {n: replace(x, **undefined(x)) for n, x in levels}}

    def _blocks(self, with_mistakes: bool = True) -> list[Block]:
        return [
            *summary_blocks(self),
            *self._moves_left_blocks(),
            *(self._mistake_blocks() if with_mistakes else []),
            *self._exploit_blocks(),
            *["PARTIAL: stopped early; only the finished part is graded."] * self.partial,
        ]

    def _moves_left_blocks(self) -> list[Block]:
        words = spec_of(self.game)
        columns = [words.moves_left_column, "decisive", "optimal %", "random %"]
        columns += [f"{self.unit} lost", "random"] if self.unit else []
        rows = []
        for moves_left, level in self.by_empties.items():
            rates = percent(level.optimal_rate), percent(level.random_rate)
            rows.append([str(moves_left), f"{level.decisive:,}", *rates, *level._margins_lost()])
        return [Heading(f"By {words.moves_left_name}"), Table(columns, rows, ())] if rows else []

    def _mistake_blocks(self) -> list[Block]:
        worst, count = self.mistakes[:_MISTAKES_SHOWN], len(self.mistakes)
        or_more = " or more" if count == MOST_MISTAKES else ""
        blocks: list[Block] = [Heading(f"The worst {len(worst)} of {count:,}{or_more} mistakes")]
        for mistake in worst:
            blocks += [*mistake._blocks(self.game, self.unit), ""]
        return blocks[:-1]

    def _exploit_blocks(self) -> list[Block]:
        heading = Heading("Exploitability: what a best-responding opponent forces")
        if self.varies:
            return [
                heading,
                "Not shown: the policy gave different moves in the same position, so no one line "
                "of play can prove anything about it. The figures above are from sampled moves.",
            ]
        if not self.exploits:
            return []
        rows, notes = [], []
        for exploit in self.exploits:
            forced = outcome(exploit.forced, self.unit) + ("" if exploit.proven else " or worse")
            rows.append([f"as {exploit.seat}", forced, outcome(exploit.perfect, self.unit)])
            if exploit.forced < exploit.perfect or exploit.forfeit:
                is_illegal = exploit.forfeit and not exploit.refutation.endswith(FORFEIT)
                ending = " (its last move is illegal)" if is_illegal else ""
                moves = listing(exploit.refutation.split())
                notes.append(f"As {exploit.seat}, it is held to that by: {moves}{ending}")
        if not all(exploit.proven for exploit in self.exploits):
            notes.append("The search was cut off at its limit, so this is no proof.")
        elif not notes and not self.replies:  # One sample in each position proves no such thing.
            notes.append("Unexploitable: no opponent gets more from it than from perfect play.")
        if self.replies:
            notes.append("It was asked once in each position, and is assumed to answer so again.")
        elif self.assumed_deterministic:
            notes.append(
                "Assumed deterministic: it gave the same move whenever a position was probed."
            )
        return [heading, Table(["", "forced", "perfect play"], rows), *notes]

    def plot(self) -> Any:
        """Draw the agent's `choices`, or else its errors beside a random mover's.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        with new_plot(10, 3.6) as figure:
            title = f"{shortened(self.agent)} against perfect play on {self.game}"
            figure.suptitle(title + " (partial)" * self.partial)
            if self.scores and (game := registered_game(self.game)):
                game.renderer.plot_choices(figure.subplots(), self.choices, self.scores)
            elif self.by_empties:
                self._draw_by_moves_left(figure)
            else:
                axes, rates = figure.subplots(), [self.optimal_rate, self.random_rate]
                axes.barh(["this agent", "a random mover"], rates, color=[BLUE, GREY])
                axes.set(xlabel="Decisive positions in which the result is kept", xlim=(0, 1))
                axes.xaxis.set_major_formatter("{x:.0%}")
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page that shows the worst 2,000 mistakes on the board, as `--html` does.

        Args:
            path: The file, whose name ends in .html.

        Raises:
            SparringError: If the game is one of your own, and is not registered.

        Examples:
            >>> sparring.grade("race-to-21", "random").save("mistakes.html")
        """
        target = page_path(path)
        self._page().save(target)

    def _page(self) -> Page:
        game, mistakes = game_to_draw(self.game), enumerate(self.mistakes, 1)
        return Page(
            game=game,
            title=f"{self.game}: the mistakes of {self.agent}",
            entries=(mistake._entry(game, self.agent, number) for number, mistake in mistakes),
            total=len(self.mistakes),
            subject="mistake",
            report=as_html(self._blocks(with_mistakes=False)),
        )

    def _draw_by_moves_left(self, figure: Any) -> None:
        moves_left, levels = list(self.by_empties), self.by_empties.values()
        errors = [(100 * (1 - x.optimal_rate), 100 * (1 - x.random_rate)) for x in levels]
        panels: dict[str, Any] = {"Mistakes in decisive positions %": errors}
        if self.unit:
            lost = [(x.discs_lost, x.random_discs_lost) for x in levels]
            panels[f"{self.unit.capitalize()} lost per move"] = lost
        xlabel = spec_of(self.game).moves_left_name.capitalize()
        row = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, (label, points) in zip(row, panels.items(), strict=True):
            own, chance = zip(*points, strict=True)
            axes.plot(moves_left, own, "o-", color=BLUE, label="this agent", clip_on=False)
            axes.plot(moves_left, chance, "s--", color=GREY, label="a random mover")
            axes.set(xlabel=xlabel, ylabel=label, ylim=(0, None))
            axes.locator_params("x", integer=True)
            axes.invert_xaxis()
        row[0].legend(frameon=False)


def summary_blocks(grade: Grade) -> list[Block]:
    """The first part of a grade's report, which can stand alone."""
    columns = ["", "this agent", "a random mover"]
    own_rate = percent(grade.optimal_rate, grade.interval)
    rates = ["optimal rate %", own_rate, percent(grade.random_rate)]
    losses = [f"{grade.unit} lost per move", *grade._margins_lost()]
    if grade.naive_rate is not None:
        columns.append("no thought")
        rates.append(percent(grade.naive_rate))
        losses += [f"{grade.naive_discs_lost:.2f}"] if grade.unit else []
    kept = f"{grade.kept:,.1f}".removesuffix(".0")
    blocks: list[Block] = [
        Heading(f"{grade.game}: {grade.agent} against perfect play"),
        f"Graded {grade.positions:,} positions: {grade.source}.",
        f"It kept the result in {kept} of {grade.decisive:,} decisive positions."
        if grade.decisive
        else "No position was decisive, so there is no optimal rate.",
        Table(columns, [rates, losses] if grade.unit else [rates]),
        *[f"No thought: {grade.naive_rule}."] * (grade.naive_rate is not None),
        *skipped_notes(grade.skipped),
        *reply_blocks([(grade.agent, grade.replies)]),
    ]
    too = " or resignations" * any(each.action == RESIGN for each in grade.mistakes)
    too = " or unread replies" if grade.replies else too
    if grade.illegal:
        blocks.append(
            f"Illegal moves{too}: {grade.illegal:,}. Each is a mistake, and the worst loss."
        )
    if grade.early_illegal:
        blocks.append(
            f"It also made {grade.early_illegal:,} illegal moves{too} earlier in its games, each "
            "of which would forfeit; random moves took their place."
        )
    return blocks
