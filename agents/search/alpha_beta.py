"""The solver of compiled rules: depth-first alpha-beta, with null windows and a table of bounds.

Each search asks whether a position's value is at least some goal, and the goals close in on the
value. Before a node searches any child, it looks at what the game's `bounds` and the table say of
every one, which often settles it. It tries the rest by the game's `priorities`, then by their
bounds, and then by how often each action has caused a cut-off (Schaeffer's history heuristic).

The table holds whole boards, so no collision of hashes can make a value wrong. A new entry replaces
whichever of two old ones took less work to find.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search.solver import DEFAULT_MEMORY_MB, Solver
from sparring.core.errors import SparringError, TooLargeError
from sparring.core.intrinsics import prefetch, read_shared, signed
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import below
from sparring.games.arrays import (
    OVER,
    PLY,
    Flags,
    Ints,
    Position,
    Positions,
    copy,
    for_movers,
    identities,
    player_in,
)
from sparring.games.custom import compiled
from sparring.games.custom.compiled import JittedRules, Listed, Words
from sparring.games.custom.rules import BOARD
from sparring.games.rules import repeat_error

_NODES, _MOST_NODES, _DEPTH = range(3)  # Indices into `_Search.counts`.
_SOLVED, _STOPPED, _ALL_PRUNED = range(3)
_NO_VALUE = -(1 << 15)
_UNKNOWN = _NO_VALUE << 48 | 0x7FFF << 32  # An entry with the widest bounds.
_WORK = np.uint64(0xFFFFFFFC)

_FRAME = np.dtype(
    [
        ("goal", np.int32),
        ("best", np.int32),  # A lower bound if it reaches the goal, and in the end an upper one.
        ("count", np.int32),  # How many moves are to be searched,
        ("tried", np.int32),  # and how many of those have been begun.
        ("sign", np.int64),  # 1 if the move being searched keeps the turn, and otherwise -1.
        ("slot", np.uint64),
        ("nodes_before", np.int64),
    ]
)
_CHILD = np.dtype(
    [("slot", np.uint64)] + [(name, np.int64) for name in ("action", "sign", "low", "high", "rank")]
)


class _Search(NamedTuple):
    table: NDArray[np.uint64]  # Pairs of entries. Each is a word from `_store`, and then the board.
    line: Positions  # From the root down.
    frames: NDArray[np.void]  # One for each position of the line,
    moves: NDArray[np.int16]  # and its moves in the order in which to try them.
    history: Ints  # (2, action_count)
    counts: Ints
    stop: Ints
    lopsided: int  # Half of the greatest margin.
    # Room for one node's children.
    legal: Listed
    priorities: NDArray[np.int32]
    children: NDArray[np.void]
    positions: Positions


class AlphaBeta(Solver):
    rules: JittedRules

    def __init__(
        self, rules: JittedRules, memory_mb: int = DEFAULT_MEMORY_MB, threads: int = 1
    ) -> None:
        super().__init__(rules)
        width, actions, depths = rules.start().shape[1], rules.action_count, rules.max_plies + 2
        self._search = _Search(
            _new_table(memory_mb, width),
            np.empty((depths, width), np.uint64),
            np.empty(depths, _FRAME),
            np.empty((depths, actions), np.int16),
            np.zeros((2, actions), np.int64),
            np.zeros(3, np.int64),
            self.stop,
            (rules.max_margin + 1) // 2,
            np.empty(actions, np.int16),
            np.empty(actions, np.int32),
            np.empty(actions, _CHILD),
            np.empty((actions, width), np.uint64),
        )

    def values(self, positions: Positions) -> Ints:
        most = np.full(len(positions), self.rules.max_margin)
        self.bounds = -most, most
        return self._narrow(positions, *self.bounds)

    def best_moves(self, positions: Positions, values: Ints) -> Flags:
        """Ask only whether each move reaches the value, and not by how much it falls short."""
        best = self.rules.legal(positions)
        rows, actions, step = self.rules.successors(positions, best)
        before, after = positions[rows], step.positions
        ends = [for_movers(before, after, values[rows] - short) for short in (0, 1)]
        found = self._narrow(after, np.minimum(*ends), np.maximum(*ends))
        best[rows, actions] = found == ends[0]
        return best

    def _narrow(self, positions: Positions, lows: Ints, highs: Ints) -> Ints:
        """Move each pair of bounds together, until they meet at the value, or as near as can be."""
        rules, search = self.rules, self._search
        search.counts[:] = 0, self.most_nodes - self.nodes, 0
        try:
            outcome = rules.run(_solve, search, np.ascontiguousarray(positions), lows, highs)
        except SparringError:
            line = identities(search.line[: search.counts[_DEPTH] + 1])
            if len(set(line)) < len(line):
                raise repeat_error(rules.name) from None
            raise
        finally:
            self.nodes += int(search.counts[_NODES])
        if outcome == _ALL_PRUNED:
            (board,), (player,) = rules.unpack(search.line[search.counts[_DEPTH], None])
            raise SparringError(
                f"{rules.name}: priorities prunes every legal move, on the board {board.tolist()} "
                f"with player {player} to move"
            )
        if outcome == _STOPPED:
            raise InterruptedError if self.stop[0] else TooLargeError(f"{rules.name} is too large")
        return lows


@kernel
def _solve(game: Words, search: _Search, roots: Positions, lows: Ints, highs: Ints) -> int:
    root = search.line[0]
    for i in range(len(roots)):
        copy(roots[i], root)
        root[PLY] &= np.uint64(1)
        low, high = compiled.bounds(game, root)
        while True:
            if low < high:
                low, high = _tightened(search.table[_slot(search.table, root)], root, low, high)
            lows[i], highs[i] = min(max(low, lows[i]), highs[i]), max(min(high, highs[i]), lows[i])
            if lows[i] == highs[i]:
                break
            goal = _next_goal(lows[i], highs[i], search.lopsided)
            outcome = _prove(game, search, goal)
            if outcome != _SOLVED:
                return outcome
            best = search.frames[0].best
            low, high = (best, high) if best >= goal else (low, best)
    return _SOLVED


@inline
def _next_goal(low: int, high: int, lopsided: int) -> int:
    """Ask first about lopsided results, which are quickly ruled out. Then move outwards from 0."""
    middle = (low + high + 1) // 2
    for goal in (lopsided, 1 - lopsided, 1):
        if low < goal <= high:
            return goal
    if low >= lopsided or high <= -lopsided:
        return middle
    return min(middle, low + 1 + low // 4) if low >= 0 else max(middle, high - -high // 4)


@inline
def _prove(game: Words, search: _Search, goal: int) -> int:
    """Find whether the line's first position is worth the goal. Its frame gets the answer."""
    line, frames, counts = search.line, search.frames, search.counts
    depth, frames[0].goal = 0, goal
    while True:
        counts[_DEPTH] = depth
        if read_shared(search.stop, 0) or counts[_NODES] > counts[_MOST_NODES]:
            return _STOPPED
        _expand(game, search, depth)
        frame = frames[depth]
        if frame.best == _NO_VALUE and not frame.count:
            return _ALL_PRUNED
        while frame.best >= frame.goal or frame.tried == frame.count:
            _store(
                search.table[frame.slot], frame, line[depth], counts[_NODES] - frame.nodes_before
            )
            if not depth:
                return _SOLVED
            depth, value = depth - 1, frame.best
            frame = frames[depth]
            frame.best = max(frame.best, frame.sign * value)
            if frame.best >= frame.goal:
                _reward_cut_off(search.history[player_in(line[depth])], search.moves[depth], frame)
        copy(line[depth], line[depth + 1])
        frame.sign = compiled.play(game, line[depth + 1], search.moves[depth, frame.tried])
        frame.tried, depth = frame.tried + 1, depth + 1
        frames[depth].goal = frame.goal if frame.sign > 0 else 1 - frame.goal


