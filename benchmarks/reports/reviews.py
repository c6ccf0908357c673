"""The result of a review: its fields, its tables and its plots. A `~` marks an estimate."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.benchmarks.reports.display import Block, Heading, Table, new_plot, shortened
from sparring.benchmarks.reports.grades import Mistake, mistake_blocks
from sparring.benchmarks.reports.result import Result
from sparring.benchmarks.reports.solutions import skipped_notes
from sparring.envs.drawing import BLUE, GREY, ORANGE

_PLAYERS_SHOWN, _GAMES_SHOWN, _BOARDS_SHOWN, _MOVES_SHOWN = 30, 50, 3, 5


_STYLES = ((BLUE, "o"), (ORANGE, "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#000000", "v"))


_PLIES_IN_BIN = 4


@dataclass(frozen=True)
class Losses:
    moves: int  # That offered a choice, or were illegal.
    discs_lost: float  # The mean margin given away; NaN with no moves.
    exact: bool  # Whether all were solved, and none estimated.

    _JSON_KEYS = "moves discs_lost exact"


@dataclass(frozen=True)
class PlayerReview(Losses):
    player: str
    games: int
    phases: dict[str, Losses]

    _JSON_KEYS = "player games moves discs_lost exact phases"


@dataclass(frozen=True)
class TurningPoint:
    move_number: int  # From 1, counting passes.
    player: str
    exact: bool  # If not, the mistake's scores are rounded estimates.
    mistake: Mistake

    _JSON_KEYS = "move_number player exact mistake"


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

    _JSON_KEYS = """number players winner finished discs moves movers best_moves values losses
        exact turning_point"""


@dataclass(frozen=True, repr=False)
class Review(Result):
    game: str
    players: tuple[PlayerReview, ...]  # The most accurate first.
    games: tuple[GameReview, ...]
    skipped: tuple[str, ...]
    settings: dict[str, Any]
    partial: bool
    unit: str | None

    _JSON_KEYS = "game players games skipped settings partial"

    def _blocks(self) -> list[Block]:
        return review_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return plot_review(self)


def review_blocks(review: Review) -> list[Block]:
    count, unit = len(review.games), review.unit
    blocks: list[Block] = [Heading(f"{review.game}: review of {count:,} game{'s' * (count != 1)}")]
    blocks += [*_player_blocks(review), *skipped_notes(review.skipped)]
    turned = [(game.number, point) for game in review.games if (point := game.turning_point)]
    if count == 1:
        blocks += _costliest_blocks(review.games[0], unit)
    else:
        blocks += [Heading("Turning points"), _turning_table(review.games[:_GAMES_SHOWN], unit)]
        if count > _GAMES_SHOWN:
            blocks.append(f"{count - _GAMES_SHOWN:,} more games are in the result and its JSON.")
    for number, point in sorted(turned, key=lambda each: -each[1].mistake.cost)[:_BOARDS_SHOWN]:
        which = "The turning point" if count == 1 else f"Game {number}"
        blocks.append(Heading(f"{which}: move {point.move_number}, by {point.player}"))
        blocks += mistake_blocks(point.mistake, unit, exact=point.exact)
    if count == 1 and not turned:
        slipped = any(lost >= 1 for lost in review.games[0].losses)
        blocks.append(
            "There was no turning point."
            if slipped
            else "No move that was judged gave anything away."
        )
    if review.partial:
        blocks.append("PARTIAL: stopped early; only the finished games are reviewed.")
    return blocks


def _player_blocks(review: Review) -> list[Block]:
    most = sorted(review.players, key=lambda each: -each.games)[:_PLAYERS_SHOWN]
    shown = [each for each in review.players if each in most]
    phases = [name for name in shown[0].phases if name != "game"] if shown else []
    rows = [
        [each.player, f"{each.games:,}", *(_mean(each.phases[n]) for n in phases), _mean(each)]
        for each in shown
    ]
    what = f"{review.unit.capitalize()} lost" if review.unit else "Loss"
    scale = "" if review.unit else " (a win given up for a loss is 2)"
    blocks: list[Block] = [
        f"{what} for each move that offered a choice{scale}:",
        Table(["player", "games", *phases, "all"], rows),
    ]
    if len(review.players) > len(shown):
        blocks.append(f"These are the {len(shown)} of {len(review.players):,} with most games.")
    empties, depth = review.settings["empties"], review.settings["depth"]
    if not all(each.exact for each in review.players):
        blocks.append(f"~ is an estimate at depth {depth}. The last {empties} squares are solved.")
    elif not all(all(game.exact) for game in review.games):
        blocks.append(f"Only the last {empties} empty squares were judged.")
    return blocks


def _turning_table(games: tuple[GameReview, ...], unit: str | None) -> Table:
    rows = []
    for game in games:
        winner = "draw" if game.finished else "unfinished"
        winner = winner if game.winner is None else game.players[game.winner]
        cells = ["-"] * 6
        if point := game.turning_point:
            slip, mark = point.mistake, "" if point.exact else "~"
            cells = [str(point.move_number), point.player, slip.move, slip.best_moves[0]]
            cells += [f"{mark}{slip.best_score:+}", f"{mark}{slip.score:+}"]
        rows.append([str(game.number), winner, *cells])
    columns = ["game", "winner", "move", "by", "played", "better", "before", "after"]
    return Table(columns, rows, words=(1, 3, 4, 5))


def _costliest_blocks(game: GameReview, unit: str | None) -> list[Block]:
    plies = [ply for ply, lost in enumerate(game.losses) if lost >= 1]
    rows = [
        [
            str(ply + 1),
            game.players[game.movers[ply]],
            game.moves[ply],
            game.best_moves[ply],
            f"{'' if game.exact[ply] else '~'}{game.losses[ply]:.0f}",
        ]
        for ply in sorted(sorted(plies, key=lambda ply: -game.losses[ply])[:_MOVES_SHOWN])
    ]
    table = Table(["move", "by", "played", "better", f"{unit or ''} lost".strip()], rows, (1, 2, 3))
    return [Heading("The costliest moves"), table] if rows else []


def _mean(losses: Losses) -> str:
    return f"{'' if losses.exact else '~'}{losses.discs_lost:.2f}" if losses.moves else "-"


def plot_review(review: Review) -> Any:
    with new_plot(8, 4.5) as figure:
        axes, games = figure.subplots(), review.games
        if len(games) == 1:
            _course(axes, games[0], review.unit)
        else:
            _losses(axes, review)
        solved = [game.exact.index(True) for game in games if any(game.exact)]
        if solved and (first := np.median(solved) + 0.5) > 1:
            axes.axvspan(0, first, color=GREY, alpha=0.12, linewidth=0, label="estimated")
        axes.set(xlabel="Move", xlim=(0, None))
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _course(axes: Any, game: GameReview, unit: str | None) -> None:
    first, second = (shortened(name) for name in game.players)
    signs, values = 1 - 2 * np.array(game.movers), np.array(game.values)
    after = values - signs * np.array(game.losses)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.plot(np.r_[values[:1], after], "o-", color=BLUE, markersize=3, label="after each move")
    if point := game.turning_point:
        label = f"turning point: {point.mistake.move}, not {point.mistake.best_moves[0]}"
        axes.plot(
            point.move_number,
            after[point.move_number - 1],
            "v",
            color=ORANGE,
            markersize=10,
            label=label,
        )
    axes.set(
        title=f"{first} against {second}", ylabel=f"Lead of {first}" + f", in {unit}" * bool(unit)
    )


def _losses(axes: Any, review: Review) -> None:
    names = [each.player for each in review.players]
    is_crowd = len(names) > len(_STYLES)
    bins = defaultdict[tuple[str, int], list[float]](list)
    for game in review.games:
        for ply, (mover, lost) in enumerate(zip(game.movers, game.losses, strict=True)):
            if not np.isnan(lost):
                name = "all players" if is_crowd else game.players[mover]
                bins[name, ply // _PLIES_IN_BIN].append(lost)
    for name, (colour, marker) in zip(
        ["all players"] if is_crowd else names, _STYLES, strict=False
    ):
        own = sorted(number for player, number in bins if player == name)
        middles = _PLIES_IN_BIN * (np.array(own) + 0.5) + 0.5
        means = [np.mean(bins[name, number]) for number in own]
        # A label that began with an underscore would be left out of the legend.
        axes.plot(
            middles, means, color=colour, marker=marker, markersize=4, label=f" {shortened(name)}"
        )
    axes.set(
        title=f"{review.game}: {len(review.games):,} games",
        ylabel=f"{review.unit.capitalize()} lost per move" if review.unit else "Loss per move",
        ylim=(0, None),
    )
