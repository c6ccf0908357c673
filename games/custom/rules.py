"""What a user's rules share as packed rules, whether they are compiled or work on batches."""

import functools
import inspect
import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.core import options
from sparring.core.errors import NotInvertibleError, SparringError
from sparring.core.loading import from_portable, portable
from sparring.core.random_keys import derive, numbered_keys
from sparring.core.validation import array, as_array, brief, whole_number
from sparring.games.arrays import (
    OVER,
    PLY,
    Bytes,
    Flags,
    Ints,
    Position,
    Positions,
    any_true,
    identities,
    moves_made,
    players,
)
from sparring.games.custom.interface import Array, BaseRules
from sparring.games.rules import BINARY, PackedRules

BOARD = OVER + 1  # The column at which the board's bytes begin.
_SIZE_LIMIT = 30_000  # The limit on actions and on plies, which are stored in 16 bits.
_GAMES_TRIED, _POSITIONS_TRIED = 32, 256


class CustomRules(PackedRules):
    """Positions are `PLY`, `OVER` and then the board's bytes."""

    def __init__(self, family: str, kind: type[BaseRules], /, **given: Any) -> None:
        defaults = {p.name: p.default for p in inspect.signature(kind).parameters.values()}
        self.name = options.join(family, given, defaults)
        self._made_from = family, given
        try:
            self.own = kind(**given)
        except Exception as error:
            raise SparringError(f"cannot make {self.name}: {brief(error)}") from error
        self.action_count, self.max_plies, self.max_margin = (
            whole_number(f"{self.name}: {name}", getattr(self.own, name, None), 1, _SIZE_LIMIT)
            for name in ("action_count", "max_plies", "max_margin")
        )
        board = as_array(self.call("start"))
        if board is None or board.dtype.kind not in "biu" or not board.size:
            raise SparringError(f"{self.name}: start must return integers, not {brief(board)}")
        self.board = board.copy()

    def __reduce__(self) -> Any:
        family, given = self._made_from
        return _remade, (type(self), family, portable(type(self.own)), given)

    @abstractmethod
    def _are_over(self, positions: Positions) -> Flags:
        """Ask the rules, whatever the column `OVER` says."""

    @abstractmethod
    def _observations(self, positions: Positions) -> Array:
        """Ask the rules, without holding them to the `observation_range`."""

    @functools.cached_property
    def _start(self) -> Positions:
        start = self.at(self.board[None], np.zeros(1, np.int64))
        if start[0, OVER]:
            raise SparringError(f"{self.name}: is_over is true at the start")
        return start

    @functools.cached_property
    def observation_range(self) -> tuple[int, int]:
        match self.own.observation_range:
            case None:
                seen = self._observations(np.concatenate(_random_games(self)))
                if seen.min() < 0:
                    return -128, 127
                return BINARY if seen.max() <= 1 else (0, 127)
            case (low, high):
                name = f"{self.name}: the %s end of observation_range"
                return whole_number(name % "lower", low, -128, 0), whole_number(
                    name % "upper", high, 1, 127
                )
            case other:
                raise SparringError(f"{self.name}: observation_range is a pair, not {brief(other)}")

    def _check_range(self, least: int, greatest: int) -> None:
        """Raise if observations hold these numbers, but their space does not."""
        if least < 0 or greatest > 1:
            low, high = self.observation_range
            if least < low or greatest > high:
                raise SparringError(
                    f"{self.name}: observe gave {least if least < low else greatest:g}, outside "
                    f"{low} to {high}: give the rules an observation_range that holds it"
                )

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            answer = getattr(self.own, method)(*arguments)
            return list(answer) if isinstance(answer, Iterator) else answer
        except Exception as error:
            raise SparringError(f"{self.name}: {method} raised {brief(error)}") from error

    def at(self, boards: Array, plies: Ints) -> Positions:
        """Pack boards into positions."""
        stored = boards.astype(self.board.dtype, order="C")
        if boards.dtype != stored.dtype and (stored != boards).any():
            raise SparringError(
                f"{self.name}: a board does not fit {stored.dtype}, the start's type"
            )
        positions = np.zeros((len(boards), BOARD + -(-self.board.nbytes // 8)), np.uint64)
        self._boards_in(positions)[:], positions[:, PLY] = stored, plies
        positions[:, OVER] = self._are_over(positions)
        return positions

    def unpack(self, positions: Positions) -> tuple[Array, Ints]:
        """Return copies of the boards, and who is to move."""
        return self._boards_in(positions).copy(), players(positions)

    def _boards_in(self, positions: Positions) -> Array:
        cells = positions[:, BOARD:].view(self.board.dtype)[:, : self.board.size]
        return cells.reshape(-1, *self.board.shape)

    def start(self, count: int = 1) -> Positions:
        return self._start.repeat(count, axis=0)

    def from_observations(self, observations: Bytes) -> Positions:
        boards = self.call("from_observations", observations.copy())
        if boards is None:
            rows = [self._rows_by_observation.get(each.tobytes(), 0) for each in observations]
            return self.start(0) if self.reachable is None else self.reachable[rows]
        first = np.zeros(len(observations), np.int64)
        return self.at(*self._boards_and_players("from_observations", boards, first))

    def check_invertible(self) -> None:
        if (position := self._unrecoverable) is not None:
            boards, movers = self.unpack(position[None])
            raise SparringError(
                f"{self.name}: the position that is found from an observation does not play on as "
                f"the one observed, {brief(boards[0].tolist())} with player {movers[0]} to move. "
                "Let observe show all that matters, and from_observations return (boards, players)"
            )

    @functools.cached_property
    def _unrecoverable(self) -> Position | None:
        """A position that plays differently once it is rebuilt from its observation, if any."""
        positions = _sample_positions(self)
        twins = self.from_observations(self.observe(positions).observations)
        unlike = positions[~play_alike(self, positions, twins)]
        return unlike[0] if len(unlike) else None

    def moves_left(self, positions: Positions) -> Ints | None:
        # A user's method need not cope with no boards at all.
        counted = self.call("empties", self.unpack(positions if len(positions) else self._start)[0])
        if counted is None:
            return None
        counts = self._checked("empties", counted, (max(len(positions), 1),))
        return counts[: len(positions)].astype(np.int64)

    def symmetric_copies(
        self, observations: NDArray[Any], policies: NDArray[Any]
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        yield observations, policies
        copies = self.call("symmetries", observations.copy(), policies.copy())
        if not isinstance(copies, list | tuple) or any(
            not isinstance(pair, list | tuple) or len(pair) != 2 for pair in copies
        ):
            raise SparringError(f"{self.name}: symmetries must give (observations, policies) pairs")
        for boards, rows in copies:
            yield (
                self._checked("symmetries", boards, observations.shape, "biuf"),
                self._checked("symmetries", rows, policies.shape, "biuf"),
            )

    def repeating_position(self) -> Position | None:
        if (every := self.reachable) is None:
            return None
        rows, _, step = self.successors(every, self.legal(every))
        numbers = {name: row for row, name in enumerate(identities(every))}
        reached = np.array([numbers[name] for name in identities(step.positions)])
        if (reached > rows).all():  # No move leads back, as in most games.
            return None
        from scipy.sparse import coo_array, csgraph

        moves = coo_array((np.ones(len(rows)), (rows, reached)), (len(every), len(every)))
        groups = csgraph.connected_components(moves, connection="strong")[1]
        repeating = every[np.bincount(groups)[groups] > 1]
        return repeating[0] if len(repeating) else None

    def codes(self, positions: Positions) -> NDArray[np.uint64]:
        """Hash the board and the player to 64 bits."""
        codes = numbered_keys(0, players(positions))
        for column in positions.T[BOARD:]:
            codes = derive(codes ^ column, 1)
        return codes

    @functools.cached_property
    def _rows_by_observation(self) -> dict[bytes, int]:
        if self.reachable is None:
            raise NotInvertibleError(
                f"{self.name} has too many positions to look an observation up: "
                "give its rules a from_observations method"
            )
        observations = self.observe(self.reachable).observations
        return {seen.tobytes(): row for row, seen in enumerate(observations)}

    def _boards_and_players(self, method: str, answer: Any, usual: Ints) -> tuple[Array, Ints]:
        """Check an answer that is boards, with the `usual` players to move, or else a pair."""
        is_pair = isinstance(answer, tuple) and len(answer) == 2
        # Two boards in a tuple look like a pair, but then the first has one axis too few.
        is_pair = is_pair and getattr(as_array(answer[0]), "ndim", None) != self.board.ndim
        boards = self._checked(
            method, answer[0] if is_pair else answer, (len(usual), *self.board.shape)
        )
        if not is_pair:
            return boards, usual
        movers = self._checked(method, answer[1], usual.shape).astype(np.int64)
        if any_true(movers & ~1 != 0):
            raise SparringError(f"{self.name}: {method} must give the players as 0 or 1")
        return boards, movers

    def _checked(
        self, method: str, answer: Any, shape: tuple[int, ...], kinds: str = "biu"
    ) -> Array:
        return array(f"{self.name}: what {method} returns", answer, shape, kinds)


def _random_games(rules: PackedRules) -> list[Positions]:
    """Play some random games, and return the positions after each ply."""
    met, keys = [rules.start(_GAMES_TRIED)], numbered_keys(0, np.arange(_GAMES_TRIED))
    while len(going := met[-1][met[-1][:, OVER] == 0]) and len(met) <= rules.max_plies:
        actions = rules.random_actions(going, derive(keys[: len(going)], len(met)))
        met.append(rules.play(going, actions))
    return met


def _sample_positions(rules: PackedRules) -> Positions:
    """Take unfinished positions from all stages of some random games."""
    met = _random_games(rules)[: rules.max_plies]
    positions = np.concatenate(met)[_GAMES_TRIED - 1 :]  # Keep only one copy of the start.
    positions = positions[positions[:, OVER] == 0]
    sample: Positions = positions[:: math.ceil(len(positions) / _POSITIONS_TRIED)]
    return sample


def play_alike(
    rules: PackedRules, positions: Positions, twins: Positions, symmetry: int = 0
) -> Flags:
    """Play the same random game from each position and its twin, and say whether they agree.

    The twin's observations and actions are the position's under symmetry number `symmetry`.
    """
    alike, rows = np.ones(len(positions), np.bool_), np.arange(len(positions))
    keys = numbered_keys(1, rows)
    one, other = rules.observe(positions), rules.observe(twins)
    for ply in itertools.count():
        going, actions = ~one.over, np.zeros(len(rows), np.int64)
        actions[going] = rules.random_actions(one.positions[going], derive(keys[rows[going]], ply))
        marked = one.masks.astype(float)  # A 2 marks the action, to follow it through the symmetry.
        marked[going, actions[going]] = 2
        copies = rules.symmetric_copies(one.observations, marked)
        observations, marked = next(itertools.islice(copies, symmetry, None))
        same = same_rows(observations, other.observations) & same_rows(marked > 0, other.masks)
        same &= one.over == other.over
        same &= rules.final_margins(one.positions) == rules.final_margins(other.positions)
        alike[rows[~same]] = False
        going &= same & (moves_made(one.positions) < rules.max_plies)  # Positions may repeat.
        if not len(rows := rows[going]):
            break
        one = rules.step(one.positions[going], actions[going])
        other = rules.step(other.positions[going], marked[going].argmax(axis=1))
    return alike


def same_rows(one: np.ndarray, other: np.ndarray) -> Flags:
    same: Flags = (one == other).reshape(len(one), -1).all(axis=1)
    return same


def _remade(
    packed: type[CustomRules], family: str, kind: Any, given: dict[str, Any]
) -> CustomRules:
    return packed(family, from_portable(kind), **given)
