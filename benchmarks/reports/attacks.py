"""The result of `exploit`: its fields, its report, its plot and its page."""

import os
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports.charts import new_plot, shortened
from sparring.benchmarks.reports.display import Block, Heading, Table, as_html, outcome, percent
from sparring.benchmarks.reports.result import Result, game_to_draw
from sparring.envs.drawing import BLUE, GREY
from sparring.envs.game import Game
from sparring.envs.records.collection import GameCollection, collect
from sparring.envs.records.record import GameRecord
from sparring.envs.viewer.analysis import Analysis
from sparring.envs.viewer.entries import Entry
from sparring.envs.viewer.page import Page, page_path

SEATS = ("first", "second")


def record_of_attack(
    game: Game, agent: str, seat: int, actions: tuple[int, ...], forfeit: bool
) -> GameRecord:
    """The game of an attacker in that seat."""
    players = (agent, "attacker") if seat else ("attacker", agent)
    record = GameRecord(actions=actions, forfeit=forfeit, players=players, number=seat + 1)
    return game.notation.record_of(record)


@dataclass(frozen=True)
class FreshGames:
    """How an attack did when it was played against the agent anew.

    The attacker follows its game for as long as the agent does, and then plays on by itself.

    Attributes:
        games: How many games were played.
        repeats: How many of them were the attack's own game, move for move.
        score: The attacker's share of the points.
        score_interval: The 95% interval of that score.
        margin: The attacker's mean margin.

    Examples:
        >>> fresh = sparring.exploit("race-to-21", "optimal-stall").attacks[1].fresh
        >>> fresh.games, fresh.repeats, fresh.score
        (1, 1, 1.0)
    """

    games: int
    repeats: int
    score: float
    score_interval: Interval
    margin: float


@dataclass(frozen=True)
class Attack:
    """The best game that was found against an agent, from one seat.

    Attributes:
        seat: The attacker's seat: "first" or "second".
        margin: The attacker's final margin. A forfeit counts as the greatest that there is.
        exact: Whether no game can beat the agent by more.
        actions: The game's actions.
        transcript: The same, as a line of text.
        forfeit: Whether it ends with the agent's illegal move, resignation or unread reply.
        fatal_move: The number of the agent's move that lost it, from 1 and counting passes. It is
            None if the agent did not lose, or lost without a mistake.
        needs_luck: Whether the agent draws at random, and so may leave this game. Judge the attack
            by `fresh` then, and not by `margin`.
        fresh: Its `FreshGames`; None if the budget had no room for one.

    Examples:
        >>> attack = sparring.exploit("race-to-21", lambda observation, mask: 0).attacks[0]
        >>> attack.seat, attack.margin, attack.exact, attack.needs_luck
        ('first', 1, True, False)
    """

    seat: str
    margin: int
    exact: bool
    actions: tuple[int, ...]
    transcript: str
    forfeit: bool
    fatal_move: int | None
    needs_luck: bool
    fresh: FreshGames | None

    def _fresh_note(self, unit: str | None) -> str:
        if not (fresh := self.fresh):
            return "The budget had no room to play it again."
        if not self.needs_luck:
            times = f" all {fresh.games:,} times" * (fresh.games > 1)
            return f"Played again, it went the same way{times}."
        margin = f", with a mean margin of {fresh.margin:+.1f}" if unit else ""
        score = percent(fresh.score, fresh.score_interval).replace(" ", "% ")
        return (
            f"That takes luck: it came again in {fresh.repeats:,} of {fresh.games:,} fresh games. "
            f"In those the attack scored {score}{margin}."
        )


