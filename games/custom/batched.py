"""A user's `Rules` as packed rules. All that their methods return is checked here."""

import functools
from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import as_array, brief
from sparring.games.arrays import (
    AGAIN,
    OVER,
    PLY,
    WAIT,
    Actions,
    Flags,
    Ints,
    Positions,
    Step,
    any_true,
    for_movers,
    moves_made,
    players,
)
from sparring.games.custom.interface import Array
from sparring.games.custom.rules import CustomRules
from sparring.games.rules import max_plies_error


class BatchedRules(CustomRules):
    @functools.cached_property
    def observation_shape(self) -> tuple[int, ...]:  # type: ignore[override]
        seen = as_array(self.call("observe", *self.unpack(self.start())))
        if seen is None or seen.ndim < 2 or 0 in seen.shape[1:]:
            raise SparringError(f"{self.name}: observe must return an array for each board")
        return seen.shape[1:]

    def _are_over(self, positions: Positions) -> Flags:
        return np.asarray(self._ask("is_over", positions, (), "biu") != 0)

    def _observations(self, positions: Positions) -> Array:
        seen = self._ask("observe", positions, self.observation_shape, "biuf")
        if seen.dtype != np.bool_ and not ((abs(seen + 0.5) < 128) & (seen % 1 == 0)).all():
            raise SparringError(f"{self.name}: observe must return integers from -128 to 127")
        return seen

    def legal(self, positions: Positions) -> Flags:
        if any_true(over := positions[:, OVER] == 1):
            legal = np.zeros((len(positions), self.action_count), np.bool_)
            legal[~over] = self.legal(positions[~over])
            return legal
        answer = self._ask("legal_actions", positions, (self.action_count,), "biu")
        legal = answer.astype(np.bool_, order="C")
        if not (can_move := legal.any(axis=1)).all():
            raise SparringError(
                f"{self.name}: there is no legal action, yet is_over is false, on the board "
                f"{brief(self.unpack(positions[~can_move])[0][0].tolist())}"
            )
        return legal

    def play(self, positions: Positions, actions: Actions) -> Positions:
        if not len(positions):
            return positions.copy()
        answer = self.call("play", *self.unpack(positions), actions.copy())
        movers = players(positions)
        boards, following = self._boards_and_players("play", answer, 1 - movers)
        plies = positions[:, PLY].astype(np.int64) + np.where(following == movers, AGAIN, 1)
        after = self.at(boards, plies)
        if any_true(moves_made(after) - self.max_plies > after[:, OVER]):
            raise max_plies_error(self.name, self.max_plies)
        return after

    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        after, moving = out.positions, actions != WAIT
        after[:] = positions
        after[:, PLY] += moving
        rows = np.flatnonzero(moving & (positions[:, OVER] == 0))
        chosen = actions[rows, None] == np.arange(self.action_count)
        is_legal = (self.legal(positions[rows]) & chosen).any(axis=1)
        played, forfeited = rows[is_legal], rows[~is_legal]
        after[played] = self.play(positions[played], actions[played])
        after[forfeited, OVER] = 1

        ended = played[after[played, OVER] == 1]
        out.rewards[:], out.forfeits[:], out.over[:] = 0, False, after[:, OVER]
        out.rewards[ended] = for_movers(
            positions[ended], after[ended], np.sign(self.margins(after[ended]))
        )
        out.rewards[forfeited], out.forfeits[forfeited] = -1, True
        if len(out.observations):
            seen = self._observations(after)
            if seen.dtype != np.bool_:
                self._check_range(seen.min(), seen.max())
            out.observations[:], out.masks[:] = seen, self.legal(after) | out.over[:, None]

    def margins(self, finished: Positions) -> Ints:
        results = self._ask("result", finished, (), "iu").astype(np.int64)
        if any_true(abs(results) > self.max_margin):
            raise SparringError(
                f"{self.name}: result gave {abs(results).max()}, over max_margin, {self.max_margin}"
            )
        return results

    def _ask(
        self, method: str, positions: Positions, shape: tuple[int, ...], kinds: str, *more: Any
    ) -> Array:
        if not len(positions):
            return np.empty((0, *shape), np.int64)
        answer = self.call(method, *self.unpack(positions), *more)
        return self._checked(method, answer, (len(positions), *shape), kinds)
