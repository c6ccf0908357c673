"""How reviews are shown. A `~` marks every figure that is an estimate."""

from sparring.benchmarks.reports.display import Block, Heading, Table
from sparring.benchmarks.reports.grades import mistake_blocks
from sparring.benchmarks.reports.solutions import skipped_notes
from sparring.benchmarks.results import GameReview, Losses, Review

_PLAYERS_SHOWN, _GAMES_SHOWN, _BOARDS_SHOWN, _MOVES_SHOWN = 30, 50, 3, 5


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
