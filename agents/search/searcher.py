"""The Python face of the compiled searches."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search import endgame, midgame
from sparring.agents.search.evaluation import Evaluator
from sparring.agents.search.transpositions import TranspositionTable
from sparring.agents.search.workspace import SEARCH
from sparring.agents.solver import DEFAULT_MEMORY_MB, Solver
from sparring.envs.arrays import Flags, Ints, Positions
from sparring.envs.reversegam.bitboards import DIRECTIONS, bitboard
from sparring.envs.reversegam.rules import Bitboards, Reversegam


class Searcher(Solver):
    """Searches one board size, keeping what it proves."""

    rules: Reversegam

    def __init__(
        self,
        rules: Reversegam,
        memory_mb: int = DEFAULT_MEMORY_MB,
        weights: NDArray[np.int16] | None = None,
    ) -> None:
        super().__init__(rules)
        self._table, self._evaluator = TranspositionTable(memory_mb), Evaluator(weights)
        self._workspace = np.zeros(1, SEARCH)
        search = self._workspace[0]
        search["cells"], search["board"], search["corners"] = (
            rules.cells,
            rules.board,
            rules.corners,
        )
        search["line_ends"], search["quadrant"] = _line_ends(rules), _quadrants(rules)

    def look_ahead(self, positions: Positions, depth: int) -> tuple[Ints, Bitboards]:
        """The value of each position at this depth, in `DISC` units, and its best moves."""
        values, best = np.empty(len(positions), np.int64), np.empty(len(positions), np.uint64)
        self._search(midgame.search_all, positions, depth, values, best)
        return values, best

    def values(self, positions: Positions) -> Ints:
        """The exact margin of each position, for the side to move."""
        widest = np.full(len(positions), self.rules.cells)
        return self._solve(positions, -widest, widest)

    def best_moves(self, positions: Positions, values: Ints) -> Flags:
        """Which actions keep each position's exact value: cheaper than scoring them all."""
        best = self.rules.legal(positions)
        rows, actions, step = self.rules.successors(positions, best)
        target = -values[rows]
        best[rows, actions] = self._solve(step.positions, target, target + 2) == target
        return best

    def _solve(self, positions: Positions, lows: Ints, highs: Ints) -> Ints:
        self.bounds = lows, highs = lows.copy(), highs.copy()
        self._search(endgame.solve_all, positions, lows, highs)
        if (lows != highs).any():
            raise InterruptedError
        return lows

    def _search(self, kernel: Callable[..., None], *arguments: object) -> None:
        """Addresses are taken anew for each call, so that a copy never uses its original's."""
        search = self._workspace[0]
        search["stop"], search["nodes"] = self.stop.ctypes.data, 0
        self._table.bind(search)
        if self.rules.cells in (36, 64):
            self._evaluator.bind(search)
        kernel(self._workspace, *arguments)
        self.nodes += int(search["nodes"])


def _line_ends(rules: Reversegam) -> list[np.uint64]:
    """For each direction, every square that lacks a neighbour on the board on one side."""

    def on_board(row: int, column: int) -> bool:
        return 0 <= row < rules.rows and 0 <= column < rules.columns

    return [
        ~bitboard(
            [
                (r, c)
                for r in range(8)
                for c in range(8)
                if on_board(r + down, c + right) and on_board(r - down, c - right)
            ]
        )
        for down, right in DIRECTIONS
    ]


def _quadrants(rules: Reversegam) -> Bitboards:
    rows, columns = np.divmod(np.arange(64), 8)
    quarter = 2 * (rows < rules.rows // 2) + (columns < rules.columns // 2)
    quadrants: Bitboards = (quarter[:, None] == quarter) @ (
        np.uint64(1) << np.arange(64, dtype=np.uint64)
    )
    return quadrants
