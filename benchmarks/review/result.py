"""The result of a review: its fields, its tables and its plots.

Every margin that it shows is the first player's, and a `~` marks an estimate.
"""

import contextlib
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparring.benchmarks.grade.result import Mistake
from sparring.benchmarks.report.charts import STYLES, new_plot, shortened
from sparring.benchmarks.report.display import Block, Board, Heading, Table, as_html, skipped_notes
from sparring.benchmarks.report.plain_data import Row
from sparring.benchmarks.report.result import Result, game_to_draw, registered_game, spec_of
from sparring.benchmarks.viewer.analysis import Analysis, leads_along
from sparring.benchmarks.viewer.entries import Entry
from sparring.benchmarks.viewer.page import MOST_GAMES, Page, page_path
from sparring.core.errors import PositionError
from sparring.core.public import public, public_type
from sparring.games.arrays import RESIGN, players
from sparring.games.game import Game
from sparring.games.records.record import GameRecord
from sparring.games.rendering import BLUE, GREY, ORANGE

PHASES = ("opening", "midgame", "endgame")
_PLAYERS_SHOWN, _GAMES_SHOWN, _BOARDS_SHOWN, _MOVES_SHOWN = 30, 50, 3, 5
_PLIES_IN_BIN = 4
_OLDER_ESTIMATES = (
    "An older release estimated these losses apart from the values, so the two disagree: "
    "review the games again."
)


@public_type
@dataclass(frozen=True)
class Losses:
    """How much some of a player's moves gave away.

    Attributes:
        moves: How many moves count: those that were judged, and offered a choice or were illegal.
        discs_lost: The mean margin given away, in the game's own unit; NaN if no move counts.
        exact: Whether all of the moves were solved, and none estimated.

    Examples:
        >>> losses = sparring.review("reversegam-4x4", ["a2a1b1"]).players[0].phases["opening"]
        >>> losses.moves, losses.discs_lost, losses.exact
        (2, 0.0, True)
    """

    moves: int
    discs_lost: float
    exact: bool

    def _cell(self) -> str:
        return f"{'' if self.exact else '~'}{self.discs_lost:.2f}" if self.moves else "-"


@public_type
@dataclass(frozen=True)
class PlayerReview(Losses):
    """One player's part in a review. It also has the fields of `Losses`, over all its moves.

    Attributes:
        player: The player's name, or its side's name if the record gives none.
        games: How many of the games it played in.
        phases: Its `Losses` in the "opening", the "midgame" and the "endgame". A game that does
            not count its moves left has the one phase "game".

    Examples:
        >>> games = sparring.play_games("race-to-21", "optimal", "random", games=4)
        >>> best = sparring.review("race-to-21", games).players[0]
        >>> best.player, best.games, best.discs_lost
        ('optimal', 4, 0.0)
    """

    player: str
    games: int
    phases: dict[str, Losses]

    def _reloaded(self) -> dict[str, Any]:
        in_order = (*PHASES, "game")
        return {"phases": {name: self.phases[name] for name in in_order if name in self.phases}}


@public_type
@dataclass(frozen=True)
class TurningPoint:
    """The mistake that lost a game.

    Sparring finds the last position in which the loser was not behind, and from there picks the
    loser's move that lowered its chance of winning most. If the loser was always behind, all its
    judged moves are candidates. In a game with no winner, both sides' are.

    Attributes:
        move_number: The move's number, from 1, counting passes.
        player: The name of the player who made it.
        exact: Whether the position was solved. If not, the mistake's scores are estimates.
        mistake: The `Mistake`, with the board and the better moves. Its scores are for its `mover`.

    Examples:
        >>> point = sparring.review("race-to-21", [[0, 0]]).games[0].turning_point
        >>> point.move_number, point.mistake.move, point.mistake.best_moves
        (2, '1', ('2',))
    """

    move_number: int
    player: str
    exact: bool
    mistake: Mistake


