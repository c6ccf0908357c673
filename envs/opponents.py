"""Who a learner plays against."""

import contextlib
import functools
from collections import deque
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sparring.agents.agent import SELF_PLAY, Agent, is_self_play
from sparring.agents.registry import find_agent
from sparring.core.errors import SparringError
from sparring.core.random_keys import Keys, Purpose, uniform
from sparring.core.validation import array, brief
from sparring.games.arrays import Actions, Floats, Ints, Positions, move_keys
from sparring.games.game import Game
from sparring.games.histories import Histories, rows_of


class Opponents:
    """A pool of agents, from which each game's key picks its opponent. In self-play it is empty.

    When the pool is changed, games under way may be *held* to their old opponents. Those games are
    known by their keys, and those agents are listed after the pool's own.
    """

    def __init__(self, game: Game, given: object, weights: object = None) -> None:
        listed = list(given) if isinstance(given, list | tuple | deque) else [given]
        listed = list(given.values()) if isinstance(given, Mapping) else listed
        plays_itself = any(map(is_self_play, listed))
        if not listed:
            raise SparringError("the list of opponents is empty")
        if plays_itself and len(listed) > 1:
            raise SparringError(
                '"self" cannot be listed with other opponents, since the learner then plays both '
                "sides: list a snapshot of your policy instead"
            )
        self._set_weights(weights, len(listed))
        self.given = given
        self.agents = [] if plays_itself else [find_agent(game, each) for each in listed]
        self._is_named = isinstance(given, Mapping)
        names = given if isinstance(given, Mapping) else [agent.name for agent in self.agents]
        self._names, self._size = _made_unique(list(map(str, names))), len(self.agents)
        self._held_keys, self._held = np.empty(0, np.uint64), np.empty(0, np.int64)
        self.need_history = any(agent.traits.needs_history for agent in self.agents)

    @property
    def are_holding(self) -> bool:
        return bool(len(self._held))

    @functools.cached_property
    def can_be_asked_early(self) -> bool:
        return all(agent.is_fixed and agent.traits.is_quick for agent in self.agents)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None) -> Actions:
        """Ask each game's opponent for its move. The `keys` are those of the games."""
        ply_keys = move_keys(keys, positions)
        if len(self.agents) == 1 and len(keys):
            return self.agents[0].act(positions, ply_keys, histories)
        actions, drawn = np.empty(len(keys), np.int64), self._draw(keys)
        for number in np.bincount(drawn).nonzero()[0].tolist():
            rows = (drawn == number).nonzero()[0]
            actions[rows] = self.agents[number].act(
                positions.take(rows, axis=0), ply_keys[rows], rows_of(histories, rows)
            )
        return actions

    def names(self, keys: Keys) -> NDArray[Any]:
        """The name of each game's opponent."""
        if len(self.agents) == 1:
            (names := np.empty(len(keys), object)).fill(self._names[0])  # Quicker than `repeat`.
            return names
        return self._names.take(self._draw(keys))

    def name(self, keys: Keys) -> str:
        """The name of a single game's opponent."""
        name: str = self._names.item(self._draw(keys).item() if len(self.agents) > 1 else 0)
        return name

    def take_over(self, earlier: "Opponents", keys: Keys) -> None:
        """Hold the games with these keys to the opponents that the `earlier` pool gave them."""
        if bool(self.agents) != bool(earlier.agents):
            raise SparringError('a change to or from "self" cannot wait: make it, and then reset')
        if self.agents:
            self._held_keys = np.unique(keys)
            needed, places = np.unique(earlier._draw(self._held_keys), return_inverse=True)
            self._held = self._size + places
            self.need_history |= earlier.need_history
            self.agents += [earlier.agents[number] for number in needed]
            self._names = np.append(self._names, earlier._names[needed])

    def hold_only(self, keys: Keys) -> None:
        """Release the held games that are not among `keys`. With the last, close the old agents."""
        if self.are_holding:
            kept = np.isin(self._held_keys, keys, kind="sort")  # NumPy 2.0's other way overflows.
            self._held_keys, self._held = self._held_keys[kept], self._held[kept]
            if not kept.any():
                gone, self.agents = self.agents[self._size :], self.agents[: self._size]
                self._names = self._names[: self._size]
                close_unused(gone, self.agents)

    def as_given(self, members: list[Any]) -> object:
        """Arrange `members`, one for each agent, as the pool was given: in a dict or a list."""
        own = members[: self._size]
        return dict(zip(self._names, own, strict=False)) if self._is_named else own or SELF_PLAY

    def snapshot(self) -> dict[str, Any]:
        """Everything except the agents, as plain data."""
        return {
            "weights": self.weights,
            "names": self._names.tolist(),
            "is_named": self._is_named,
            "size": self._size,
            "held": self._held,
            "held_keys": self._held_keys,
        }

    def resume(self, snapshot: dict[str, Any]) -> None:
        """Restore a snapshot, into a pool that was made from all its agents, held ones included."""
        self._names, self._is_named = np.array(snapshot["names"], object), snapshot["is_named"]
        self._held, self._held_keys = snapshot["held"], snapshot["held_keys"]
        self._size = snapshot["size"]
        self._set_weights(snapshot["weights"], self._size or 1)
        if isinstance(self.given, list):
            self.given = self.as_given(self.given)

    def close(self) -> None:
        close_unused(self.agents, [])

    def _set_weights(self, weights: object, count: int) -> None:
        self.weights: tuple[float, ...] | None = None
        self._bounds: Floats | None = None  # Where each one's share of the range from 0 to 1 ends.
        if weights is None:
            return
        shares = array("weights", weights, (count,), "biuf").astype(float)
        if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.max() > 0):
            raise SparringError(f"weights must be 0 or more, and not all 0, not {brief(weights)}")
        sums = (shares / shares.max()).cumsum()
        self.weights, self._bounds = tuple(shares.tolist()), sums / sums[-1]

    def _draw(self, keys: Keys) -> Ints:
        chances = uniform(keys, Purpose.OPPONENT)
        if self._bounds is None:
            drawn = (chances * self._size).astype(np.int64)
        else:
            drawn = self._bounds.searchsorted(chances, "right")
        if self.are_holding:
            places = self._held_keys.searchsorted(keys) % len(self._held)
            drawn = np.where(self._held_keys[places] == keys, self._held[places], drawn)
        return drawn


@functools.cache
def let_names_through_wrappers() -> None:
    """Gymnasium's `NumpyToTorch` converts every info, and has no rule yet for text."""
    with contextlib.suppress(ImportError, gymnasium.error.DependencyNotInstalled):
        from gymnasium.wrappers.array_conversion import array_conversion

        convert = array_conversion.dispatch(np.ndarray)
        array_conversion.register(str, lambda text, *_, **__: text)
        array_conversion.register(
            np.ndarray, lambda it, *a, **k: it if it.dtype == object else convert(it, *a, **k)
        )


def close_unused(agents: list[Agent], used: list[Agent]) -> None:
    for agent in agents:
        if not any(agent is each for each in used):
            agent.close()


def _made_unique(names: list[str]) -> NDArray[Any]:
    """Number the second and later agents of a name, so that adding one renames no other."""
    counts = dict.fromkeys(names, 0)
    for place, name in enumerate(names):
        counts[name] += 1
        names[place] += f" #{counts[name]}" * (counts[name] > 1)
    return np.array(names, object)
