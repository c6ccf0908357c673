"""The agents that search. Their budgets are depths and empty squares, never seconds."""

import numpy as np

from sparring.agents.heuristics import SquareChooser
from sparring.agents.search.linear import shipped_weights
from sparring.agents.search.searcher import Searcher
from sparring.agents.solver import kept_solver
from sparring.core.validation import whole_number
from sparring.envs.arrays import Positions
from sparring.envs.game import Game
from sparring.envs.reversegam.rules import Bitboards

MAX_DEPTH = 14
EXPERT_DEPTH, EXPERT_SOLVES_FROM = 9, 20
_BRIEF_SEARCH = 100_000  # Roughly in nodes.


class Search(SquareChooser):
    """The best moves at a fixed depth, and perfect ones from `solves_from` empty squares down."""

    def __init__(self, game: Game, *, depth: int = 4, solves_from: int = 0) -> None:
        super().__init__(game)
        self._depth = whole_number("depth", depth, 1, MAX_DEPTH)
        self._solves_from = solves_from
        self.usual_games = 100 * max(1, 4096 // 4**self._depth)
        self.batch_size = max(1, min(1024, 16_384 // 4**self._depth))

    def candidates(self, positions: Positions) -> Bitboards:
        searcher = kept_solver(self.game)
        assert isinstance(searcher, Searcher)
        late = self.rules.empties(positions) <= self._solves_from

        def search() -> Bitboards:
            best = np.empty(len(positions), np.uint64)
            if not late.all():
                best[~late] = searcher.look_ahead(positions[~late], self._depth, shipped_weights())[
                    1
                ]
            if late.any():
                perfect = searcher.best_moves(positions[late], searcher.values(positions[late]))
                best[late] = self.rules.pack(perfect[:, :-1])
            return best

        # A search that is over in a moment need not be stoppable, which spares it a thread.
        is_brief = not late.any() and len(positions) * 4**self._depth <= _BRIEF_SEARCH
        return search() if is_brief else searcher.run(search)


def expert(game: Game) -> Search:
    return Search(game, depth=EXPERT_DEPTH, solves_from=EXPERT_SOLVES_FROM)


def optimal(game: Game) -> Search:
    return Search(game, depth=1, solves_from=game.rules.action_count)
