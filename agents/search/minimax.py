"""The solver for any game: alpha-beta with a transposition table, on batches of positions.

A call of a user's rules costs about as much for one position as for a hundred, so the search goes
in rounds. The table holds each position that has been met, its children, and bounds on its value.
In a round, a null-window search ("is the value at least `goal`?") walks the table, tightens the
bounds, and lists the positions at which it has to wait. The rules then expand all those at once.

Nothing is known of the game, so moves are ordered by proof numbers (Allis): the first is the one
that leaves the fewest replies to answer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search.solver import DEFAULT_MEMORY_MB, Solver
from sparring.core.errors import TooLargeError
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import below, mix
from sparring.games.arrays import OVER, PLY, Ints, Position, Positions, copy, for_movers, player_in
from sparring.games.rules import PackedRules, max_plies_error, repeat_error

_MOST_ROOTS = 8192
# Children expanded for each node in a round. One prunes best, but starves the batch.
_MOVES_AT_ONCE = 2
_SMALL_ROUND, _LARGE_ROUND = 128, 2048  # Positions to expand: for one root, and for many.
_NONE = _ON_PATH = -1
_NODES, _EDGES, _ROUNDS = range(3)  # Indices into `_Table.counts`.

_NODE = np.dtype(
    [
        ("low", np.int16),  # Bounds on its value.
        ("high", np.int16),
        ("children", np.int32),  # Finished games are not kept: they only raise `low`.
        ("first_edge", np.int32),  # _NONE until it is expanded.
        ("proof", np.int32),  # How hard it looks to show that it reaches its goal,
        ("disproof", np.int32),  # and that it does not.
        ("waits_in", np.int32),  # The last round in which its search had to wait, or _ON_PATH.
    ]
)


class _Table(NamedTuple):
    nodes: NDArray[np.void]
    positions: Positions  # One for each node.
    edges: NDArray[np.int32]  # For each child, twice its number, plus 1 if the turn changes.
    slots: NDArray[np.int32]  # A hash table of the nodes' numbers, plus 1.
    counts: Ints  # How many nodes, edges and rounds there are so far.
    max_margin: int


class Minimax(Solver):
    def __init__(
        self, rules: PackedRules, memory_mb: int = DEFAULT_MEMORY_MB, threads: int = 1
    ) -> None:
        super().__init__(rules)
        self._memory_mb, self._width = memory_mb, rules.start().shape[1]
        self._node_bytes = _NODE.itemsize + 8 * self._width + 8  # With its position and slots.
        self._path = np.empty((rules.max_plies + 2, 3), np.int64)
        self._clear()

    def values(self, positions: Positions) -> Ints:
        """Solve in batches, clearing the table when it fills. After a failure, try one root."""
        values = self.rules.final_margins(positions)
        unsolved = np.flatnonzero(positions[:, OVER] == 0)
        size = most = max(1, min(_MOST_ROOTS, len(self._table.nodes) // 4))
        while len(rows := unsolved[:size]):
            if self._room() < len(rows):
                self._clear()
            has_whole_table = len(rows) == 1 and not self._table.counts[_NODES]
            found = self._search(positions[rows])
            values[rows], left = found["low"], rows[found["low"] < found["high"]]
            unsolved = np.concatenate([left, unsolved[size:]])
            size = 1 if len(left) == len(rows) else min(2 * size, most)
            if len(left):
                self._clear()
                if has_whole_table:
                    raise TooLargeError(
                        f"{self.rules.name} is too large to solve from here in "
                        f"{self._memory_mb:,} MB: start later in the game, or use solve with a "
                        "larger memory_mb"
                    )
        return values

    def _search(self, positions: Positions) -> NDArray[np.void]:
        """Search until all the positions are solved or the table is full. Return their nodes."""
        rules, table, roots = self.rules, self._table, np.empty(len(positions), np.int64)
        _add_roots(table, positions, roots)
        while not self.stop[0]:
            size = min(_SMALL_ROUND + len(roots), _LARGE_ROUND, self._room() // rules.action_count)
            listed = np.empty(max(size, 1), np.int64)
            count, stuck = _walk(table, self._path, roots, listed)
            if stuck != _NONE:
                self._clear()
                if table.nodes["waits_in"][stuck] == _ON_PATH:
                    raise repeat_error(rules.name)
                raise max_plies_error(rules.name, rules.max_plies)
            if not count:
                if ((found := table.nodes[roots])["low"] == found["high"]).all():
                    return found
                continue
            rows, actions = rules.legal(table.positions[listed[:count]]).nonzero()
            if len(rows) > self._room():
                return table.nodes[roots]
            parents = listed[rows]
            children = rules.play(before := table.positions[parents], np.ascontiguousarray(actions))
            margins = for_movers(before, children, rules.final_margins(children))
            _expand(table, parents, children, margins)
            self.nodes += len(children)
        raise InterruptedError

    def _room(self) -> int:
        """How many more children fit."""
        table = self._table
        nodes, edges, _ = map(int, table.counts)
        free = (self._memory_mb << 20) - nodes * self._node_bytes - 4 * edges
        return min(
            free // (self._node_bytes + 4), len(table.nodes) - nodes, len(table.edges) - edges
        )

    def _clear(self) -> None:
        """Allocate nodes and edges each to fill the memory, since unused pages cost nothing."""
        memory = self._memory_mb << 20
        nodes = min(memory // self._node_bytes + 1, 1 << 30)
        self._table = _Table(
            np.empty(nodes, _NODE),
            np.empty((nodes, self._width), np.uint64),
            np.empty(min(memory // 4, 1 << 31), np.int32),
            np.zeros(2 * nodes, np.int32),
            np.zeros(3, np.int64),
            self.rules.max_margin,
        )


@kernel
def _walk(table: _Table, path: Ints, roots: Ints, listed: Ints) -> tuple[int, int]:
    """List one round's nodes to expand. Return their count, and any where a game never ends."""
    table.counts[_ROUNDS] += 1
    count, this_round = 0, table.counts[_ROUNDS]
    for first in roots:
        root = table.nodes[first]
        while root.low < root.high and root.waits_in != this_round and count < len(listed):
            depth = 0
            path[0, 0], path[0, 1], path[0, 2] = first, count, (root.low + root.high + 1) // 2
            while depth >= 0:
                number, count_before, goal = path[depth, 0], path[depth, 1], path[depth, 2]
                node = table.nodes[number]
                edge = _tighten(table, number, goal)
                child = edge >> 1
                if not node.low < goal <= node.high:  # A cut-off: nothing below it is needed.
                    node.waits_in, count, depth = 0, count_before, depth - 1
                elif edge == _NONE or count == len(listed):
                    if node.first_edge == _NONE:
                        listed[count], count = number, count + 1
                    node.waits_in, depth = this_round, depth - 1
                elif table.nodes[child].waits_in == _ON_PATH or depth + 1 == len(path):
                    return count, child
                else:
                    node.waits_in, depth = _ON_PATH, depth + 1
                    path[depth, 0], path[depth, 1] = child, count
                    # The same question, as the other player may see it.
                    path[depth, 2] = 1 - goal if edge & 1 else goal
    return count, _NONE