@public_type
@dataclass(frozen=True)
class GameReview:
    """One game of a review. The fields from `moves` to `exact` have an entry for each move.

    Attributes:
        number: The game's number in its match or file.
        players: The names of the first and the second player.
        winner: The winner's seat, 0 or 1. It is None for a draw, or if there is no result.
        finished: Whether the game was played to its end.
        discs: In Reversegam, each player's discs at the end; else None.
        moves: The name of each move, passes included.
        movers: The seat that made it.
        best_moves: The name of a best move in its place; "" if it was not judged.
        values: The first player's margin before it, with best play; NaN if it was not judged.
            Estimates are whole numbers too, and draw on all the review's games.
        losses: The margin that it gave away, which is how far the next value is from its own; NaN
            if it was not judged.
        exact: Whether it was solved.
        turning_point: The game's `TurningPoint`, or None if no mistake decided it.
        dealt: How many of the first moves were an opening that neither player chose. They are not
            judged.
        start: The set-up position in which it began; None for the game's usual start.
        forfeit: Whether it ended with an illegal move, or with a resignation, which is no move.

    Examples:
        >>> game = sparring.review("race-to-21", [[0, 0]]).games[0]
        >>> game.moves, game.values, game.losses
        (('1', '1'), (-1.0, -1.0), (0.0, 2.0))
    """

    number: int
    players: tuple[str, str]
    winner: int | None
    finished: bool
    discs: tuple[int, int] | None
    moves: tuple[str, ...]
    movers: tuple[int, ...]
    best_moves: tuple[str, ...]
    values: tuple[float, ...]
    losses: tuple[float, ...]
    exact: tuple[bool, ...]
    turning_point: TurningPoint | None
    dealt: int = 0
    start: str | None = None
    forfeit: bool = False

    _PAIR_COLUMNS = ("{}_first", "{}_second")

    def _keep_for_page(self, record: GameRecord, legal_values: Any, phases: Any) -> None:
        """Keep what only the page needs. As fields, it would multiply the size of the JSON."""
        vars(self)["_kept"] = record, legal_values.astype(np.float32), phases.astype(np.int8)

    def _entry(self, game: Game) -> Entry | None:
        record, legal_values, phases = vars(self).get("_kept") or (self._record(game), None, None)
        if record is None:
            return None
        analysis = Analysis(
            best_actions=[game.notation.read_actions(name.split()) for name in self.best_moves],
            best=np.array(self.values) * (1 - 2 * np.array(self.movers)),
            losses=np.array(self.losses),
            exact=np.array(self.exact, np.bool_),
            legal_values=legal_values,
            phases=phases,
            turning_ply=self.turning_point.move_number - 1 if self.turning_point else None,
        )
        return Entry(record, analysis)

    def _record(self, game: Game) -> GameRecord | None:
        """Rebuild the game's record from the fields, or return None if they do not suffice."""
        with contextlib.suppress(PositionError):
            actions = game.notation.read_actions(self.moves)
            record = game.notation.record_of(
                GameRecord(
                    actions=(*actions, *[RESIGN] * self._has_resigned(game, actions)),
                    start=self.start,
                    forfeit=self.forfeit,
                    players=self.players,
                    number=self.number,
                    dealt=self.dealt,
                )
            )
            if (record.finished, record.discs) == (self.finished, self.discs):
                awarded = {0: 1, 1: -1, None: 0}[self.winner]
                is_plain = record.winner == self.winner
                return record if is_plain else replace(record, winner=self.winner, awarded=awarded)
        return None

    def _has_resigned(self, game: Game, actions: list[int]) -> bool:
        """Whether the game was forfeited after the last of its moves, and not by that move."""
        if not self.forfeit or not actions:
            return self.forfeit
        earlier = GameRecord(actions=tuple(actions[:-1]), start=self.start, finished=False)
        step = game.rules.step(game.notation.parse(earlier)[None], np.array(actions[-1:]))
        return bool(not step.over[0] and players(step.positions)[0] != self.winner)

    def _move_rows(self) -> list[Row]:
        names = ("move", "mover", "best_move", "value", "loss", "exact")
        columns = self.moves, self.movers, self.best_moves, self.values, self.losses, self.exact
        return [
            {"number": self.number, "move_number": ply + 1, "player": self.players[cells[1]]}
            | dict(zip(names, cells, strict=True))
            | {"value_for": self.players[0]}
            for ply, cells in enumerate(zip(*columns, strict=True))
        ]

    def _turning_cells(self, unit: str | None) -> list[str]:
        """Format the first player's margin, or the winner, before and after the turning point."""
        assert self.turning_point
        ply, mistake = self.turning_point.move_number - 1, self.turning_point.mistake
        margins = [
            (1 - 2 * self.movers[ply]) * each for each in (mistake.best_score, mistake.score)
        ]
        if not unit:
            return [("second wins", "draw", "first wins")[sign + 1] for sign in np.sign(margins)]
        solved = self.exact[ply], any(self.exact[ply : ply + 2])
        return [f"{'' if e else '~'}{m:+}" for m, e in zip(margins, solved, strict=True)]

    def _costliest_blocks(self, unit: str | None) -> list[Block]:
        plies = [ply for ply, lost in enumerate(self.losses) if lost >= 1]
        rows = []
        for ply in sorted(sorted(plies, key=lambda ply: -self.losses[ply])[:_MOVES_SHOWN]):
            player = self.players[self.movers[ply]]
            lost = f"{'' if self.exact[ply] else '~'}{self.losses[ply]:.0f}"
            rows.append([str(ply + 1), player, self.moves[ply], self.best_moves[ply], lost])
        columns = ["move", "by", "played", "better", f"{unit} lost" if unit else "lost"]
        return [Heading("The costliest moves"), Table(columns, rows, (1, 2, 3))] if rows else []

    def _turning_point_row(self, unit: str | None) -> list[str]:
        winner = "draw" if self.finished else "unfinished"
        winner = winner if self.winner is None else self.players[self.winner]
        cells = ["-"] * 6
        if point := self.turning_point:
            mistake = point.mistake
            cells = [str(point.move_number), point.player, mistake.move, mistake.best_moves[0]]
            cells += self._turning_cells(unit)
        return [str(self.number), winner, *cells]

    def _draw_course(self, axes: Any, unit: str | None) -> None:
        first, second = map(shortened, self.players)
        leads = leads_along(np.array(self.values), (1 - 2 * np.array(self.movers)) * self.losses)
        axes.axhline(0, color=GREY, linewidth=1)
        axes.plot(leads, "o-", color=BLUE, markersize=3, label="after each move")
        if point := self.turning_point:
            label = f"turning point: {point.mistake.move}, not {point.mistake.best_moves[0]}"
            number = point.move_number
            axes.plot(number, leads[number], "v", color=ORANGE, markersize=10, label=label)
        ylabel = f"Lead of {first}, in {unit}" if unit else f"Lead of {first}"
        ylabel += "\n(the first player)" * (first == second)
        axes.set(title=f"{first} against {second}", ylabel=ylabel)
        axes.locator_params("y", integer=True)


