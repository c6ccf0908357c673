"""Finding the board of cells in what a user's game shows, so that the viewer can draw pieces.

A game shows a table of marks: its text's characters, or else its array's numbers. If each of the
first two moves fills one empty cell, they tell which marks are empty and which are the pieces.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.envs.arrays import Flags
from sparring.envs.rendering import EMPTY, PIECES

Marks: TypeAlias = NDArray[np.str_]  # (lines, places)

_MOST_ACROSS = 26


@dataclass(frozen=True)
class Grid:
    start: Marks
    is_cell: Flags  # Which marks are the board's cells. The rest are borders and labels.
    meanings: dict[str, str]  # For each mark that a cell may hold.
    column_names: Sequence[str]
    row_names: Sequence[str]

    @property
    def columns(self) -> int:
        return int(self.is_cell.any(axis=0).sum())

    def frame(self, marks: Marks) -> str | None:
        """Its cells; or None if they leave out something that the marks show."""
        if marks.shape != self.start.shape or (marks != self.start)[~self.is_cell].any():
            return None
        cells = marks[self.is_cell].tolist()
        return (
            "".join(map(self.meanings.__getitem__, cells))
            if self.meanings.keys() >= set(cells)
            else None
        )


def characters(text: str) -> Marks:
    lines = text.splitlines()
    width = max(map(len, lines), default=0)
    return np.array([list(line.ljust(width)) for line in lines], np.str_).reshape(len(lines), width)


def find_grid(start: Marks, first: Marks, second: Marks) -> Grid | None:
    """From the marks at the start, and after each of the first two moves."""
    changes = list[tuple[str, str]]()
    for before, after in itertools.pairwise([start, first, second]):
        if before.shape != after.shape or (changed := before != after).sum() != 1:
            return None
        changes.append((before[changed].item(), after[changed].item()))
    (empty, piece), (also_empty, other_piece) = changes
    meanings = dict(zip([empty, piece, other_piece], EMPTY + PIECES, strict=True))
    if empty != also_empty or empty.isspace() or len(meanings) < 3:
        return None
    is_known = np.isin(start, list(meanings))
    rows, columns = (np.flatnonzero(is_known.any(axis=axis)) for axis in (1, 0))
    if is_known.sum() != len(rows) * len(columns) or max(len(rows), len(columns)) > _MOST_ACROSS:
        return None
    return Grid(start, is_known, meanings, _names(start[:, columns]), _names(start[rows].T))


def _names(lines: Marks) -> Sequence[str]:
    """The first line that labels the cells, each with a letter or a digit of its own."""
    labels = (line for line in lines.tolist() if len(set(line)) == len(line) > 2)
    return next((line for line in labels if "".join(line).isalnum()), ())