@inline
def _tighten(table: _Table, number: int, goal: int) -> int:
    """Bring a node up to date with its children. Return the next edge to search, if any."""
    node, best = table.nodes[number], _NONE
    if node.first_edge == _NONE:
        return best
    high, waiting, undecided, easiest, hardest = node.low, 0, 0, 1 << 30, 0
    least_proof = 0
    for at in range(node.first_edge, node.first_edge + node.children):
        edge = table.edges[at]
        child = table.nodes[edge >> 1]
        if edge & 1:
            least, most, proof, disproof = -child.high, -child.low, child.disproof, child.proof
        else:
            least, most, proof, disproof = child.low, child.high, child.proof, child.disproof
        node.low, high = max(node.low, least), max(high, most)
        if most >= goal:
            easiest, hardest = min(easiest, proof), max(hardest, disproof)
            undecided += 1
            if child.waits_in == table.counts[_ROUNDS]:
                waiting += 1
            elif best == _NONE or proof < least_proof:
                best, least_proof = edge, proof
    # A sum of the children's proofs would count each transposition many times over.
    node.high, node.proof, node.disproof = high, easiest, hardest + undecided - 1
    return best if waiting < _MOVES_AT_ONCE else _NONE


@kernel
def _expand(table: _Table, parents: Ints, children: Positions, margins: Ints) -> None:
    for i in range(len(parents)):
        if children[i, OVER]:
            table.nodes[parents[i]].low = max(table.nodes[parents[i]].low, margins[i])
    for i in range(len(parents)):
        node = table.nodes[parents[i]]
        if node.first_edge == _NONE:
            node.first_edge = table.counts[_EDGES]
        if not children[i, OVER] and node.low < table.max_margin:
            turn_changes = player_in(children[i]) != player_in(table.positions[parents[i]])
            table.edges[table.counts[_EDGES]] = 2 * _find_or_add(table, children[i]) + turn_changes
            table.counts[_EDGES] += 1
            node.children += 1


@kernel
def _add_roots(table: _Table, positions: Positions, numbers: Ints) -> None:
    for i in range(len(positions)):
        numbers[i] = _find_or_add(table, positions[i])


@inline
def _find_or_add(table: _Table, position: Position) -> int:
    """Positions are compared whole, so no collision of hashes can make a value wrong."""
    code = player = position[PLY] & np.uint64(1)
    for column in range(OVER + 1, len(position)):
        code = mix(code, 1) ^ position[column]
    slot, number = below(mix(code, 1), len(table.slots)), 0
    while table.slots[slot]:
        number = table.slots[slot] - 1
        difference = (table.positions[number, PLY] & np.uint64(1)) ^ player
        for column in range(OVER + 1, len(position)):
            difference |= table.positions[number, column] ^ position[column]
        if not difference:
            return int(number)
        slot = (slot + 1) % len(table.slots)
    number = table.counts[_NODES]
    table.slots[slot] = table.counts[_NODES] = number + 1
    copy(position, table.positions[number])
    node = table.nodes[number]
    node.low, node.high, node.proof, node.disproof = -table.max_margin, table.max_margin, 1, 1
    node.children, node.first_edge, node.waits_in = 0, _NONE, 0
    return int(number)