@dataclass(frozen=True, repr=False)
class ExploitResult(Result):
    """What `sparring.exploit` returns: the games that beat an agent by most. It prints a report.

    Attributes:
        game: The game's name, with its options.
        agent: The agent's name.
        attacks: An `Attack` as the first player, and one as the second.
        unit: What a margin counts, such as "discs"; None if a game is only won, drawn or lost.
        seconds: How long the attacks took.
        calls: How many calls were made to a language model; None for any other agent.
        settings: The arguments of the run.
        partial: Whether it was stopped before the second attack.

    Examples:
        >>> found = sparring.exploit("reversegam-4x4", "optimal")
        >>> found.margins, found.exact
        ((-10, 10), True)
    """

    game: str
    agent: str
    attacks: tuple[Attack, ...]
    unit: str | None
    seconds: float
    calls: int | None
    settings: dict[str, Any]
    partial: bool

    _MAIN_TABLE = "attacks"

    @property
    def margins(self) -> tuple[int, ...]:
        """The attacker's margin as the first player, and as the second."""
        return tuple(attack.margin for attack in self.attacks)

    @property
    def exact(self) -> bool:
        """Whether no game can beat the agent by more, from either seat."""
        return not self.partial and all(attack.exact for attack in self.attacks)

    @property
    def games(self) -> GameCollection:
        """The attacker's best game as the first player, and as the second."""
        game, seated = game_to_draw(self.game), enumerate(self.attacks)
        records = [
            record_of_attack(game, self.agent, n, it.actions, it.forfeit) for n, it in seated
        ]
        return collect(game, records)

    @property
    def openings(self) -> list[tuple[int, ...]]:
        """The actions that lead up to each fatal move, to give as `openings` and train on."""
        return [it.actions[: it.fatal_move - 1] for it in self.attacks if it.fatal_move]

    def _blocks(self) -> list[Block]:
        rows, notes = [], list[Block]()
        for it in self.attacks:
            fatal = f"move {it.fatal_move}" if it.fatal_move else "-"
            best = outcome(it.margin, self.unit) + (", with luck" if it.needs_luck else "")
            score = percent(it.fresh.score) if it.fresh else "-"
            rows.append([f"as {it.seat}", best, "yes" if it.exact else "no", fatal, score])
            notes += ["", f"As {it.seat}: {it.transcript}", it._fresh_note(self.unit)]
        calls = "" if self.calls is None else f" and {self.calls:,} calls"
        ending = "No game beats it by more." if self.exact else "A longer search may find more."
        return [
            Heading(f"{self.game}: how to beat {self.agent}"),
            Table(["attacker", "best game", "exact", "fatal", "fresh games: score %"], rows),
            *notes,
            "",
            "PARTIAL: stopped early." if self.partial else ending,
            f"The search took {self.seconds:,.1f} s{calls}.",
        ]

    def plot(self) -> Any:
        """Draw the attacker's margin from each seat, in its best game and in fresh ones.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        places = np.arange(len(self.attacks))
        fresh = [it.fresh.margin if it.fresh else np.nan for it in self.attacks]
        with new_plot(6, 4.5) as figure:
            axes = figure.subplots()
            axes.bar_label(axes.bar(places - 0.2, self.margins, 0.4, color=GREY, label="best game"))
            bars = axes.bar(places + 0.2, fresh, 0.4, color=BLUE, label="mean of fresh games")
            axes.bar_label(bars, fmt="{:.3g}")
            axes.axhline(0, color="black", linewidth=0.8)
            axes.set_xticks(places, [f"as {it.seat}" for it in self.attacks])
            unit = f", in {self.unit}" if self.unit else ""
            title = f"{self.game}: against {shortened(self.agent)}"
            axes.set(title=title, ylabel=f"The attacker's margin{unit}", ymargin=0.1)
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page that steps through the games, with each fatal move marked.

        Args:
            path: The file, whose name ends in .html.

        Raises:
            SparringError: If the game is one of your own, and is not registered.

        Examples:
            >>> sparring.exploit("reversegam-4x4", "corner-best").save("attack.html")
        """
        target = page_path(path)
        self._page().save(target)

    def _page(self) -> Page:
        game = game_to_draw(self.game)

        def entry(attack: Attack, record: GameRecord) -> Entry:
            if review := vars(attack).get("_review"):
                return cast(Entry, review._entry(game))
            unjudged = np.full(len(record.played_actions), np.nan)
            analysis = Analysis(
                best_actions=[],
                best=unjudged,
                losses=unjudged,
                exact=np.zeros(len(unjudged), np.bool_),
                turning_ply=attack.fatal_move and attack.fatal_move - 1,
            )
            return Entry(record, analysis)

        return Page(
            game=game,
            title=f"{self.game}: how to beat {self.agent}",
            entries=map(entry, self.attacks, self.games),
            total=len(self.attacks),
            report=as_html(self._blocks()),
        )
