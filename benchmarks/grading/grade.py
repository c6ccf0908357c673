"""Grading an agent against perfect play."""

import functools

import numpy as np

from sparring.agents.agent import Agent, closing
from sparring.benchmarks.grading.best_response import BeamSearch, Guide, is_small
from sparring.benchmarks.grading.moves import Choices, GradedPositions, find_choices, warm_up
from sparring.benchmarks.grading.plans import Plan
from sparring.benchmarks.grading.summary import Summary
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports.attacks import SEATS
from sparring.benchmarks.reports.grades import Exploit, Grade
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import TimeLimitError
from sparring.core.interrupts import Deadline, keep_partial_result, uninterrupted
from sparring.core.keys import Keys
from sparring.core.validation import positive_seconds
from sparring.envs.arrays import RESIGN, Actions, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories
from sparring.envs.text_lines import FORFEIT


def run(agent: Agent, plan: Plan, seed: int, time_limit: float | None, workers: Workers) -> Grade:
    """Grade the plan's positions and then, in a small game, find the best response to the agent."""
    game = agent.game
    deadline = Deadline(None if time_limit is None else positive_seconds("time_limit", time_limit))
    summary, exploits = Summary(game), list[Exploit]()
    is_paid = agent.traits.is_language_model
    # A language model is not asked again, so its best response needs a move in every position.
    graded_moves = _GradedMoves(game) if is_paid and plan.is_complete else None
    exploited = graded_moves if is_paid else agent

    def result(partial: bool) -> Grade:
        probed = bool(exploits) and agent.action_probabilities(game.rules.start()) is None
        return Grade(
            **summary.fields(plan.sampled),
            game=game.name,
            agent=agent.name,
            source=plan.source,
            exploits=tuple(exploits),
            assumed_deterministic=probed,
            skipped=plan.skipped,
            settings={"seed": seed, **plan.settings},
            partial=partial,
            unit=game.spec.unit,
            training_run=agent.training_run,
        )

    chunks = (functools.partial(work, deadline.left()) for work in plan.chunks)
    with (
        keep_partial_result(lambda: result(partial=True) if summary.chunks else None),
        closing(agent),
        progress_bar(workers.progress) as update,
    ):
        try:
            with workers.run(
                chunks,
                functools.partial(warm_up, agent),
                deadline,
                agent.traits.releases_gil,
                is_paid,
            ) as results:
                for chunk in results:
                    with uninterrupted():
                        summary.add(chunk)
                    if graded_moves:
                        graded_moves.add(chunk.graded)
                    update(summary.chunks / plan.chunk_count, "solving positions")
            if exploited and plan.seeks_exploits and is_small(game) and not summary.varies:
                update(0.99, "finding the best response")
                exploits += [_exploit(exploited, seat, seed, deadline) for seat in (0, 1)]
        except _PolicyVaries:
            summary.varies = True
        except TimeLimitError:  # A chunk knows only its own share of the time.
            raise deadline.error() from None
    return result(partial=False)


def _exploit(agent: Agent, seat: int, seed: int, deadline: Deadline) -> Exploit:
    """Of the moves that the agent may draw, the worst counts."""

    def replies(positions: Positions, keys: Keys, histories: Histories | None) -> Choices:
        if (choices := find_choices(agent, positions, keys, histories)).varied:
            raise _PolicyVaries
        return choices

    game = agent.game
    search = BeamSearch(agent, 1 - seat, seed, Guide(game, deadline), replies)
    line = search.run()
    value, has_resigned = int(search.guide.values(game.rules.start())[0]), RESIGN in line.actions
    moves = game.notation.transcript(line.actions[: len(line.actions) - has_resigned])
    return Exploit(
        seat=SEATS[seat],
        forced=-line.margin,
        perfect=-value if seat else value,
        refutation=f"{moves} {FORFEIT * has_resigned}".strip(),
        forfeit=line.forfeit,
        proven=search.is_exact,
    )


class _PolicyVaries(Exception):
    """A policy gave different answers in one position."""


class _GradedMoves(Agent):
    """Plays the moves that a language model gave in a grade, so that it is not asked again."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._actions = dict[int, int]()  # By each position's code.

    def add(self, graded: GradedPositions) -> None:
        actions = np.where(graded.resigned, RESIGN, graded.probabilities.argmax(axis=1))
        codes = self.rules.codes(graded.positions).tolist()
        self._actions.update(zip(codes, actions.tolist(), strict=True))

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return np.array([self._actions[code] for code in self.rules.codes(positions).tolist()])