@public
@dataclass(frozen=True, repr=False)
class Review(Result):
    """What `sparring.review` returns: a judgement of recorded games. It prints as a report.

    Attributes:
        game: The game's name, with its options.
        players: A `PlayerReview` for each player, the most accurate first.
        games: A `GameReview` for each game, in the order given.
        skipped: What was passed over, in words: dealt opening moves, and parts of a file.
        settings: The `depth` and `empties` that were used, and the `network` if one was given.
        partial: Whether it was stopped before the last game.
        unit: What a margin counts. It is None in a game that is only won, drawn or lost.
        values_for: Whose margins the games' `values` are. It is always "first player".

    Examples:
        >>> games = sparring.play_games("race-to-21", "optimal", "random", games=4)
        >>> review = sparring.review("race-to-21", games)
        >>> [each.player for each in review.players], len(review.games)
        (['optimal', 'random'], 4)
    """

    game: str
    players: tuple[PlayerReview, ...]
    games: tuple[GameReview, ...]
    skipped: tuple[str, ...]
    settings: dict[str, Any]
    partial: bool
    unit: str | None
    values_for: str = "first player"

    _MAIN_TABLE = "players"

    def _more_tables(self) -> dict[str, list[Row]]:
        return {"moves": [row for game in self.games for row in game._move_rows()]}

    @property
    def _title(self) -> str:
        return f"{self.game}: review of {len(self.games):,} game{'s' * (len(self.games) != 1)}"

    def _blocks(self, with_games: bool = True) -> list[Block]:
        game_blocks = self._one_game_blocks if len(self.games) == 1 else self._many_games_blocks
        return [
            Heading(self._title),
            *self._player_blocks(),
            *skipped_notes(self.skipped),
            *(game_blocks() + self._stale_notes() if with_games else []),
            *["PARTIAL: stopped early; only the finished games are reviewed."] * self.partial,
        ]

    def _stale_notes(self) -> list[str]:
        """Warn of stored estimates with fractions, whose losses disagree with their values."""
        return [_OLDER_ESTIMATES] * any(v % 1 > 0 for game in self.games for v in game.values)

    def _player_blocks(self) -> list[Block]:
        busiest = sorted(self.players, key=lambda each: -each.games)[:_PLAYERS_SHOWN]
        shown = [each for each in self.players if each in busiest]
        phases = [name for name in shown[0].phases if name != "game"] if shown else []
        rows = [
            [p.player, f"{p.games:,}", *(p.phases[name]._cell() for name in phases), p._cell()]
            for p in shown
        ]
        scale = "" if self.unit else " (a win given up for a loss is 2)"
        blocks: list[Block] = [
            f"{self._loss_name} for each move that offered a choice{scale}:",
            Table(["player", "games", *phases, "all"], rows),
        ]
        if len(self.players) > len(shown):
            blocks.append(f"These are the {len(shown)} of {len(self.players):,} with most games.")
        words, solved, depth = spec_of(self.game), self.settings["empties"], self.settings["depth"]
        if not all(each.exact for each in self.players):
            by = f" by {self.settings['network']}" if "network" in self.settings else ""
            blocks.append(
                f"~ is an estimate{by} at depth {depth}. {words.solved_note.format(solved)}"
            )
        elif not all(all(game.exact[game.dealt :]) for game in self.games):
            blocks.append(words.judged_note.format(solved))
        return blocks

    def _one_game_blocks(self) -> list[Block]:
        (game,) = self.games
        costliest = game._costliest_blocks(self.unit)
        if game.turning_point:
            return [*costliest, *self._board_blocks("The turning point", game)]
        if costliest:
            return [*costliest, "There was no turning point."]
        return ["No move that was judged gave anything away."]

    def _many_games_blocks(self) -> list[Block]:
        columns = ["game", "winner", "move", "by", "played", "better", "before", "after"]
        rows = [game._turning_point_row(self.unit) for game in self.games[:_GAMES_SHOWN]]
        shown = f"the margin of {self._first_side}" if self.unit else "which player wins"
        blocks: list[Block] = [
            Heading("Turning points"),
            f"Before and after the move: {shown}, with best play.",
            Table(columns, rows, (1, 3, 4, 5)),
        ]
        if more := len(self.games) - len(rows):
            blocks.append(f"{more:,} more games are in the result and its JSON.")
        costs = [(it, it.turning_point.mistake.cost) for it in self.games if it.turning_point]
        for game, _ in sorted(costs, key=lambda each: -each[1])[:_BOARDS_SHOWN]:
            blocks += self._board_blocks(f"Game {game.number}", game)
        return blocks

    def _board_blocks(self, title: str, game: GameReview) -> list[Block]:
        assert game.turning_point
        point, mistake = game.turning_point, game.turning_point.mistake
        heading = Heading(f"{title}: move {point.move_number}, by {point.player}")
        if not self.unit:
            return [heading, *mistake._blocks(self.game, None)]
        before, after = game._turning_cells(self.unit)
        verdict = (
            f"{mistake.mover} played {mistake.move}{', which is illegal' * mistake.illegal}. "
            f"Best: {', '.join(mistake.best_moves)}. The margin of {self._first_side} goes from "
            f"{before} to {after}. {self._loss_name}: {'~' * (not point.exact)}{mistake.cost}."
        )
        return [heading, Board(mistake.board), verdict]

    @property
    def _first_side(self) -> str:
        """Name the first player, adding its side's name if the game gives it one."""
        game = registered_game(self.game)
        name = game.notation.sides[0] if game else self.values_for
        return "the first player" + f" ({name})" * (name != self.values_for)

    @property
    def _loss_name(self) -> str:
        return f"{self.unit.capitalize()} lost" if self.unit else "Loss"

    def plot(self) -> Any:
        """Draw the lead after each move of one game, or the losses by move number over many.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        with new_plot(8, 4.5) as figure:
            axes = figure.subplots()
            if len(self.games) == 1:
                self.games[0]._draw_course(axes, self.unit)
            else:
                self._draw_losses(axes)
            if self.games:
                self._shade_unsolved(axes)
            axes.set(xlabel="Move", xlim=(0, None))
            axes.locator_params("x", integer=True)
            axes.grid(alpha=0.3)
            if axes.get_legend_handles_labels()[0]:
                figure.legend(loc="outside lower center", ncols=4, frameon=False)
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page that steps through the first 2,000 games and their mistakes.

        It is what `--html` writes. A review that was loaded from JSON shows the values of only
        the move played and the best one, and no replies.

        Args:
            path: The file, whose name ends in .html.

        Raises:
            SparringError: If the game is one of your own, and is not registered.

        Examples:
            >>> sparring.review("reversegam-4x4", ["a2a1b1"]).save("review.html")
        """
        target = page_path(path)
        self._page().save(target)

    def _page(self) -> Page:
        game, first, notes = game_to_draw(self.game), self.games[:MOST_GAMES], self._stale_notes()
        entries = [entry for each in first if (entry := each._entry(game))]
        if any("_kept" not in vars(each) for each in first):
            notes.append("A loaded review has the values of only the move played and the best one.")
        if left_out := len(first) - len(entries):
            notes.append(
                f"Games left out: {left_out:,}. An older release saved them without their set-up "
                "position or forfeit, so review them again."
            )
        return Page(
            game=game,
            title=self._title,
            entries=entries,
            total=len(self.games) - left_out,
            phases=list(self.players[0].phases) if self.players else [],
            notes=notes,
            report=as_html(self._blocks(with_games=False)),
        )

    def _shade_unsolved(self, axes: Any) -> None:
        """Shade the median game's dealt moves, and its other moves before the first solved one."""
        solved = [game for game in self.games if any(game.exact)] or self.games
        end = np.median([(*game.exact, True).index(True) for game in solved])
        style = {"color": GREY, "alpha": 0.12, "linewidth": 0}
        if dealt := np.median([game.dealt for game in self.games]):
            axes.axvspan(0, dealt + 0.5, label="dealt", **style | {"alpha": 0.35})
        if end > dealt:
            label = "not judged" if all(each.exact for each in self.players) else "estimated"
            axes.axvspan(dealt and dealt + 0.5, end + 0.5, label=label, **style)

    def _draw_losses(self, axes: Any) -> None:
        """Draw a line for each player, or one for all if they are too many to tell apart."""
        is_crowd = len(self.players) > len(STYLES)
        names = ["all players"] if is_crowd else [each.player for each in self.players]
        bins = {name: defaultdict[int, list[tuple[int, float]]](list) for name in names}
        for game in self.games:
            for ply, (mover, lost) in enumerate(zip(game.movers, game.losses, strict=True)):
                if not np.isnan(lost):
                    name = names[0] if is_crowd else game.players[mover]
                    bins[name][ply // _PLIES_IN_BIN].append((ply + 1, lost))
        for (name, own), (colour, marker) in zip(bins.items(), STYLES, strict=False):
            x, y = np.array([np.mean(own[n], axis=0) for n in sorted(own)]).reshape(-1, 2).T
            label = f" {shortened(name)}"  # The legend leaves out one that begins with "_".
            axes.plot(x, y, color=colour, marker=marker, markersize=4, label=label)
        title = f"{self.game}: {len(self.games):,} games"
        axes.set(title=title, ylabel=f"{self._loss_name} per move", ylim=(0, None))
