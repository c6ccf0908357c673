"""Race as a number line in text, pictures and the viewer, and the plot of an agent's policy."""

import itertools
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sparring.games import rendering
from sparring.games.arrays import OVER, PLY, WAIT, Position, Positions, players
from sparring.games.race.rules import SUM, PackedRace
from sparring.games.rendering import EMPTY, NOBODYS, PIECES, Heat, Renderer, Scene

_SUMS_DRAWN, _SUMS_PLOTTED = 22, 42
_SUMS_IN_ROW, _ROWS = 6, 6  # In the viewer.
_WINS, _MISTAKE, _LOST = "played, and wins", "played: a mistake", "played when lost anyway"
_MARKERS = {
    _WINS: (rendering.BLUE, "o"),
    _MISTAKE: (rendering.ORANGE, "X"),
    _LOST: (rendering.GREY, "D"),
}


class RaceRenderer(Renderer):
    rules: PackedRace

    def text(self, position: Position, *, hints: bool = False) -> str:
        total, reach = int(position[SUM]), self._within_reach(position) if hints else []
        line = " ".join(
            f"[{n}]" if n == total else f"({n})" if n in reach else str(n)
            for n in self._sums_drawn(total)
        )
        return f"{line}\nSum {total} of {self.rules.own.goal}"

    def scene(self, positions: Positions) -> Scene:
        """Show rows of sums, with a piece on each that a player reached. A long race scrolls."""
        goal, totals = self.rules.own.goal, positions[:, SUM].astype(np.int64)
        reached = {int(totals[0]): NOBODYS}
        for total, mover in zip(totals[1:].tolist(), players(positions).tolist(), strict=False):
            reached.setdefault(total, PIECES[mover])
        track = "".join(reached.get(total, EMPTY) for total in range(goal + 1))
        last_top_row = max(0, goal // _SUMS_IN_ROW + 1 - _ROWS)
        firsts = _SUMS_IN_ROW * np.clip(totals // _SUMS_IN_ROW - 2, 0, last_top_row)
        ends = np.minimum(firsts + _SUMS_IN_ROW * _ROWS, goal + 1)
        sums = totals[:, None] + self.rules.own.moves
        return Scene(
            kind="grid",
            frames=[
                track[first : total + 1].ljust(end - first, EMPTY)
                for first, total, end in zip(firsts, totals, ends, strict=True)
            ],
            captions=[f"Sum {total} of {goal}" for total in totals],
            moves_in_words=[
                f"adds {after - before}, making {after}" if after > before else ""
                for before, after in itertools.pairwise(totals)
            ],
            columns=_SUMS_IN_ROW,
            targets=np.where(sums < ends[:, None], sums - firsts[:, None], -1),
            numbered_from=firsts.tolist(),
        )

    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image.Image:
        """Draw a number line. The sum is filled, the last move an arc, and legal moves rings."""
        total = int(position[SUM])
        sums, reach = self._sums_drawn(total), self._within_reach(position)
        image = rendering.canvas(832, 144)
        draw = ImageDraw.Draw(image)
        unit = rendering.OVERSAMPLING

        def x(n: int) -> float:
            return (32 + 768 * (n - sums[0]) / (len(sums) - 1)) * unit

        y = 96 * unit
        draw.line([x(sums[0]), y, x(sums[-1]), y], rendering.FAINT, 2 * unit)
        if last_action != WAIT:
            arc = [
                x(total - self.rules.own.moves[last_action]),
                y - 40 * unit,
                x(total),
                y + 8 * unit,
            ]
            draw.arc(arc, 180, 360, rendering.ACCENT, 3 * unit)
        shades = {
            total + self.rules.own.moves[action]: shade for action, shade in (heat or {}).items()
        }
        for n in sums:
            fill = rendering.BLACK if n == total else rendering.WHITE
            if n in shades:
                fill = rendering.heated(fill, shades[n].strength)
                rendering.label(draw, x(n), y + 30 * unit, shades[n].label, 12)
            ring = rendering.FELT if n in reach else rendering.FAINT
            rendering.disc(draw, x(n), y, 16 * unit, fill, ring, (3 if n in reach else 1) * unit)
            ink = rendering.WHITE if n == total else rendering.BLACK
            rendering.label(draw, x(n), y, str(n), 14 if n < 1000 else 9, ink)
        turn = (
            "game over"
            if position[OVER]
            else f"{self.notation.sides[int(position[PLY]) % 2]} to move"
        )
        rendering.label(
            draw, image.width / 2, 26 * unit, f"Sum {total} of {self.rules.own.goal}: {turn}", 18
        )
        return rendering.finish(image)

    def plot_choices(
        self, axes: Any, choices: dict[str, dict[str, float]], scores: dict[str, dict[str, int]]
    ) -> None:
        """Plot the agent's move at each sum, over squares that mark the winning moves."""
        sums = sorted(map(int, choices))[-_SUMS_PLOTTED:]
        moves, winning = set[int](), list[tuple[int, int]]()
        played = {kind: list[tuple[int, int, float]]() for kind in _MARKERS}
        for total in sums:
            chances, legal = choices[str(total)], scores[str(total)]
            wins = [move for move, score in legal.items() if score > 0]
            moves.update(map(int, [*chances, *legal]))
            winning += [(total, int(move)) for move in wins]
            for move, chance in chances.items():
                kind = _WINS if move in wins else _MISTAKE if wins or move not in legal else _LOST
                played[kind].append((total, int(move), chance))

        size = min(500, 11_000 / len(sums) ** 1.1)
        x, y = np.array(winning).reshape(-1, 2).T
        axes.scatter(x, y, size, "#cfe6f5", marker="s", label="reaches a winning sum")
        for kind, (colour, marker) in _MARKERS.items():
            if played[kind]:
                x, y, shares = np.array(played[kind]).T
                axes.scatter(x, y, 0.3 * size * shares, colour, marker=marker, label=kind)
        axes.set(xlabel="The sum that it faces", ylabel="Adds", ylim=(0.4, max(moves) + 0.6))
        axes.set_xticks(sums, list(map(str, sums)), fontsize=8, rotation=90 * (sums[-1] > 99))
        axes.set_yticks(sorted(moves))
        axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, markerscale=0.7
        )

    def _sums_drawn(self, total: int) -> range:
        first = max(0, min(total - _SUMS_DRAWN // 2, self.rules.own.goal + 1 - _SUMS_DRAWN))
        return range(first, min(first + _SUMS_DRAWN, self.rules.own.goal + 1))

    def _within_reach(self, position: Position) -> list[int]:
        legal = np.flatnonzero(self.rules.legal(position[None]))
        return [int(position[SUM]) + self.rules.own.moves[action] for action in legal]
