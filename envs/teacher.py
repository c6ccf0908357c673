"""The solver in the training loop: what each move is worth, and the rewards that follow from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search.move_values import (
    affordable_depth,
    can_solve,
    evaluate,
    most_moves_left,
)
from sparring.agents.search.solver import MAX_THREADS, thread_solver
from sparring.core.errors import SparringError
from sparring.core.jit import kernel
from sparring.core.validation import one_of, whole_number
from sparring.games.arrays import Actions, Flags, Floats, Ints, Positions, Step
from sparring.games.game import Game
from sparring.games.openings import Openings, trial_keys
from sparring.games.rules import MOST_SOLVED

REWARDS = ("result", "margin", "regret")
_TRIAL_SOLVES = 4


class Lesson(NamedTuple):
    """What the teacher says of `n` games. The fields are the keys of the infos."""

    action_values: Floats  # (n, action_count), for the current positions.
    exact: Flags
    regret: Floats  # What the move that led to each position lost.

    def infos(self) -> dict[str, NDArray[Any]]:
        return {name: values.copy() for name, values in self._asdict().items()}

    def replaced(self, rows: Ints, others: "Lesson") -> "Lesson":
        columns = self.infos()
        for name, part in others._asdict().items():
            columns[name][rows] = part
        return Lesson(**columns)


class Teacher:
    """Computes an environment's rewards and, if it has a `depth`, the value of every move."""

    def __init__(self, game: Game, depth: object, reward: object, threads: object = 1) -> None:
        self._game, self.reward = game, one_of("reward", reward, REWARDS)
        self.depth = None if depth is None else whole_number("teacher_depth", depth, 1, 10_000)
        self.threads = whole_number("teacher_threads", threads, 1, MAX_THREADS)
        if self.depth is None and self.reward == "regret":
            raise SparringError('reward="regret" needs a teacher: add a teacher_depth, such as 4')
        if self.depth is not None:
            self._estimates = thread_solver(game, self.threads).estimates

    def settings(self) -> dict[str, Any]:
        return {"teacher_depth": self.depth, "reward": self.reward}

    def check(self, openings: Openings, count: int) -> None:
        """Refuse to teach `count` games at a time from these openings, if that is too slow."""
        if self.depth is None:
            return
        positions = openings.draw(trial_keys()).positions
        if self._estimates:
            self._check_cost(positions, count)
        elif not can_solve(self._game, positions, _TRIAL_SOLVES):
            raise SparringError(
                f"the teacher of {self._game.name} must solve each position, whatever its depth, "
                "and the game is too large to solve from where these episodes begin: begin them "
                "later, with empties or openings"
            )

    def begin(self, positions: Positions) -> Lesson | None:
        """Evaluate the positions of new games. A teacher with no depth returns None."""
        if self.depth is None:
            return None
        if self._estimates:
            self._check_cost(positions, len(positions))
        found = evaluate(self._game, positions, self.depth, self.threads)
        return Lesson(found.action_values, found.exact, np.zeros(len(positions)))

    def follow(
        self,
        before: Lesson,
        actions: NDArray[np.integer],
        moved: Flags,
        positions: Positions,
        replaced: Flags | None,
    ) -> Lesson:
        """Evaluate `positions`, and give the regret of `actions` in the games that `moved`.

        An illegal move that was `replaced` has the greatest possible regret.
        """
        after, max_margin = self.begin(positions), self._game.rules.max_margin
        assert after
        _regrets(before.action_values, actions.astype(np.int64), moved, max_margin, after.regret)
        if replaced is not None:
            after.regret[replaced] = 2 * max_margin
        return after

    def rewards(self, step: Step, lesson: Lesson | None) -> Floats:
        """Compute the chosen kind of reward, for the same player as `step.rewards`."""
        rules = self._game.rules
        if self.reward == "result":
            return step.rewards
        if self.reward == "margin":
            return rules.rewarded_margins(step) / rules.max_margin
        assert lesson
        return 0 - np.minimum(lesson.regret / (2 * rules.max_margin), 1)  # `0 -` avoids -0.0.

    def _check_cost(self, positions: Positions, count: int) -> None:
        assert self.depth
        game = self._game
        most, limit = most_moves_left(game, positions), affordable_depth(game, count)
        # To solve a position costs about as much as a search that stops five moves short.
        if min(self.depth, most) > MOST_SOLVED or min(self.depth, most - 5) > limit:
            raise SparringError(
                f"teacher_depth={self.depth} would take from minutes to hours a step, for "
                f"{count:,} game{'s' * (count != 1)} with {most} {game.spec.moves_left_name}: use "
                f"a depth of at most {limit}, or begin later with empties"
            )


@kernel
def _regrets(values: Floats, actions: Actions, moved: Flags, max_margin: int, out: Floats) -> None:
    """An illegal action, whose value is NaN, counts as the worst loss."""
    for i in range(len(out)):
        if moved[i]:
            best, played = -np.inf, float(-max_margin)
            for value in values[i]:
                best = value if value > best else best
            if actions[i] >= 0 and not np.isnan(values[i, actions[i]]):
                played = values[i, actions[i]]
            out[i] = max(best - played, 0.0)  # An estimate may lie below the worst loss.