@inline
def _expand(game: Words, search: _Search, depth: int) -> None:
    """Fill in a frame: settle it from its children's bounds, or else list the moves to search."""
    table, children = search.table, search.children
    position, frame = search.line[depth], search.frames[depth]
    frame.count, frame.tried, frame.nodes_before = 0, 0, search.counts[_NODES]
    # Its siblings' searches may have settled it.
    frame.slot = _slot(table, position)
    low, high = _tightened(table[frame.slot], position, _NO_VALUE, -_NO_VALUE)
    frame.best = low if low >= frame.goal else high if high < frame.goal else _NO_VALUE
    if frame.best != _NO_VALUE:
        return

    compiled.write_priorities(game, position, search.priorities)
    count = 0
    for action in search.legal[: compiled.list_legal(game, position, search.legal)]:
        if search.priorities[action] >= 0:
            child, after = children[count], search.positions[count]
            copy(position, after)
            child.action, child.sign = action, compiled.play(game, after, action)
            child.slot, count = _slot(table, after), count + 1
            prefetch(table[child.slot], 0)  # The table is slow, so ask the game meanwhile.
    search.counts[_NODES] += count
    for n in range(count):
        child = children[n]
        child.low, child.high = compiled.bounds(game, search.positions[n])
        if _settles(frame, child) and frame.best >= frame.goal:
            return

    history, moves = search.history[player_in(position)], search.moves[depth]
    for n in range(count):
        child = children[n]
        if _settles(frame, child):
            continue
        child.low, child.high = _tightened(
            table[child.slot], search.positions[n], child.low, child.high
        )
        if not _settles(frame, child):
            promise = (search.priorities[child.action] << 18) + child.sign * (
                child.low + child.high
            )
            rank = (promise << 14) + history[child.action]
            at, frame.count = frame.count, frame.count + 1
            while at and children[at - 1].rank < rank:
                children[at].rank, moves[at], at = children[at - 1].rank, moves[at - 1], at - 1
            children[at].rank, moves[at] = rank, child.action
        elif frame.best >= frame.goal:
            return


