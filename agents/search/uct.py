"""Monte Carlo tree search for any game: UCT (Kocsis and Szepesvári), with random rollouts.

A call of a user's rules costs about as much for one position as for a hundred. So each tree has
several simulations under way, and one call moves every simulation of every tree on by a ply.
A visit is counted on the way down and its points at the end, so a simulation that is under way
looks like a loss and turns the others aside. No tree sees another, so the batch changes no move.

Compiled rules run the same search without leaving compiled code, and so choose the same moves.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent, Traits
from sparring.core.errors import SparringError
from sparring.core.interrupts import run_stoppably
from sparring.core.intrinsics import read_shared
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys, below, derive, mix, numbered_keys, pick
from sparring.core.validation import whole_number
from sparring.games.arrays import (
    OVER,
    Actions,
    Flags,
    Floats,
    Ints,
    Position,
    Positions,
    copy,
    moves_made_in,
    player_in,
)
from sparring.games.custom import compiled
from sparring.games.custom.compiled import JittedRules, Listed, Words
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.rules import PackedRules

MAX_SIMULATIONS = 1_000_000
_EXPLORATION = math.sqrt(2)
_MAX_ROLLOUT = 1000  # Plies in the average random game. A game's cost grows as the square of it.
# Bytes for the trees that are searched together. Compiled search is quickest within the cache.
_MEMORY, _COMPILED_MEMORY = 32 << 20, 1 << 20
_PLIES_IN_BATCH, _PLIES_IN_MATCH = 3 * 10**6, 10**7  # A ply takes up to a microsecond.
_FEWEST_GAMES = 10
_SMALL_CALL = 160  # With fewer positions, a call of the rules is mostly overhead.

_NODE = np.dtype(
    [
        ("action", np.int32),  # The move that led here,
        ("mover", np.int32),  # and who made it.
        ("parent", np.int32),
        ("first_child", np.int32),  # 0 for none: the root is nobody's child.
        ("next_sibling", np.int32),
        ("children", np.int16),
        ("is_full", np.int16),  # Whether every legal move has a child.
        ("visits", np.int32),
        ("points", np.float64),  # For the mover: a win is 1 and a draw a half.
    ]
)
_SIMULATION = np.dtype(
    [
        ("key", np.uint64),
        ("tree", np.int64),
        ("node", np.int64),  # The deepest that it has reached.
        ("is_rollout", np.int32),  # Whether it has left the tree.
        ("delay", np.int16),  # A compiled rollout is played at once, but scored in its turn.
        ("margin", np.int16),  # For the side to move, if its game is over.
    ]
)


class _Forest(NamedTuple):
    """The searches of `n` positions."""

    trees: NDArray[np.void]  # (n, nodes)
    sizes: Ints  # Each tree's nodes so far,
    begun: Ints  # and its simulations.
    running: NDArray[np.void]  # The simulations under way. Each has a row in the positions.
    roots: Positions
    keys: Keys
    max_plies: int


class UCT(Agent):
    """Plays the most visited move; of those, the one with the most points."""

    def __init__(self, game: Game, *, simulations: int = 1000) -> None:
        super().__init__(game)
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._at_once = math.isqrt(self._simulations)
        if (plies := _plies_in_game(self.rules, self._simulations)) == math.inf:
            raise SparringError(
                f"mcts plays random games to their end, and those of {game.name} are too long: "
                f"the limit is {_MAX_ROLLOUT:,} plies on average"
            )
        games = int(min(max(_PLIES_IN_MATCH / plies, _FEWEST_GAMES), USUAL_MATCH_GAMES))
        self.traits = Traits(
            releases_gil=self.rules.is_compiled,
            batch_size=int(min(max(_PLIES_IN_BATCH / plies, _SMALL_CALL / self._at_once, 1), 1024)),
            match_games=round(games, 1 - len(str(games))),  # To one significant digit.
        )

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        legal, stop = self.rules.legal(positions), np.zeros(1, np.int64)
        merits, rows = np.where(legal, 0.0, -1.0), np.flatnonzero(legal.sum(axis=1) > 1)
        position_bytes = 8 * positions.shape[1] + self.rules.action_count
        tree_bytes = self._simulations * _NODE.itemsize + self._at_once * 8 * position_bytes
        size = max(1, (_COMPILED_MEMORY if self.rules.is_compiled else _MEMORY) // tree_bytes)

        def search_all() -> None:
            for first in range(0, len(rows), size):
                some = rows[first : first + size]
                merits[some] += self._search(positions[some], keys[some], stop)

        run_stoppably(search_all, stop)
        return pick(merits == merits.max(axis=1, keepdims=True), keys)

    def _search(self, roots: Positions, keys: Keys, stop: Ints) -> Floats:
        """Return each action's visits, plus a tie-breaking fraction that grows with its points."""
        rules, trees = self.rules, np.zeros((len(roots), self._simulations + 1), _NODE)
        sizes, begun = np.ones(len(roots), np.int64), np.full(len(roots), self._at_once)
        running = np.zeros(len(roots) * self._at_once, _SIMULATION)
        running["tree"], numbers = np.divmod(np.arange(len(running)), self._at_once)
        running["key"] = derive(keys[running["tree"]], numbers + 1)
        positions = roots[running["tree"]]
        forest = _Forest(trees, sizes, begun, running, roots, keys, rules.max_plies)
        if isinstance(rules, JittedRules):
            listed, legal = rules.new_list(), np.empty(rules.action_count, np.bool_)
            rules.run(_search_compiled, forest, positions, listed, legal, stop)
        else:
            while (count := len(positions)) and not stop[0]:
                _choose(forest, positions, rules.legal(positions), actions := np.empty(count, int))
                positions = rules.play(positions, actions)
                running["margin"][:count] = rules.final_margins(positions)
                positions = positions[: _finish(forest, positions)]
        if stop[0]:
            raise InterruptedError

        merits = np.zeros((len(roots), rules.action_count))
        rows, nodes = np.nonzero((trees["parent"][:, 1:] == 0) & (trees["visits"][:, 1:] > 0))
        moves = trees[rows, nodes + 1]
        merits[rows, moves["action"]] = moves["visits"] + moves["points"] / (moves["visits"] + 1)
        return merits


