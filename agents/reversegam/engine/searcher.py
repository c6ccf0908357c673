"""`Searcher`, the Python interface to the compiled searches."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine import (
    endgame,
    glances,
    leaves,
    linear,
    midgame,
    selective,
    transpositions,
    wipe_outs,
)
from sparring.agents.reversegam.engine.network import SHAPES, EvaluationNetwork, shipped_network
from sparring.agents.reversegam.engine.selective import MEMO_WORDS
from sparring.agents.reversegam.engine.transpositions import TranspositionTable
from sparring.agents.reversegam.engine.workspace import DISC, SEARCH, aligned_zeros
from sparring.agents.search.solver import DEFAULT_MEMORY_MB, Solver
from sparring.core.random_keys import Keys
from sparring.games.arrays import WAIT, Flags, Floats, Ints, Positions
from sparring.games.reversegam.bitboards import DIRECTIONS, bitboard
from sparring.games.reversegam.rules import Bitboards, Reversegam

_LONG_SOLVE = 18  # From so many empty squares, it pays to load the strongest network.


class Searcher(Solver):
    """Searches one board size, keeping what it proves."""

    rules: Reversegam

    def __init__(
        self,
        rules: Reversegam,
        memory_mb: int = DEFAULT_MEMORY_MB,
        threads: int = 1,
        network: EvaluationNetwork | None = None,
    ) -> None:
        super().__init__(rules)
        self.estimates = rules.rows == rules.columns and rules.rows in SHAPES
        self._network = network or (shipped_network(rules.rows) if self.estimates else None)
        self._table = TranspositionTable(memory_mb, threads)
        self._memos = [aligned_zeros(MEMO_WORDS, np.int64) for _ in range(threads)]
        self._busy = np.zeros((threads, transpositions.LEVELS), np.int64)
        self._workspace = space = aligned_zeros(threads, SEARCH)
        space["cells"], space["board"], space["corners"] = rules.cells, rules.board, rules.corners
        space["line_ends"], space["quadrant"] = _line_ends(rules), _quadrants(rules)
        space["thread"], space["threads"] = range(threads), threads

    def look_ahead(
        self, positions: Positions, depth: int, weights: NDArray[np.int16] | None = None
    ) -> tuple[Ints, Bitboards]:
        """The minimax value of each position at this depth, in `DISC` units, and its best moves.

        With `weights` the evaluation is the linear one, not the network.
        """
        values, best = np.empty(len(positions), np.int64), np.empty(len(positions), np.uint64)
        if weights is None:
            self._bind_tables()
        else:
            linear.bind(self._workspace, weights)
        self._search(midgame.search_all, 1, positions, depth, values, best)
        return values, best

    def deepen(
        self,
        positions: Positions,
        depth: int,
        ends_from: int = 0,
        solves_from: int = 0,
        seeks_move: bool = False,
    ) -> tuple[Ints, Bitboards]:
        """The selective search's value of each position, in `DISC` units, and one best move."""
        values, best = np.empty(len(positions), np.int64), np.empty(len(positions), np.uint64)
        self._bind_tables()
        self._workspace["seeks_move"] = seeks_move
        arguments = positions, depth, ends_from, solves_from, values, best
        self._search(selective.deepen_all, len(self._workspace), *arguments)
        if self.stop[0]:
            raise InterruptedError
        return values, best

    def estimate(self, positions: Positions, depth: int) -> Floats:
        values = self.deepen(positions, depth)[0] / DISC if depth else self._static(positions)
        values[wipe_outs.forces_wipe_out(positions, self.rules.board)] = self.rules.cells
        return values

    def move_values(self, positions: Positions, depth: int | None) -> Floats:
        if depth is None or depth > 2:  # The selective search prunes nothing at two plies.
            return super().move_values(positions, depth)
        values = np.empty((len(positions), self.rules.action_count))
        self._bind_tables()
        arguments = positions, self.rules.columns, depth, wipe_outs.FEW_DISCS, values
        self._search(glances.value_moves, len(self._workspace), *arguments)
        return values

    def play_on(self, positions: Positions, targets: Ints, keys: Keys, considered: Floats) -> Ints:
        most = int((self.rules.moves_left(positions) - targets).max(initial=0))
        played = np.full((len(positions), 2 * most + 1), WAIT)  # A pass may precede each move.
        self._bind_tables()
        arguments = positions, self.rules.columns, targets, keys, considered, played
        self._search(glances.play_on, 1, *arguments)
        return played[:, : (played != WAIT).any(axis=0).sum()]

    def _static(self, positions: Positions) -> Floats:
        values = np.empty(len(positions), np.int64)
        self._bind_tables()
        self._search(leaves.evaluate_all, len(self._workspace), positions, values)
        return values / DISC

    def values(self, positions: Positions) -> Ints:
        """The exact margin of each position, for the side to move."""
        widest = np.full(len(positions), self.rules.cells)
        return self._solve(positions, -widest, widest)

    def best_moves(self, positions: Positions, values: Ints) -> Flags:
        """Which actions keep each position's exact value: cheaper than scoring them all."""
        best = self.rules.legal(positions)
        rows, actions, step = self.rules.successors(positions, best)
        best[rows, actions] = self.are_at_most(step.positions, -values[rows])
        return best

    def are_at_most(self, positions: Positions, values: Ints) -> Flags:
        """Whether each position's exact margin is no more than this even one."""
        at_most: Flags = self._solve(positions, values, values + 2) == values
        return at_most

    def _solve(self, positions: Positions, lows: Ints, highs: Ints) -> Ints:
        count = len(self._workspace)
        lows, highs = np.tile(lows, (count, 1)), np.tile(highs, (count, 1))
        is_long = self.rules.moves_left(positions).max(initial=0) >= _LONG_SOLVE
        # A network only orders the solver's moves, so a better one changes nothing but the time.
        has_better = is_long and self.estimates and self.rules.rows == 8
        self._bind_tables(shipped_network(8, "grandmaster") if has_better else None)
        self._search(endgame.solve_all, count, positions, lows, highs)
        self.bounds = lows, highs = lows.max(axis=0), highs.min(axis=0)
        if (lows != highs).any():
            raise InterruptedError
        return self.bounds[0]

    def _bind_tables(self, network: EvaluationNetwork | None = None) -> None:
        """Addresses are taken anew for each call, so that a copy never uses its original's."""
        space = self._workspace
        space["weights"], space["busy"] = 0, self._busy.ctypes.data
        space["memo"] = [memo.ctypes.data for memo in self._memos]
        self._table.bind(space)
        if network := network or self._network:
            network.bind(space, self.rules.rows)

    def _search(self, kernel: Callable[..., None], threads: int, *arguments: object) -> None:
        space = self._workspace
        space["stop"] = self.stop.ctypes.data
        space["nodes"] = space["settled"] = 0
        if threads == 1:
            kernel(space, *arguments)
        else:
            with ThreadPoolExecutor(threads - 1) as pool:
                others = [pool.submit(kernel, space[n:], *arguments) for n in range(1, threads)]
                kernel(space, *arguments)
            for each in others:
                each.result()
        self.nodes += sum(space["nodes"].tolist())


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
