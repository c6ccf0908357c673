"""Grading an agent against perfect play."""

import functools

import numpy as np

from sparring.agents.agent import Agent, closing
from sparring.agents.solver import thread_solver
from sparring.benchmarks.grading.exploitability import GradedMoves, PolicyVaries, find_exploit
from sparring.benchmarks.grading.plans import Plan
from sparring.benchmarks.grading.summary import Summary
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports.grades import Exploit, Grade
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import TimeLimitError
from sparring.core.interrupts import Deadline, keep_partial_result, uninterrupted
from sparring.core.keys import numbered_keys
from sparring.core.validation import positive_seconds
from sparring.envs.game import Game
from sparring.envs.histories import as_histories


def run(agent: Agent, plan: Plan, seed: int, time_limit: float | None, workers: Workers) -> Grade:
    """Grade the plan's positions and then, in a small game, find the best response to the agent."""
    game = agent.game
    deadline = Deadline(None if time_limit is None else positive_seconds("time_limit", time_limit))
    summary, exploits = Summary(game), list[Exploit]()
    is_paid = agent.traits.is_language_model
    # A language model is not asked again, so its best response needs a move in every position.
    graded_moves = GradedMoves(game) if is_paid and plan.is_complete else None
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
            warm_up = functools.partial(_warm_up, agent)
            with workers.run(
                chunks, warm_up, deadline, agent.traits.releases_gil, is_paid
            ) as results:
                for chunk in results:
                    with uninterrupted():
                        summary.add(chunk)
                    if graded_moves:
                        graded_moves.add(chunk.graded)
                    update(summary.chunks / plan.chunk_count, "solving positions")
            if exploited and plan.seeks_exploits and _is_small(game) and not summary.varies:
                update(0.99, "finding the best response")
                exploits += [find_exploit(exploited, seat, seed, deadline) for seat in (0, 1)]
        except PolicyVaries:
            summary.varies = True
        except TimeLimitError:  # A chunk knows only its own share of the time.
            raise deadline.error() from None
    return result(partial=False)


def _is_small(game: Game) -> bool:
    """Whether it is solved from its first move, so that a best response can be found."""
    at_start = game.rules.moves_left(game.rules.start())
    is_short = at_start is not None and at_start[0] <= game.spec.graded_moves_left
    return is_short or game.rules.reachable is not None


def _warm_up(agent: Agent) -> None:
    thread_solver(agent.game).compile()
    if agent.traits.is_language_model:
        return
    with closing(agent):
        agent.act(agent.rules.start(), numbered_keys(0, np.arange(1)), as_histories([()]))
