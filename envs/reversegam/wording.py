"""Reversegam in a prompt, under the name by which language models know it."""

import numpy as np

from sparring.envs.arrays import Actions, Flags, Position
from sparring.envs.prompts import Wording
from sparring.envs.reversegam.notation import COLUMNS, ReversegamNotation
from sparring.envs.reversegam.rules import Reversegam


class ReversegamWording(Wording):
    rules: Reversegam
    notation: ReversegamNotation
    move_form = "a square (column letter, then row number) or pass"
    naive_rule = "a corner, or else the first move listed"

    def naive_actions(self, legal: Flags) -> Actions:
        squares, width = self.rules.rows * self.rules.columns, self.rules.columns
        liking = np.ones(legal.shape[1], np.int8)
        liking[[0, width - 1, squares - width, squares - 1]] = 2
        actions: Actions = (legal * liking).argmax(axis=1)
        return actions

    def rules_text(self) -> str:
        return (
            f"This is Othello, with columns a-{COLUMNS[self.rules.columns - 1]} and rows "
            f"1-{self.rules.rows}. X and O take turns placing a disc on an empty square. The disc "
            "must trap an unbroken line of the opponent's discs (horizontal, vertical or diagonal) "
            "against another of your discs, and every line that it traps flips to your side. Pass "
            "only if you have no such move. When neither side can move, the one with more discs "
            "wins, and also scores any empty squares. Play for the best final margin."
        )

    def grid(self, position: Position) -> str:
        # With spaces between, each cell is a token of its own.
        cells, width = self.notation.cells(position, ".", "."), self.rules.columns
        rows = [f"{r + 1}{cells[r * width : (r + 1) * width]}" for r in range(self.rules.rows)]
        return "\n".join(" ".join(row) for row in [f" {COLUMNS[:width]}", *rows])

    def lists(self, position: Position) -> str:
        cells, name = self.notation.cells(position), self.notation.action_name
        lines = []
        for side in self.notation.sides:
            held = sorted(name(action) for action, mark in enumerate(cells) if mark == side)
            lines.append(f"{side} discs: {', '.join(held) or 'none'}")
        return "\n".join(lines)
