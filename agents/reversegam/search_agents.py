"""The agents that search. Their budgets are depths and empty squares, never seconds."""

import functools

import numpy as np

from sparring.agents.agent import Traits
from sparring.agents.reversegam.engine import book
from sparring.agents.reversegam.engine.linear import shipped_weights
from sparring.agents.reversegam.engine.network import shipped_network
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.heuristics import SquareChooser
from sparring.agents.search.solver import MakeSolver, thread_solver
from sparring.core.validation import whole_number
from sparring.games.arrays import Ints, Positions, any_true
from sparring.games.game import Game
from sparring.games.reversegam.kernels import MOVES
from sparring.games.reversegam.rules import Bitboards, Reversegam

MAX_DEPTH = 14
EXPERT_DEPTH, EXPERT_SOLVES_FROM = 9, 20
MASTER_DEPTH, GRANDMASTER_DEPTH, MAX_MASTER_DEPTH = 19, 20, 30
_OPENING_ABOVE, _LATE_FROM = 42, 32  # In empty squares. A ply is worth most late in the game.
_BRIEF_SEARCH = 100_000  # Roughly in nodes.


def thread_searcher(game: Game, make: MakeSolver | None = None) -> Searcher:
    searcher = thread_solver(game, make=make)
    assert isinstance(searcher, Searcher)
    return searcher


def is_brief(count: int, depth: int) -> bool:
    """Whether a search ends so soon that it needs no thread to make it stoppable."""
    return bool(count * 4**depth <= _BRIEF_SEARCH)


class Search(SquareChooser):
    """The best moves at a fixed depth, and perfect ones from `solves_from` empty squares down."""

    def __init__(self, game: Game, solves_from: int = 0, *, depth: int = 4) -> None:
        super().__init__(game)
        self._depth = whole_number("depth", depth, 1, MAX_DEPTH)
        self._solves_from = solves_from
        growth = 4 if self.rules.cells == 64 else 3  # Of the work, with each ply.
        self.traits = Traits(
            releases_gil=True,
            batch_size=max(1, min(1024, 16_384 // growth**self._depth)),
            match_games=100 * max(1, 4096 // growth**self._depth),
        )

    def candidates(self, positions: Positions) -> Bitboards:
        searcher = thread_searcher(self.game)
        late = self.rules.moves_left(positions) <= self._solves_from
        weights = shipped_weights() if self.rules.cells == 64 else None

        def search() -> Bitboards:
            best = np.empty(len(positions), np.uint64)
            if any_true(~late):
                best[~late] = searcher.look_ahead(positions[~late], self._depth, weights)[1]
            if any_true(late):
                perfect = searcher.best_moves(positions[late], searcher.values(positions[late]))
                best[late] = self.rules.pack(perfect[:, :-1])
            return best

        is_stoppable = any_true(late) or not is_brief(len(positions), self._depth)
        return searcher.run(search) if is_stoppable else search()


class Master(SquareChooser):
    """The one best move of a selective search, which sees further as the end comes near."""

    make_solver: MakeSolver | None = None
    """Makes searchers with another network than the shipped one."""

    def __init__(self, game: Game, *, depth: int = MASTER_DEPTH) -> None:
        super().__init__(game)
        self.depth = depth = whole_number("depth", depth, 1, MAX_MASTER_DEPTH)
        self.traits = Traits(
            releases_gil=True,
            batch_size=max(1, 2048 >> depth),
            match_games=20 << max(0, (MASTER_DEPTH - depth) // 2),
        )

    def candidates(self, positions: Positions) -> Bitboards:
        searcher, best = thread_searcher(self.game, self.make_solver), positions[:, MOVES].copy()
        rows = np.bitwise_count(best) > 1
        best[rows] = searcher.run(lambda: master_search(searcher, positions[rows], self.depth))[1]
        return best


def master_search(searcher: Searcher, positions: Positions, depth: int) -> tuple[Ints, Bitboards]:
    """Each position's value and best move, from `Searcher.deepen` on `master`'s budget."""
    empties = searcher.rules.moves_left(positions)
    depths = depth - 2 * (empties > _OPENING_ABOVE) + 2 * (empties <= _LATE_FROM)
    values, best = np.empty(len(positions), np.int64), np.empty(len(positions), np.uint64)
    for each in np.unique(depths).tolist():
        rows, budget = depths == each, (max(1, each), min(depth + 7, 32), min(depth + 1, 26))
        values[rows], best[rows] = searcher.deepen(positions[rows], *budget, seeks_move=True)
    return values, best


class Grandmaster(Master):
    """`master`'s search, over a better network."""

    def __init__(self, game: Game, *, depth: int = GRANDMASTER_DEPTH) -> None:
        super().__init__(game, depth=depth)
        self.make_solver = _grandmaster_searcher


def _grandmaster_searcher(rules: Reversegam, memory_mb: int, threads: int) -> Searcher:
    return Searcher(rules, memory_mb, threads, shipped_network(rules.rows, "grandmaster"))


class BookAndSolver(SquareChooser):
    """Perfect play on 6×6: the book's move if it has one, and otherwise one that is solved."""

    traits = Traits(releases_gil=True, batch_size=1, match_games=100)

    def candidates(self, positions: Positions) -> Bitboards:
        best, searcher = book.look_up(book.shipped_book(), positions), thread_searcher(self.game)
        solve = functools.partial(searcher.deepen, depth=1, solves_from=self.rules.cells)
        best[best == 0] = searcher.run(lambda: solve(positions[best == 0])[1])
        return best


def expert(game: Game) -> Search:
    return Search(game, depth=EXPERT_DEPTH, solves_from=EXPERT_SOLVES_FROM)


def optimal(game: Game) -> Search:
    return Search(game, depth=1, solves_from=game.rules.action_count)
