"""The arrays that the unchecked core passes around.

A position is a row of uint64. Its first two columns, `PLY` and `OVER`, mean the same in every
game; the rest belong to the game. `PLY` grows by 1 with a move that hands the turn over, and by
`AGAIN` with one that keeps it. So the player to move is `PLY % 2`, and `moves_made` adds up both.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import signed
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys, mix

Position: TypeAlias = NDArray[np.uint64]  # (width,)
Positions: TypeAlias = NDArray[np.uint64]  # (n, width)
Actions: TypeAlias = NDArray[np.int64]  # (n,)
Moves: TypeAlias = NDArray[np.int16]  # (n, plies): each game's actions, padded with WAIT
Ints: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Float32s: TypeAlias = NDArray[np.float32]

PLY, OVER = 0, 1
AGAIN = 1 << 32
WAIT = -1
"""An action that is not a move: the position stays as it is, and is only observed."""
RESIGN = -2
"""An action that is always illegal. It also stands for an illegal move that was not recorded."""


class Step(NamedTuple):
    """What one ply did to a batch of `n` games."""

    positions: Positions
    rewards: Floats  # (n,), to the side that moved
    over: Flags  # (n,)
    forfeits: Flags  # (n,)
    observations: Bytes  # (n, *observation_shape), for the side now to move
    masks: Bytes  # (n, action_count); all ones in a finished game, which ignores its action


def uniform_probabilities(candidates: Flags) -> Floats:
    """Return probabilities that are uniform over each row's candidates."""
    probabilities: Floats = candidates / candidates.sum(axis=1, keepdims=True)
    return probabilities


def any_true(flags: Flags) -> bool:
    """Return `flags.any()`, several times as fast on a small batch."""
    return 1 in flags.tobytes()


def players(positions: Positions) -> Ints:
    """Return who is to move in each position: 0 or 1."""
    out = np.empty(len(positions), np.int64)
    _players(positions, out)
    return out


@kernel
def _players(positions: Positions, out: Ints) -> None:
    for i in range(len(out)):
        out[i] = player_in(positions[i])


@inline
def player_in(position: Position) -> int:
    return signed(position[PLY]) & 1


@inline
def moves_made_in(position: Position) -> int:
    return (signed(position[PLY]) >> 32) + (signed(position[PLY]) & AGAIN - 1)


def moves_made(positions: Positions) -> Ints:
    """Count the moves of each game. One that was set up with player 1 to move begins at 1."""
    kept, handed_over = np.divmod(positions[:, PLY].astype(np.int64), AGAIN)
    counts: Ints = kept + handed_over
    return counts


def for_movers(before: Positions, after: Positions, values: NDArray[Any]) -> NDArray[Any]:
    """Turn values for the side to move `after` a move into values for the side that made it."""
    hands_over = (before[:, PLY] ^ after[:, PLY]) & 1
    return np.where(hands_over, 0 - values, values)  # `-values` could be -0.0.


def move_keys(game_keys: Keys, positions: Positions) -> Keys:
    out = np.empty(len(game_keys), np.uint64)
    _move_keys(game_keys, positions, out)
    return out


@kernel
def _move_keys(game_keys: Keys, positions: Positions, out: Keys) -> None:
    for i in range(len(out)):
        out[i] = mix(game_keys[i], positions[i, PLY])


@inline
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for column in range(len(source)):
        target[column] = source[column]


def identities(positions: Positions) -> list[bytes]:
    """Return a hashable value for each position, which ignores how many plies led to it."""
    rows = positions.copy()
    rows[:, PLY] &= 1
    as_bytes: list[bytes] = rows.view(f"V{rows.shape[1] * 8}").ravel().tolist()
    return as_bytes
