"""The game that beats an agent by most, found with the agent's own replies as its model.

The attacker may play any move, and the agent any of its replies, so the answer is simply the best
finished game that can be reached. It is sought by beam searches of growing width. Once a beam has
had room for every line, the answer is exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.basic import Random
from sparring.agents.solver import thread_solver
from sparring.benchmarks.grading.moves import Choices
from sparring.core.interrupts import Deadline
from sparring.core.keys import Keys, derive, numbered_keys
from sparring.envs.arrays import RESIGN, Floats, Ints, Positions, identities, players
from sparring.envs.game import Game
from sparring.envs.histories import Histories, as_histories, extended, rows_of
from sparring.envs.openings import OpenedGames
from sparring.envs.playout import play_out
from sparring.envs.rules import repeat_error

MOST_WIDTH = 1 << 18
_GROWTH = 8
_SHORTLIST = 3  # So many times the beam's width are valued in earnest.
_PLAYOUTS, _PLAYOUT_BATCH = 16, 256
_LUCK = 1 / 32  # A line that is half as likely must be better by this share of the largest margin.


class Line(NamedTuple):
    """A finished game. The better for the attacker compares as the greater."""

    margin: int
    chance: float  # That the agent plays along.
    actions: tuple[int, ...]
    forfeit: bool


def is_small(game: Game) -> bool:
    """Whether it is solved from its first move."""
    at_start = game.rules.moves_left(game.rules.start())
    is_short = at_start is not None and at_start[0] <= game.spec.graded_moves_left
    return is_short or game.rules.reachable is not None


def has_search(game: Game) -> bool:
    """Whether its solver can value any position, exactly or by estimate."""
    return thread_solver(game).estimates or is_small(game)


@dataclass(frozen=True)
class Guide:
    """Values positions for the side to move: by the game's search, or else by random games."""

    game: Game
    deadline: Deadline
    depth: int = 1

    def values(self, positions: Positions, depth: int | None = None) -> Floats:
        if has_search(self.game):
            solver, depth = thread_solver(self.game), depth or self.depth
            value = partial(solver.estimate, depth=depth) if solver.estimates else solver.values
            return solver.run(lambda: value(positions), self.deadline.left()).astype(float)
        batches = np.split(positions, range(_PLAYOUT_BATCH, len(positions), _PLAYOUT_BATCH))
        return np.concatenate(list(map(self._mean_of_playouts, batches)))

    def choose(self, positions: Positions, sign: int, bonuses: Floats, count: int) -> Ints:
        """The rows that are best for the side to move or, with a `sign` of -1, for the other."""
        promise = sign * self.values(positions, 1 + self.depth // 4) + bonuses
        rows = np.argsort(-promise, kind="stable")[: _SHORTLIST * count]
        # An agent mostly answers a turned board alike, so its copies would only crowd the beam.
        seen = self.game.rules.observe(positions[rows])
        copies = self.game.rules.symmetric_copies(seen.observations, seen.masks)
        packed = (np.packbits(boards.reshape(len(rows), -1), axis=1) for boards, _ in copies)
        names = [min(map(bytes, each)) for each in zip(*packed, strict=True)]
        rows = rows[np.sort(np.unique(names, return_index=True)[1])]
        if self.depth > 1:
            promise = sign * self.values(positions[rows]) + bonuses[rows]
            rows = rows[np.argsort(-promise, kind="stable")]
        return rows[:count]

    def _mean_of_playouts(self, positions: Positions) -> Floats:
        rules, starts = self.game.rules, positions.repeat(_PLAYOUTS, axis=0)
        keys = numbered_keys(0, np.arange(len(starts)) % _PLAYOUTS)
        opened = OpenedGames(starts, np.empty((len(keys), 0), np.int64))
        margins = np.zeros(len(keys))
        for ply in play_out(rules, [Random(self.game)] * 2, opened, keys):
            self.deadline.left()
            margins[ply.rows] = rules.rewarded_margins(ply.step) * (1 - 2 * ply.player)
        means: Floats = margins.reshape(-1, _PLAYOUTS).mean(axis=1) * (1 - 2 * players(positions))
        return means


@dataclass
class BeamSearch:
    agent: Agent
    seat: int  # The attacker's.
    seed: int
    guide: Guide
    replies: Callable[[Positions, Keys, Histories | None], Choices]
    """The agent's moves that are to be followed, with their chances."""
    spent: Callable[[], float] = lambda: 0
    """The share of the budget that has gone."""
    best: Line | None = None
    is_exact: bool = False

    def run(self) -> Line:
        """Search ever wider beams, until the answer is exact or the budget has no room for one."""
        costs, width = np.zeros(0), 1.0
        while True:
            costs = self._search(width, costs)
            affordable = self._affordable(costs)
            if self.is_exact or width >= MOST_WIDTH or affordable < width:
                if not self.best:  # Every line came back to a position that it had been in.
                    raise repeat_error(self.agent.game.name)
                return self.best
            # The last beam takes all that is left, so that little is spent on the narrower ones.
            width = _GROWTH * width if affordable > _GROWTH**2 * width else MOST_WIDTH

    def _affordable(self, costs: Floats) -> float:
        """How wide a beam the rest of the budget pays for, through plies that cost so much."""
        return (1 - self.spent()) / costs.sum() if costs.any() else math.inf

    def _search(self, width: float, earlier_costs: Floats) -> Floats:
        """Returns what each ply cost, for each line in the beam."""
        rules, links, costs = self.agent.rules, list[tuple[Ints, Ints]](), list[float]()
        positions, keys, chances = rules.start(), numbered_keys(self.seed, np.arange(1)), np.ones(1)
        histories = as_histories([()]) if self.agent.traits.needs_history else None
        seen, is_whole, at_start, foreseen = set[bytes](), True, self.spent(), 0.0
        while count := len(positions):
            self.guide.deadline.left()
            began, sign = self.spent(), 1 if players(positions)[0] == self.seat else -1
            moves = self._moves(positions, keys, histories, is_attacking=sign > 0)
            rows, actions = np.divmod(np.flatnonzero(moves), moves.shape[1])
            chances = chances[rows] * moves[rows, actions]
            keys = derive(keys[rows], actions + 1)
            actions[actions == rules.action_count] = RESIGN
            step = rules.step(positions.take(rows, axis=0), actions, observe=False)
            if len(ended := np.flatnonzero(step.over)):
                margins = sign * rules.rewarded_margins(step)[ended]
                row = ended[np.lexsort((chances[ended], margins))[-1]]
                path = (*_path(links, rows[row]), int(actions[row]))
                line = Line(int(margins.max()), float(chances[row]), path, bool(step.forfeits[row]))
                self.best = max(self.best or line, line)
                if line.margin == rules.max_margin:
                    is_whole = True
                    break

            kept = np.flatnonzero(~step.over)
            if histories is None:  # Otherwise it may answer differently when it comes another way.
                kept = kept[chances[kept].argsort(kind="stable")]
                found = dict(zip(identities(step.positions[kept]), kept.tolist(), strict=True))
                kept = np.array([row for name, row in found.items() if name not in seen], np.int64)
            # The earlier costs give the shape of what is to come, and this beam's own the scale.
            foreseen += count * earlier_costs[len(links) : len(links) + 1].sum()
            scale = (self.spent() - at_start) / foreseen if foreseen else 1
            room = int(max(1, min(width, self._affordable(scale * earlier_costs[len(links) :]))))
            if len(kept) > room:
                bonuses = _LUCK * rules.max_margin * np.log2(chances[kept] + 1e-300)
                kept = kept[self.guide.choose(step.positions[kept], -sign, bonuses, room)]
                is_whole = False
            positions, keys, chances = step.positions[kept], keys[kept], chances[kept]
            seen.update(identities(positions))
            links.append((rows[kept], actions[kept]))
            histories = rows_of(histories, rows[kept])
            histories = None if histories is None else extended(histories, actions[kept])
            costs.append((self.spent() - began) / count)
        self.is_exact = is_whole
        return np.array(costs)

    def _moves(
        self, positions: Positions, keys: Keys, histories: Histories | None, is_attacking: bool
    ) -> Floats:
        """The chance of each action, and in a last column that of a resignation."""
        if is_attacking:
            return np.pad(self.agent.rules.legal(positions), [(0, 0), (0, 1)]).astype(np.float32)
        choices = self.replies(positions, keys, histories)
        return np.column_stack([choices.probabilities, choices.resigned])


def _path(links: list[tuple[Ints, Ints]], row: int) -> list[int]:
    actions = []
    for rows, played in reversed(links):
        actions.append(int(played[row]))
        row = rows[row]
    return actions[::-1]
