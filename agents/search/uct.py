"""Monte Carlo tree search for any game: UCT (Kocsis and Szepesvári), with random rollouts.

A call of a user's rules costs about as much for one position as for a hundred. So each tree has
several simulations under way, and one call moves every simulation of every tree on by a ply.
A visit is counted on the way down and its points at the end, so a simulation that is under way
looks like a loss and turns the others aside. No tree sees another, so the batch changes no move.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent, Traits
from sparring.core.errors import SparringError
from sparring.core.interrupts import run_stoppably
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys, below, derive, mix, numbered_keys, pick
from sparring.core.validation import whole_number
from sparring.games.arrays import OVER, PLY, Actions, Flags, Floats, Ints, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.rules import PackedRules

MAX_SIMULATIONS = 1_000_000
_EXPLORATION = math.sqrt(2)
_MAX_ROLLOUT = 1000  # Plies in the average random game. A game's cost grows as the square of it.
_MEMORY = 32 << 20  # Bytes for the trees that are searched together.
_PLIES_IN_BATCH, _PLIES_IN_MATCH = 3 * 10**6, 10**7  # A ply takes up to a microsecond.
_FEWEST_GAMES = 10
_SMALL_CALL = 160  # With fewer positions, a call of the rules is mostly overhead.

_NODE = np.dtype(
    [
        ("action", np.int32),  # The move that led here.
        ("parent", np.int32),
        ("first_child", np.int32),  # 0 for none: the root is nobody's child.
        ("next_sibling", np.int32),
        ("children", np.int32),
        ("visits", np.int32),
        ("points", np.float64),  # For the player who moved here: a win is 1 and a draw a half.
    ]
)
_SIMULATION = np.dtype(
    [
        ("key", np.uint64),
        ("tree", np.int64),
        ("node", np.int64),  # The deepest that it has reached.
        ("rollout", np.int64),  # Plies played since it left the tree; -1 while it is inside.
    ]
)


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
            batch_size=int(min(max(_PLIES_IN_BATCH / plies, _SMALL_CALL / self._at_once, 1), 1024)),
            match_games=round(games, 1 - len(str(games))),  # To one significant digit.
        )

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        legal, stop = self.rules.legal(positions), np.zeros(1, np.int64)
        merits, rows = np.where(legal, 0.0, -1.0), np.flatnonzero(legal.sum(axis=1) > 1)
        position_bytes = 8 * positions.shape[1] + self.rules.action_count
        tree_bytes = self._simulations * _NODE.itemsize + self._at_once * 8 * position_bytes
        size = max(1, _MEMORY // tree_bytes)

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
        running["key"], running["rollout"] = derive(keys[running["tree"]], numbers + 1), -1
        positions = roots[running["tree"]]
        while count := len(positions):
            if stop[0]:
                raise InterruptedError
            actions = np.empty(count, np.int64)
            _choose(trees, sizes, running, rules.legal(positions), actions)
            positions = rules.play(positions, actions)
            margins = rules.final_margins(positions)
            count = _finish(trees, begun, running, positions, margins, roots, keys, rules.max_plies)
            positions = positions[:count]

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
def _choose(
    trees: NDArray[np.void], sizes: Ints, running: NDArray[np.void], legal: Flags, actions: Actions
) -> None:
    """Each simulation's next action: the best of a full node, a new one, or a random one."""
    for i in range(len(actions)):
        simulation, allowed, choices = running[i], legal[i], 0
        simulation.key = mix(simulation.key, 1)
        for is_allowed in allowed:
            choices += is_allowed
        if simulation.rollout >= 0:
            actions[i] = _nth_true(allowed, below(simulation.key, choices))
            simulation.rollout += 1
            continue
        tree, parent = trees[simulation.tree], simulation.node
        node = tree[parent]
        node.visits += parent == 0
        if node.children >= choices:
            child = most_promising_child(tree, parent)
        else:
            child = node.first_child
            while child:
                allowed[tree[child].action], child = False, tree[child].next_sibling
            child = sizes[simulation.tree]
            sizes[simulation.tree] += 1
            tree[child].action = _nth_true(allowed, below(simulation.key, choices - node.children))
            tree[child].parent, tree[child].next_sibling = parent, node.first_child
            node.first_child, node.children, simulation.rollout = child, node.children + 1, 0
        tree[child].visits += 1
        simulation.node, actions[i] = child, tree[child].action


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
def _finish(
    trees: NDArray[np.void],
    begun: Ints,
    running: NDArray[np.void],
    positions: Positions,
    margins: Ints,
    roots: Positions,
    keys: Keys,
    max_plies: int,
) -> int:
    """Score the simulations that have ended, and begin others in their place.

    One that reaches `max_plies` is a draw. Returns how many are running, which are moved up.
    """
    count = 0
    for i in range(len(positions)):
        simulation, position = running[i], positions[i]
        if position[OVER] or position[PLY] >= max_plies:
            number, at = simulation.tree, simulation.node
            lead = margins[i] if max(simulation.rollout, 0) & 1 else -margins[i]
            points = 0.5 * ((lead > 0) + (lead >= 0))
            while at:
                trees[number, at].points += points
                at, points = trees[number, at].parent, 1 - points
            if begun[number] == trees.shape[1] - 1:
                continue
            begun[number] += 1
            simulation.key = mix(keys[number], begun[number])
            simulation.node, simulation.rollout, position = 0, -1, roots[number]
        running[count] = simulation
        for column in range(len(position)):
            positions[count, column] = position[column]
        count += 1
    return count
