"""`sparring.games.find_game`: one object with the rules, notation and rendering of a game."""

from typing import Any

import numpy as np

from sparring.core.validation import array
from sparring.envs.arrays import Positions, Step
from sparring.registry.games import make_game


class WholeGame:
    def __init__(self, name: str, /, **options: Any) -> None:
        self.game = make_game(name, **options)

    def step(self, positions: Positions, actions: Any, *, observe: bool = True) -> Step:
        positions = self._checked(positions)
        given = array("actions", actions, (len(positions),), "iu").astype(np.int64)
        return self.game.rules.step(positions, given, observe=observe)

    def observe(self, positions: Positions) -> Step:
        return self.game.rules.observe(self._checked(positions))

    def legal(self, positions: Positions) -> Any:
        return self.game.rules.legal(self._checked(positions))

    def reachable(self) -> Positions | None:
        return self.game.rules.reachable

    def read(self, text: str) -> Positions:
        return self.game.notation.replay(self.game.notation.read(text))

    def __getattr__(self, name: str) -> Any:
        if name == "game" or name.startswith("__"):
            raise AttributeError(name)
        name = {"empties": "moves_left", "discs": "piece_counts"}.get(name, name)
        parts = self.game.rules, self.game.notation, self.game.renderer, self.game.spec
        own = (part for part in parts if name != "rules" and hasattr(part, name))
        return getattr(next(own, self.game), name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """0.1.0 pickled a game with its name among its attributes."""
        self.game = state.get("game") or make_game(state["name"])

    def _checked(self, positions: Positions) -> Positions:
        shape = (None, self.game.rules.start().shape[1])
        return np.ascontiguousarray(array("positions", positions, shape, "iu"), np.uint64)


find_game = Race = Reversegam = WholeGame