def is_quick(rules: PackedRules, simulations: int) -> bool:
    """Whether a match of the default length takes seconds rather than minutes."""
    return _FEWEST_GAMES * _plies_in_game(rules, simulations) <= 3 * _PLIES_IN_MATCH


def _plies_in_game(rules: PackedRules, simulations: int, games: int = 16) -> float:
    """Estimate the plies that one side simulates in a game, from the length of random games."""
    positions, keys, plies = rules.start(games), numbered_keys(0, np.arange(games)), 0
    for ply in range(rules.max_plies):
        if not len(positions := positions[positions[:, OVER] == 0]):
            break
        if (plies := plies + len(positions)) > _MAX_ROLLOUT * games:
            return math.inf
        actions = rules.random_actions(positions, derive(keys[: len(positions)], ply))
        positions = rules.play(positions, actions)
    return simulations * (plies / games) ** 2 / 4


@kernel
def _search_compiled(
    game: Words, forest: _Forest, positions: Positions, listed: Listed, legal: Flags, stop: Ints
) -> None:
    count = len(positions)
    while count and not read_shared(stop, 0):
        for i in range(count):
            simulation, position = forest.running[i], positions[i]
            if simulation.delay:
                simulation.delay -= 1
                continue
            simulation.key = mix(simulation.key, 1)
            if not forest.trees[simulation.tree, simulation.node].is_full:
                compiled.mark_legal(game, position, listed, legal)
            compiled.play(game, position, _descend(forest, simulation, position, legal))
            if simulation.is_rollout:
                simulation.delay = compiled.roll_out(game, position, listed, simulation.key)
            simulation.margin = compiled.result(game, position) if position[OVER] else 0
        count = _finish(forest, positions[:count])


@kernel
def _choose(forest: _Forest, positions: Positions, legal: Flags, actions: Actions) -> None:
    for i in range(len(positions)):
        simulation = forest.running[i]
        simulation.key = mix(simulation.key, 1)
        if simulation.is_rollout:
            actions[i] = _nth_true(legal[i], below(simulation.key, _count(legal[i])))
        else:
            actions[i] = _descend(forest, simulation, positions[i], legal[i])


@inline
def _descend(forest: _Forest, simulation: Any, position: Position, allowed: Flags) -> int:
    """Go to the best child of a full node, or else to a new one, and return its action."""
    tree, parent = forest.trees[simulation.tree], simulation.node
    node = tree[parent]
    node.visits += parent == 0
    if node.is_full:
        child = most_promising_child(tree, parent)
    else:
        child, choices = node.first_child, _count(allowed)
        while child:
            allowed[tree[child].action], child = False, tree[child].next_sibling
        child = forest.sizes[simulation.tree]
        forest.sizes[simulation.tree] += 1
        tree[child].action = _nth_true(allowed, below(simulation.key, choices - node.children))
        tree[child].parent, tree[child].next_sibling = parent, node.first_child
        tree[child].mover, simulation.is_rollout = player_in(position), True
        node.first_child, node.children = child, node.children + 1
        node.is_full = node.children >= choices
    tree[child].visits += 1
    simulation.node = child
    return tree[child].action  # type: ignore[no-any-return]


@inline
def _count(flags: Flags) -> int:
    count = 0
    for flag in flags:
        count += flag
    return count


@inline
def _nth_true(flags: Flags, n: int) -> int:
    for index in range(len(flags)):
        n -= flags[index]
        if n < 0:
            return index
    return 0


@inline
def most_promising_child(tree: NDArray[np.void], parent: int) -> int:
    log_visits, child = math.log(tree[parent].visits), tree[parent].first_child
    best, best_bound = 0, -1.0
    while child:
        node = tree[child]
        bound = node.points / node.visits + _EXPLORATION * math.sqrt(log_visits / node.visits)
        if bound > best_bound:
            best, best_bound = child, bound
        child = node.next_sibling
    return best


@kernel
def _finish(forest: _Forest, positions: Positions) -> int:
    """Score the simulations that have ended, and begin others in their place.

    One that reaches `max_plies` is a draw. Returns how many are running, which are moved up.
    """
    (trees, _, begun, running, roots, keys, max_plies), count = forest, 0
    for i in range(len(positions)):
        simulation, position = running[i], positions[i]
        if not simulation.delay and (position[OVER] or moves_made_in(position) >= max_plies):
            number, at = simulation.tree, simulation.node
            points = 0.5 * ((simulation.margin > 0) + (simulation.margin >= 0))
            while at:
                node = trees[number, at]
                node.points += points if node.mover == player_in(position) else 1 - points
                at = node.parent
            if begun[number] == trees.shape[1] - 1:
                continue
            begun[number] += 1
            simulation.key = mix(keys[number], begun[number])
            simulation.node, simulation.is_rollout = 0, False
            copy(roots[number], position)
        if count < i:
            running[count] = simulation
            copy(position, positions[count])
        count += 1
    return count
