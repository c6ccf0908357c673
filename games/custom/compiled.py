"""A user's `CompiledRules` as packed rules.

Only the user's methods are compiled for each game, into `entry.operate`. The stepper here, the
solver and UCT are compiled once for all games, and call that function by its address.
"""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import SparringError
from sparring.core.intrinsics import address_of, call_at, signed
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys
from sparring.core.validation import brief, whole_number
from sparring.games.arrays import (
    AGAIN,
    OVER,
    PLY,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Floats,
    Ints,
    Moves,
    Position,
    Positions,
    Step,
    copy,
)
from sparring.games.custom import entry
from sparring.games.custom.compiler.program import Program
from sparring.games.custom.interface import CompiledRules
from sparring.games.custom.rules import CustomRules
from sparring.games.rules import max_plies_error

Words: TypeAlias = Ints
"""A game as kernels take it: the words of its `Program`."""
Listed: TypeAlias = NDArray[np.int16]  # Room for the legal actions, and then for a game's moves.

_USUAL_PLIES = 256
_MOST_OBSERVED = 1 << 24


# What kernels ask of a game


@inline
def _ask(game: Words, operation: int, position: Position, number: int, out: int) -> int:
    return call_at(game[0], (address_of(game), operation, address_of(position), number, out))


@inline
def play(game: Words, position: Position, action: int) -> int:
    """Play a legal action in place. Return 1 if the same player moves again, and otherwise -1."""
    return _ask(game, entry.PLAY, position, action, 0)


@inline
def list_legal(game: Words, position: Position, listed: Listed) -> int:
    """List the legal actions of an unfinished game, and count them."""
    return _ask(game, entry.LEGAL, position, 0, address_of(listed))


@inline
def mark_legal(game: Words, position: Position, listed: Listed, mask: Any) -> None:
    for action in range(len(mask)):
        mask[action] = False
    for n in range(list_legal(game, position, listed)):
        mask[np.uint64(listed[n])] = True


@inline
def roll_out(game: Words, position: Position, listed: Listed, key: np.uint64) -> int:
    """Play at random to the end or to `max_plies`, as UCT draws its moves. Return their count."""
    return _ask(game, entry.ROLL_OUT, position, signed(key), address_of(listed))


@inline
def result(game: Words, finished: Position) -> int:
    return _ask(game, entry.RESULT, finished, 0, 0)


@inline
def bounds(game: Words, position: Position) -> tuple[int, int]:
    """Return what is certain of the value for the side to move, in a game that may be over."""
    if position[OVER]:
        margin = result(game, position)
        return margin, margin
    packed = _ask(game, entry.BOUNDS, position, 0, 0)
    return packed >> 32, (packed >> 32) + (packed & AGAIN - 1)


@inline
def write_priorities(game: Words, position: Position, out: Any) -> None:
    for action in range(len(out)):
        out[action] = 0
    _ask(game, entry.PRIORITIES, position, 0, address_of(out))


# Batches


@kernel
def _advance(
    game: Words,
    listed: Listed,
    before: Positions,
    actions: Actions,
    after: Positions,
    rewards: Floats,
    over: Flags,
    forfeits: Flags,
    observations: Bytes,
    masks: Bytes,
) -> tuple[int, int]:
    """Step each game, and return the least and the greatest number observed."""
    least = greatest = np.int8(0)
    for i in range(len(before)):
        position, action, rewards[i], forfeits[i] = after[i], actions[i], 0, False
        copy(before[i], position)
        if action != WAIT:
            if position[OVER]:
                position[PLY] += np.uint64(1)
            elif _ask(game, entry.IS_LEGAL, position, action, 0):
                sign = play(game, position, action)
                if position[OVER]:
                    margin = result(game, position)
                    rewards[i] = sign * ((margin > 0) - (margin < 0))
            else:
                position[PLY] += np.uint64(1)
                position[OVER], rewards[i], forfeits[i] = 1, -1, True
        over[i] = position[OVER] != 0
        if len(observations):
            seen, mask = observations[i], masks[i]
            for cell in range(len(seen)):
                seen[cell] = 0
            _ask(game, entry.OBSERVE, position, 0, address_of(seen))
            for cell in range(len(seen)):
                least, greatest = min(least, seen[cell]), max(greatest, seen[cell])
            if over[i]:
                for each in range(len(mask)):
                    mask[each] = 1
            else:
                mark_legal(game, position, listed, mask)
    return least, greatest  # type: ignore[return-value]


