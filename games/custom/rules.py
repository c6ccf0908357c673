"""A user's `Rules` as packed rules. All that their methods return is checked here."""

import functools
import inspect
import itertools
import math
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
    WAIT,
    Actions,
    Bytes,
    Flags,
    Ints,
    Position,
    Positions,
    Step,
    any_true,
    identities,
    players,
)
from sparring.games.custom.interface import Array, Rules
from sparring.games.rules import PackedRules, max_plies_error

_BOARD = OVER + 1  # The column at which the board's bytes begin.
_SIZE_LIMIT = 30_000  # The limit on actions and on plies, which are stored in 16 bits.
_GAMES_TRIED, _POSITIONS_TRIED = 32, 256


class CustomRules(PackedRules):
    def __init__(self, family: str, kind: type[Rules], /, **given: Any) -> None:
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
        self._start = self.at(board[None], np.zeros(1, np.int64))
        if self._start[0, OVER]:
            raise SparringError(f"{self.name}: is_over is true at the start")
        seen = as_array(self.call("observe", *self.unpack(self._start)))
        self.observation_shape = () if seen is None else seen.shape[1:]
        if not self.observation_shape or 0 in self.observation_shape:
            raise SparringError(f"{self.name}: observe must return an array for each board")
        self.observe(self._start)

    def __reduce__(self) -> Any:
        family, given = self._made_from
        return _remade, (family, portable(type(self.own)), given)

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
        positions = np.zeros((len(boards), _BOARD + -(-self.board.nbytes // 8)), np.uint64)
        self._boards_in(positions)[:], positions[:, PLY] = stored, plies
        positions[:, OVER] = self._ask("is_over", positions, (), "biu") != 0
        return positions

    def unpack(self, positions: Positions) -> tuple[Array, Ints]:
        """Return copies of the boards, and who is to move."""
        return self._boards_in(positions).copy(), players(positions)

    def _boards_in(self, positions: Positions) -> Array:
        cells = positions[:, _BOARD:].view(self.board.dtype)[:, : self.board.size]
        return cells.reshape(-1, *self.board.shape)

    def start(self, count: int = 1) -> Positions:
        return self._start.repeat(count, axis=0)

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
        boards = self._ask("play", positions, self.board.shape, "biu", actions.copy())
        after = self.at(boards, positions[:, PLY].astype(np.int64) + 1)
        if any_true(after[:, PLY] > after[:, OVER] + self.max_plies):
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
        out.rewards[ended] = -np.sign(self.margins(after[ended]))
        out.rewards[forfeited], out.forfeits[forfeited] = -1, True
        if len(out.observations):
            seen = self._ask("observe", after, self.observation_shape, "biuf")
            if ((seen != 0) & (seen != 1)).any():
                raise SparringError(f"{self.name}: observe must return only zeros and ones")
            out.observations[:], out.masks[:] = seen, self.legal(after) | out.over[:, None]

    def margins(self, finished: Positions) -> Ints:
        results = self._ask("result", finished, (), "iu").astype(np.int64)
        if any_true(abs(results) > self.max_margin):
            raise SparringError(
                f"{self.name}: result gave {abs(results).max()}, over max_margin, {self.max_margin}"
            )
        return results

    def from_observations(self, observations: Bytes) -> Positions:
        boards = self.call("from_observations", observations.copy())
        if boards is None:
            rows = [self._rows_by_observation.get(each.tobytes(), 0) for each in observations]
            return self.start(0) if self.reachable is None else self.reachable[rows]
        count = len(observations)
        is_pair = isinstance(boards, tuple) and len(boards) == 2
        boards, movers = boards if is_pair else (boards, np.zeros(count, np.int64))
        movers = self._checked("from_observations", movers, (count,)).astype(np.int64)
        if any_true(movers & ~1 != 0):
            raise SparringError(f"{self.name}: from_observations must give the players as 0 or 1")
        boards = self._checked("from_observations", boards, (count, *self.board.shape))
        return self.at(boards, movers)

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
        for column in positions.T[_BOARD:]:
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

    def _ask(
        self, method: str, positions: Positions, shape: tuple[int, ...], kinds: str, *more: Any
    ) -> Array:
        if not len(positions):
            return np.empty((0, *shape), np.int64)
        answer = self.call(method, *self.unpack(positions), *more)
        return self._checked(method, answer, (len(positions), *shape), kinds)

    def _checked(
        self, method: str, answer: Any, shape: tuple[int, ...], kinds: str = "biu"
    ) -> Array:
        return array(f"{self.name}: what {method} returns", answer, shape, kinds)


def _sample_positions(rules: PackedRules) -> Positions:
    """Take unfinished positions from all stages of some random games."""
    met, keys = [rules.start(_GAMES_TRIED)], numbered_keys(0, np.arange(_GAMES_TRIED))
    while len(going := met[-1]) and len(met) < rules.max_plies:
        actions = rules.random_actions(going, derive(keys[: len(going)], len(met)))
        after = rules.play(going, actions)
        met.append(after[after[:, OVER] == 0])
    positions = np.concatenate(met)[_GAMES_TRIED - 1 :]  # Keep only one copy of the start.
    return positions[:: math.ceil(len(positions) / _POSITIONS_TRIED)]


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
        going &= same & (one.positions[:, PLY] < rules.max_plies)  # Positions may repeat.
        if not len(rows := rows[going]):
            break
        one = rules.step(one.positions[going], actions[going])
        other = rules.step(other.positions[going], marked[going].argmax(axis=1))
    return alike


def same_rows(one: np.ndarray, other: np.ndarray) -> Flags:
    same: Flags = (one == other).reshape(len(one), -1).all(axis=1)
    return same


def _remade(family: str, kind: Any, given: dict[str, Any]) -> CustomRules:
    return CustomRules(family, from_portable(kind), **given)