@inline
def _settles(frame: Any, child: Any) -> bool:
    """If the child's bounds tell whether it reaches the goal, count them in the frame's best."""
    low, high = (child.low, child.high) if child.sign > 0 else (-child.high, -child.low)
    if low < frame.goal <= high:
        return False
    frame.best = max(frame.best, low if low >= frame.goal else high)
    return True


@inline
def _reward_cut_off(history: Ints, moves: NDArray[np.int16], frame: Any) -> None:
    """Promote the move that caused a cut-off over those that were tried before it."""
    for n in range(frame.tried - 1):
        history[moves[n]] = max(history[moves[n]] - 1, -8191)
    last = moves[frame.tried - 1]
    history[last] = min(history[last] + frame.tried - 1, 8191)


# The table


def _new_table(memory_mb: int, width: int) -> NDArray[np.uint64]:
    """Give each pair of entries a row, which begins where a line of the processor's cache does."""
    words = -(-2 * (width - 1) // 8) * 8
    rows = max((memory_mb << 17) // words, 1)
    memory = np.zeros(rows * words + 8, np.uint64)
    return memory[-memory.ctypes.data // 8 % 8 :][: rows * words].reshape(rows, words)


@inline
def _slot(table: NDArray[np.uint64], position: Position) -> np.uint64:
    code = np.uint64(player_in(position))
    for column in range(np.uint64(BOARD), np.uint64(len(position))):
        code = (code ^ code >> 32 ^ position[column]) * np.uint64(0x9E3779B97F4A7C15)
    return np.uint64(below(code, len(table)))


@inline
def _find(pair: NDArray[np.uint64], position: Position) -> tuple[np.uint64, bool]:
    """Return where the position's entry begins and True, or else the entry to replace and False."""
    second, in_use = np.uint64(len(position) - 1), np.uint64(2 + player_in(position))
    one, other = pair[0] & np.uint64(3) ^ in_use, pair[second] & np.uint64(3) ^ in_use
    for column in range(np.uint64(1), second):
        word = position[column + np.uint64(OVER)]
        one, other = one | pair[column] ^ word, other | pair[second + column] ^ word
        if one and other:
            break
    is_cheaper = pair[second] & _WORK < pair[0] & _WORK
    is_second = (other == 0) | (one != 0) & is_cheaper
    return second if is_second else np.uint64(0), (one == 0) | (other == 0)


@inline
def _tightened(
    pair: NDArray[np.uint64], position: Position, low: int, high: int
) -> tuple[int, int]:
    at, is_found = _find(pair, position)
    word = signed(pair[at]) if is_found else _UNKNOWN
    return max(low, word >> 48), min(high, word << 16 >> 48)


@inline
def _store(pair: NDArray[np.uint64], frame: Any, position: Position, work: int) -> None:
    """Keep what a search has proved.

    An entry's first word has, from the top: its two bounds in 16 bits each, the nodes that it took
    to find them, a bit that says that it is in use, and the player to move.
    """
    at, is_found = _find(pair, position)
    word = signed(pair[at]) if is_found else _UNKNOWN
    low, high = word >> 48, word << 16 >> 48
    low, high = (frame.best, high) if frame.best >= frame.goal else (low, frame.best)
    work = min((word & signed(_WORK)) + (work << 2), signed(_WORK))
    pair[at] = low << 48 | (high & 0xFFFF) << 32 | work | 2 | player_in(position)
    for column in range(np.uint64(1), np.uint64(len(position) - 1)):
        pair[at + column] = position[column + np.uint64(OVER)]