@kernel
def _mark_all_legal(game: Words, listed: Listed, positions: Positions, masks: Flags) -> None:
    for i in range(len(positions)):
        if not positions[i, OVER]:
            mark_legal(game, positions[i], listed, masks[i])


@kernel
def _ask_of_each(
    game: Words,
    _: Listed,
    positions: Positions,
    operation: int,
    outs: NDArray[np.int32],
    answers: Ints,
) -> None:
    for i in range(len(positions)):
        answers[i] = _ask(game, operation, positions[i], 0, address_of(outs[i]))


@kernel
def _play_randomly(
    game: Words,
    listed: Listed,
    starts: Positions,
    keys: Keys,
    first: int,
    dealt: Ints,
    finals: Positions,
    moves: Moves,
) -> int:
    """Write each game's moves after its `dealt` ones, and return the greatest length."""
    longest = 0
    for i in range(len(starts)):
        copy(starts[i], finals[i])
        length = _ask(game, entry.PLAY_OUT, finals[i], signed(keys[i]), address_of(listed))
        copy(listed[first : first + min(length, moves.shape[1] - dealt[i])], moves[i, dealt[i] :])
        longest = max(longest, dealt[i] + length)
    return longest


class JittedRules(CustomRules):
    """Nothing is compiled until the game is first played."""

    is_compiled = True
    variables: tuple[str, ...] = ()
    """The attributes of the rules that may change without compiling them again."""

    def __init__(self, *arguments: Any, **given: Any) -> None:
        super().__init__(*arguments, **given)
        name, shape = (
            f"{self.name}: observation_shape",
            getattr(self.own, "observation_shape", None),
        )
        if not (isinstance(shape, tuple | list) and shape):
            raise SparringError(f"{name} must be a tuple of lengths, not {brief(shape)}")
        self.observation_shape = tuple(whole_number(name, each, 1) for each in shape)
        for method in entry.RETURNS:
            wanted = list(inspect.signature(getattr(CompiledRules, method)).parameters)
            try:
                inspect.signature(getattr(self.own, method)).bind(*wanted[1:])
            except TypeError:
                raise SparringError(
                    f"{self.name}: {method} must take ({', '.join(wanted)})"
                ) from None
        self._cells = whole_number(f"{name}'s size", math.prod(shape), 1, _MOST_OBSERVED)

    @functools.cached_property
    def _program(self) -> Program:
        checked = "action_count", "max_plies", "max_margin", "observation_shape"
        given = {name: getattr(self, name) for name in checked}
        given |= {"_sparring_dtype": self.board.dtype.type, "_sparring_shape": self.board.shape}
        return Program(self.name, self.own, entry.operate, given, entry.RETURNS, self.variables)

    @functools.cached_property
    def words(self) -> Words:
        return np.array(self._program.words, np.int64)

    @property
    def identity(self) -> object:
        """The code's address, and those of the large arrays."""
        return tuple(self._program.words)

    def __reduce__(self) -> Any:
        return *super().__reduce__(), {"digest": self._program.digest}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker reads the rules' files itself, so they may differ from what was loaded."""
        if self._program.digest != state["digest"]:
            raise SparringError(
                f"a worker found other rules for {self.name}, since a file or a constant of theirs "
                "has changed: start Python again, or use one worker"
            )

    def new_list(self) -> Listed:
        return np.empty(self.action_count + self.max_plies + 2, np.int16)

    def run(self, compiled: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel whose first argument is the game, and explain what the rules raise."""
        words = self.words
        try:
            return compiled(words, *arguments)
        except Exception as error:
            raise self._explained(error) from error

    def _run_on_rows(self, compiled: Callable[..., Any], positions: Positions, *rest: Any) -> Any:
        """Like `run`, for a kernel that works row by row, so that an error can name its board."""
        words, positions = self.words, np.ascontiguousarray(positions)
        try:
            return compiled(words, self.new_list(), positions, *rest)
        except Exception as error:
            if len(positions) > 1:
                for half in slice(len(positions) // 2), slice(len(positions) // 2, None):
                    parts = (it[half] if np.ndim(it) else it for it in (positions, *rest))
                    self._run_on_rows(compiled, *parts)
            (board,), (player,) = self.unpack(positions[:1])
            where = f", at or after the board {brief(board.tolist())} with player {player} to move"
            raise self._explained(error, where) from error

    def _explained(self, error: Exception, where: str = "") -> SparringError:
        if isinstance(error, SparringError):
            return error
        if isinstance(error, entry.TooManyPlies):
            return max_plies_error(self.name, self.max_plies)
        cause = error if isinstance(error, entry.BrokenPromise) else self._program.explain(error)
        return SparringError(f"{self.name}: {cause}{where}")

    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        self._check_range(*self._advance_unchecked(positions, actions, out))

    def _advance_unchecked(self, positions: Positions, actions: Actions, out: Step) -> Any:
        flat = out.observations.reshape(-1, self._cells)
        return self._run_on_rows(_advance, positions, actions, *out[:4], flat, out.masks)

    def legal(self, positions: Positions) -> Flags:
        masks = np.zeros((len(positions), self.action_count), np.bool_)
        self._run_on_rows(_mark_all_legal, positions, masks)
        return masks

    def play_randomly(
        self, starts: Positions, keys: Keys, opening: Ints
    ) -> tuple[Positions, Moves]:
        """Finish games as two random agents would, and return their ends and all their moves."""
        dealt, finals = (opening != WAIT).sum(axis=1), np.empty(starts.shape, np.uint64)
        longest, moves = opening.shape[1] + _USUAL_PLIES, np.empty((0, 0), np.int16)
        while longest > moves.shape[1]:  # If a game was too long to be written, play them again.
            moves = np.full((len(keys), longest), WAIT, np.int16)
            moves[:, : opening.shape[1]] = opening
            longest = self._run_on_rows(
                _play_randomly, starts, keys, self.action_count, dealt, finals, moves
            )
        return finals, moves[:, :longest]

    def margins(self, finished: Positions) -> Ints:
        return self._answers(entry.RESULT, finished)

    def _are_over(self, positions: Positions) -> Flags:
        return np.asarray(self._answers(entry.IS_OVER, positions) != 0)

    def hooks(self, unfinished: Positions) -> tuple[Ints, Ints, Flags]:
        """Return each position's `bounds`, and its legal moves that `priorities` leaves."""
        lows, widths = np.divmod(self._answers(entry.BOUNDS, unfinished), 1 << 32)
        kept, rows = self.legal(unfinished), widths.nonzero()[0]
        priorities = np.zeros((len(rows), self.action_count), np.int32)
        self._answers(entry.PRIORITIES, unfinished[rows], priorities)
        kept[rows] &= priorities >= 0
        return lows, lows + widths, kept

    def _answers(self, operation: int, positions: Positions, outs: Any = None) -> Ints:
        answers = np.empty(len(positions), np.int64)
        outs = np.empty((len(positions), 0), np.int32) if outs is None else outs
        self._run_on_rows(_ask_of_each, positions, operation, outs, answers)
        return answers

    def _observations(self, positions: Positions) -> Bytes:
        out = self.new_step(positions, observe=True)
        self._advance_unchecked(positions, np.full(len(positions), WAIT), out)
        return out.observations
