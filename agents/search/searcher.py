"""The Python face of the compiled searches."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search import endgame, evaluation, midgame
from sparring.agents.search.transpositions import BUCKET_BYTES
from sparring.agents.search.workspace import SEARCH, Result, run_stoppably
from sparring.agents.solver import Solver
from sparring.envs.reversegam.bitboards import DIRECTIONS, bitboard
from sparring.envs.reversegam.rules import Bitboards, Reversegam
from sparring.envs.rules import Flags, Ints, Positions, successors

DEFAULT_MEMORY_MB = 128

_kept = threading.local()


class Searcher(Solver):
    """Searches one board size, keeping what it proves. For use by one thread at a time.

    Call the searches inside `run`, which is what lets Ctrl-C or a time limit stop them.
    """

    game: Reversegam

    def __init__(
        self,
        game: Reversegam,
        memory_mb: int = DEFAULT_MEMORY_MB,
        weights: NDArray[np.int16] | None = None,
    ) -> None:
        super().__init__(game)
        self._workspace = np.zeros(1, SEARCH)
        search = self._workspace[0]
        search["cells"], search["board"], search["corners"] = game.cells, game.board, game.corners
        search["line_ends"] = _line_ends(game)
        search["quadrant"] = _quadrants(game)

        self._table = np.zeros((memory_mb << 20) + BUCKET_BYTES, np.uint8)
        address = self._table.ctypes.data
        search["table"] = address + -address % BUCKET_BYTES
        search["buckets"] = (memory_mb << 20) // BUCKET_BYTES
        if game.cells in (36, 64):
            self._weights = evaluation.shipped_weights() if weights is None else weights
            search["weights"] = self._weights.ctypes.data
            search["row_table"] = evaluation.ROW_TABLE.ctypes.data

    @staticmethod
    def kept(game: Reversegam) -> "Searcher":
        """This thread's searcher for the board, which remembers earlier calls' work."""
        searchers: dict[str, Searcher] = vars(_kept)
        if game.name not in searchers:
            searchers[game.name] = Searcher(game, 64)
        return searchers[game.name]

    @property
    def nodes(self) -> int:
        return int(self._workspace["nodes"][0])

    def compile(self) -> None:
        self.scores(self.game.start(0))

    def run(self, work: Callable[[], Result], time_limit: float | None = None) -> Result:
        return run_stoppably(work, self._workspace["stop"], time_limit)

    def look_ahead(self, positions: Positions, depth: int) -> tuple[Ints, Bitboards]:
        """The value of each position at this depth, in `DISC` units, and its best moves."""
        values, best = np.empty(len(positions), np.int64), np.empty(len(positions), np.uint64)
        midgame.search_all(self._workspace, positions, depth, values, best)
        return values, best

    def values(self, positions: Positions) -> Ints:
        """The exact margin of each position, for the side to move."""
        widest = np.full(len(positions), self.game.cells)
        return self._solve(positions, -widest, widest)

    def best_moves(self, positions: Positions, values: Ints) -> Flags:
        """Which actions keep each position's exact value: cheaper than scoring them all."""
        best = self.game.legal(positions)
        rows, actions, step = successors(self.game, positions, best)
        target = -values[rows]
        best[rows, actions] = self._solve(step.positions, target, target + 2) == target
        return best

    def _solve(self, positions: Positions, lows: Ints, highs: Ints) -> Ints:
        self.bounds = lows, highs = lows.copy(), highs.copy()
        endgame.solve_all(self._workspace, positions, lows, highs)
        if (lows != highs).any():
            raise InterruptedError
        return lows


def _line_ends(game: Reversegam) -> list[np.uint64]:
    """For each direction, every square that lacks a neighbour on the board on one side."""

    def on_board(row: int, column: int) -> bool:
        return 0 <= row < game.rows and 0 <= column < game.columns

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


def _quadrants(game: Reversegam) -> Bitboards:
    rows, columns = np.divmod(np.arange(64), 8)
    quarter = 2 * (rows < game.rows // 2) + (columns < game.columns // 2)
    quadrants: Bitboards = (quarter[:, None] == quarter) @ (
        np.uint64(1) << np.arange(64, dtype=np.uint64)
    )
    return quadrants
