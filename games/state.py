"""`State`: positions as users hold them."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import RowError, SparringError
from sparring.core.public import public
from sparring.core.validation import as_array, brief
from sparring.games import rendering
from sparring.games.arrays import (
    OVER,
    Actions,
    Bytes,
    Flags,
    Floats,
    Ints,
    Positions,
    Step,
    for_movers,
    identities,
    players,
)
from sparring.games.histories import Histories, History, as_histories, extended, rows_of
from sparring.games.rendering import Renderer
from sparring.games.rules import PackedRules

Array = TypeVar("Array", bound=NDArray[Any])


class _Owner(Protocol):
    name: str
    rules: PackedRules
    renderer: Renderer


@public
class State:
    """An immutable batch of `n` games, from a `Game`'s methods. Its arrays are read-only.

    It is indexed like a NumPy array, except that `state[3]` is still a batch, of one. Two states
    are equal if they hold the same positions.

    Examples:
        >>> state = sparring.make_game("race-to-21").parse([0, 20, 21])
        >>> state.terminated
        array([False, False,  True])
        >>> state[~state.terminated].legal_action_mask
        array([[ True,  True],
               [ True, False]])
    """

    _game: _Owner
    _positions: Positions
    _mover_rewards: Floats  # To the side that is not to move.
    _histories: Histories | None = None

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise SparringError("a State comes from a game's init, step, parse or from_observations")

    @property
    def observation(self) -> Bytes:
        """`(n, *observation_shape)` int8, from the side of the player to move."""
        return _read_only(self._seen.observations)

    @property
    def legal_action_mask(self) -> Flags:
        """`(n, action_count)` booleans. All true in a finished game, which ignores its action."""
        return _read_only(self._seen.masks.view(np.bool_))

    @property
    def current_player(self) -> Ints:
        """`(n,)` int64: who is to move, 0 or 1."""
        return _read_only(players(self._positions))

    @property
    def terminated(self) -> Flags:
        """`(n,)` booleans: whether each game is over."""
        return _read_only(self._positions[:, OVER].astype(np.bool_))

    @property
    def rewards(self) -> NDArray[np.float32]:
        """`(n, 2)` float32, by player, for the last step alone: 1 for a win and -1 for a loss."""
        rewards = np.zeros((len(self), 2), np.float32)
        rows = self._mover_rewards.nonzero()[0]
        waiting, won = players(self._positions[rows]), self._mover_rewards[rows]
        rewards[rows, waiting], rewards[rows, 1 - waiting] = -won, won
        return _read_only(rewards)

    @property
    def histories(self) -> list[History]:
        """Each game's actions from the start, as a tuple, or None where they were not kept.

        States from `sample_positions` and from an environment's `game_state` keep them.
        """
        return [None] * len(self) if self._histories is None else list(self._histories)

    @staticmethod
    def concatenate(states: Iterable["State"]) -> "State":
        """Join states.

        Args:
            states: One or more states of the same game.

        Returns:
            A state with all their rows, in order.
        """
        listed = list(states) if isinstance(states, Iterable) and np.iterable(states) else []
        if not listed or not isinstance(listed[0], State):
            raise SparringError(
                f"concatenate needs a list of one State or more, not {brief(states)}"
            )
        game = listed[0]._game
        positions = [unwrap(game, each, f"states[{n}]") for n, each in enumerate(listed)]
        rewards = np.concatenate([each._mover_rewards for each in listed])
        histories = None
        if any(each._histories is not None for each in listed):
            histories = as_histories(moves for each in listed for moves in each.histories)
        return wrap(game, np.concatenate(positions), rewards, histories=histories)

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, rows: Any) -> "State":
        index = rows if isinstance(rows, slice) else checked_rows(rows, len(self), "a state")
        try:
            positions, rewards = self._positions[index].copy(), self._mover_rewards[index]
            return wrap(self._game, positions, rewards, histories=rows_of(self._histories, index))
        except (TypeError, ValueError):
            raise SparringError(f"cannot take the rows {brief(rows)}") from None

    def __iter__(self) -> Iterator["State"]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        """Whether the same positions stand in the same rows, however they were reached."""
        return (
            isinstance(other, State)
            and other._game.name == self._game.name
            and identities(other._positions) == identities(self._positions)
        )

    def __hash__(self) -> int:
        return hash(tuple(identities(self._positions)))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a State cannot be changed")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_seen"}

    def __repr__(self) -> str:
        return f"<State of {len(self):,} {self._game.name}, {self.terminated.sum():,} finished>"

    def _repr_html_(self) -> str:
        pictures = map(self._game.renderer.picture, self._positions[: rendering.MOST_IN_GALLERY])
        return rendering.as_html(repr(self)[1:-1], [(picture, "") for picture in pictures])

    @functools.cached_property
    def _seen(self) -> Step:
        return self._game.rules.observe(self._positions)


def checked_rows(rows: object, count: int, whole: str) -> NDArray[Any]:
    """Check a user's index into `count` rows, and return it as integers or booleans."""
    index = as_array(rows)
    if index is not None and index.dtype.kind == "b" and index.shape == (count,):
        return index
    if index is None or index.ndim > 1 or (index.size and index.dtype.kind not in "iu"):
        raise SparringError(
            f"rows are an integer, a slice, integers or {count:,} booleans, not {brief(rows)}"
        )
    index = np.atleast_1d(index)
    if (outside := (index < -count) | (index >= count)).any():
        raise RowError(f"there is no row {index[outside][0]} in {whole} of {count:,}")
    return index.astype(np.int64)


def wrap(
    game: _Owner,
    positions: Positions,
    rewards: Floats | None = None,
    seen: Step | None = None,
    histories: Histories | None = None,
) -> State:
    """Make a state from valid positions. Giving `seen` saves observing them again."""
    state = object.__new__(State)
    rewards = np.zeros(len(positions)) if rewards is None else rewards
    vars(state).update(_game=game, _positions=positions, _mover_rewards=rewards)
    if seen is not None:
        vars(state)["_seen"] = seen
    if histories is not None:
        vars(state)["_histories"] = histories
    return state


def stepped(game: _Owner, before: State, actions: Actions, step: Step) -> State:
    """Make the state after a step, extending any histories."""
    histories = None if before._histories is None else extended(before._histories, actions)
    rewards = step.rewards
    if not game.rules.alternates:
        rewards = rewards_off_turn(before._positions, step)
    return wrap(game, step.positions, rewards, step, histories)


def rewards_off_turn(before: Positions, step: Step) -> Floats:
    """Turn the mover's rewards into those of the side that is not to move after the step."""
    return np.asarray(0 - for_movers(before, step.positions, step.rewards))


def unwrap(game: _Owner, state: object, name: str = "state") -> Positions:
    """Check that a user's state is of this game, and return its positions. Do not change them."""
    if not isinstance(state, State):
        raise SparringError(f"{name} must be a State, not {brief(state)}")
    if state._game is not game and (
        state._game.name != game.name or state._positions.shape[1] != game.rules.start().shape[1]
    ):
        raise SparringError(f"{name} is of {state._game.name}, not {game.name}")
    return state._positions


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
