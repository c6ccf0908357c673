"""Grading an agent against perfect play."""

import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sparring.agents.agent import Agent, closing
from sparring.agents.solver import thread_solver
from sparring.benchmarks.grading import plans
from sparring.benchmarks.grading.exploitability import Varies, exploit
from sparring.benchmarks.grading.summary import Summary
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports.grades import Exploit, Grade
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError, TimeLimitError
from sparring.core.interrupts import Deadline, keep_partial_result, uninterrupted
from sparring.core.keys import numbered_keys
from sparring.core.validation import positive_seconds, whole_number
from sparring.envs.game import Game
from sparring.envs.histories import as_histories


def grade(
    agent: Agent,
    workers: Workers,
    *,
    path: Path | None,
    exam: bool,
    skip_illegal: bool,
    games: int | None,
    empties: int | None,
    opening_moves: int | None,
    time_limit: float | None,
    seed: int,
) -> Grade:
    game, seed = agent.game, whole_number("seed", seed, 0)
    if empties is not None:
        empties = whole_number("empties", empties, 1, game.spec.max_moves_left)
    window = empties or game.spec.graded_moves_left
    unused = {"games": games, "opening_moves": opening_moves}
    if exam:
        _refuse_unused("the exam's positions are fixed", {"positions": path} | unused)
        plan = plans.from_exam(agent, seed, empties)
    elif path is not None:
        _refuse_unused("positions come from a file", unused)
        plan = plans.from_file(agent, seed, path, window, skip_illegal)
    elif game.rules.reachable is not None:
        _refuse_unused(f"every position of {game.name} is graded", unused)
        plan = plans.every_position(agent, seed, game.rules.reachable, empties)
    else:
        plan = plans.own_games(agent, seed, window, games, opening_moves)
    deadline = Deadline(None if time_limit is None else positive_seconds("time_limit", time_limit))
    summary, exploits = Summary(game), list[Exploit]()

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
        )

    chunks = (functools.partial(chunk, deadline.left()) for chunk in plan.chunks)
    with (
        keep_partial_result(lambda: result(partial=True) if summary.chunks else None),
        closing(agent),
        progress_bar(workers.progress) as update,
    ):
        try:
            warm_up = functools.partial(_warm_up, agent)
            with workers.run(
                chunks, warm_up, deadline, threads=agent.traits.releases_gil
            ) as results:
                for marked in results:
                    with uninterrupted():
                        summary.add(marked)
                    update(summary.chunks / plan.chunk_count, "solving positions")
            if path is None and _is_small(game) and not summary.varies:
                update(0.99, "finding the best response")
                exploits += [exploit(agent, seat, seed, deadline) for seat in (0, 1)]
        except Varies:
            summary.varies = True
        except TimeLimitError:  # A chunk knows only its own share of the time.
            raise deadline.error() from None
    return result(partial=False)


def _is_small(game: Game) -> bool:
    """Whether it is solved from its first move, so that a best response can be found."""
    at_start = game.rules.moves_left(game.rules.start())
    is_short = at_start is not None and at_start[0] <= game.spec.graded_moves_left
    return is_short or game.rules.reachable is not None


def _refuse_unused(reason: str, options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if value is not None:
            raise SparringError(f"{name} does not apply, since {reason}")


def _warm_up(agent: Agent) -> None:
    thread_solver(agent.game).compile()
    with closing(agent):
        agent.act(agent.rules.start(), numbered_keys(0, np.arange(1)), as_histories([()]))
