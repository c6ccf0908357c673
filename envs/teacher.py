"""The solver in the training loop: what each move is worth, and the rewards that follow from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search.evaluating import affordable_depth, evaluate
from sparring.agents.search.solver import thread_solver
from sparring.core.errors import SparringError, TooLargeError
from sparring.core.validation import one_of, whole_number
from sparring.games.arrays import OVER, Flags, Floats, Ints, Positions, Step
from sparring.games.game import Game
from sparring.games.openings import Openings, trial_keys
from sparring.games.rules import MOST_SOLVED

REWARDS = ("result", "margin", "regret")
_TRIAL_SOLVES = 4


class Lesson(NamedTuple):
    """What the teacher says of `n` games. The fields are the keys of the infos."""

    action_values: Floats  # (n, action_count), of the positions now shown.
    exact: Flags
    regret: Floats  # Of the moves that led to them.

    def infos(self) -> dict[str, NDArray[Any]]:
        return {name: values.copy() for name, values in self._asdict().items()}

    def replaced(self, rows: Ints, others: "Lesson") -> "Lesson":
        columns = self.infos()
        for name, part in others._asdict().items():
            columns[name][rows] = part
        return Lesson(**columns)


class Teacher:
    """Pays the rewards. With a `depth` it also values every move."""

    def __init__(self, game: Game, depth: object, reward: object) -> None:
        self._game, self.reward = game, one_of("reward", reward, REWARDS)
        self.depth = None if depth is None else whole_number("teacher_depth", depth, 1, 10_000)
        if self.depth is None and self.reward == "regret":
            raise SparringError('reward="regret" needs a teacher: add a teacher_depth, such as 4')
        if self.depth is not None:
            self._estimates = thread_solver(game).estimates

    def settings(self) -> dict[str, Any]:
        return {"teacher_depth": self.depth, "reward": self.reward}

    def check(self, openings: Openings, count: int) -> None:
        """Refuse to teach `count` games at a time from these openings, if it cannot be done."""
        if self.depth is None:
            return
        positions = openings.draw(trial_keys()).positions
        if self._estimates:
            self._check_cost(positions, count)
            return
        if (moves_left := self._game.rules.moves_left(positions)) is not None:
            positions = positions[np.argsort(-moves_left, kind="stable")]
        try:
            for position in positions[:_TRIAL_SOLVES]:
                evaluate(self._game, position[None], self.depth)
        except TooLargeError:
            raise SparringError(
                f"the teacher of {self._game.name} must solve each position, whatever its depth, "
                "and the game is too large to solve from where these episodes begin: begin them "
                "later, with empties or openings"
            ) from None

    def begin(self, positions: Positions) -> Lesson | None:
        """The lesson of new games, if there is a depth."""
        if self.depth is None:
            return None
        if self._estimates:
            self._check_cost(positions, len(positions))
        found = evaluate(self._game, positions, self.depth)
        return Lesson(found.action_values, found.exact, np.zeros(len(positions)))

    def follow(
        self,
        before: Lesson,
        actions: NDArray[np.integer],
        moved: Flags,
        positions: Positions,
        replaced: Flags | None,
    ) -> Lesson:
        """The lesson of `positions`, after the games that `moved` have played `actions`.

        An illegal move that was `replaced` has the greatest regret that there can be.
        """
        rows = moved.nonzero()[0]
        values, forfeit = before.action_values[rows], -self._game.rules.max_margin
        chosen = np.nan_to_num(values[np.arange(len(rows)), actions[rows].clip(0)], nan=forfeit)
        chosen[actions[rows] < 0] = forfeit  # A resignation.
        after = self.begin(positions)
        assert after
        after.regret[rows] = np.fmax(np.fmax.reduce(values, axis=1) - chosen, 0)
        if replaced is not None:
            after.regret[replaced] = -2 * forfeit
        return after

    def rewards(self, step: Step, lesson: Lesson | None) -> Floats:
        """For whoever gets the step's own rewards, which are its results."""
        rules = self._game.rules
        if self.reward == "result":
            return step.rewards
        if self.reward == "margin":
            return rules.rewarded_margins(step) / rules.max_margin
        assert lesson
        return 0 - np.minimum(lesson.regret / (2 * rules.max_margin), 1)  # Which is never -0.0.

    def _check_cost(self, positions: Positions, count: int) -> None:
        game, moves_left = self._game, self._game.rules.moves_left(positions)
        assert self.depth
        assert moves_left is not None
        most = int(moves_left[positions[:, OVER] == 0].max(initial=0))
        limit = min(MOST_SOLVED, affordable_depth(game, count))
        # To solve a position costs about as much as a search that stops five moves short.
        if min(self.depth, most) > MOST_SOLVED or min(self.depth, most - 5) > limit:
            raise SparringError(
                f"teacher_depth={self.depth} would take from minutes to hours a step, for "
                f"{count:,} game{'s' * (count != 1)} with {most} {game.spec.moves_left_name}: use "
                f"a depth of at most {limit}, or begin later with empties"
            )
