"""Reviewing a collection of games on workers, and summing up each player's losses."""

import functools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from sparring.agents.solver import kept_solver
from sparring.benchmarks.grading.judging import Reviewer
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.results import GameReview, Losses, PlayerReview, Review
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keeping, uninterrupted
from sparring.envs.arrays import Floats, Ints
from sparring.envs.records.collection import GameCollection

_MOVES_IN_CHUNK = 512


def run(reviewer: Reviewer, games: GameCollection, workers: Workers) -> Review:
    game, names = reviewer.game, list(reviewer.phase_names())
    if not game.rules.has_endgames:
        raise SparringError(
            f"{game.name} is too large to solve whole: give its rules an empties method, so that "
            "its endgames can be found"
        )
    reviews = list[GameReview]()
    # For each player and phase: moves, those solved, and the margin lost.
    sums = defaultdict[str, Floats](lambda: np.zeros((len(names), 3)))

    def result(partial: bool) -> Review:
        counts = defaultdict[str, int](int)
        for each in reviews:
            for name in set(each.players):
                counts[name] += 1
        found = [
            PlayerReview(
                **vars(_losses(*by_phase.sum(axis=0))),
                player=name,
                games=counts[name],
                phases={n: _losses(*row) for n, row in zip(names, by_phase, strict=True)},
            )
            for name, by_phase in sums.items()
        ]
        found.sort(key=lambda each: (not each.moves, each.discs_lost if each.moves else 0))
        settings = {"depth": reviewer.depth, "empties": reviewer.empties}
        return Review(
            game.name,
            tuple(found),
            tuple(reviews),
            games.skipped,
            settings,
            partial,
            game.spec.unit,
        )

    with (
        keeping(lambda: result(partial=True) if reviews else None),
        progress_bar(workers.progress) as update,
        workers.run(
            _chunks(reviewer, games),
            lambda: kept_solver(game).compile(),
            threads=game.rules.is_compiled,
        ) as results,
    ):
        for reviewed in results:
            with uninterrupted():
                for review, phases in reviewed:
                    reviews.append(review)
                    _add(sums, review, phases)
            update(len(reviews) / len(games), f"game {len(reviews):,}")
    return result(partial=False)


def _chunks(
    reviewer: Reviewer, games: GameCollection
) -> Iterator[functools.partial[list[tuple[GameReview, Ints]]]]:
    size = max(1, _MOVES_IN_CHUNK // reviewer.game.rules.max_plies)
    for first in range(0, len(games), size):
        yield functools.partial(reviewer.review, list(games[first : first + size]))


def _add(sums: dict[str, Floats], review: GameReview, phases: Ints) -> None:
    for seat, name in enumerate(review.players):
        own = (phases >= 0) & (np.array(review.movers) == seat)
        figures = np.column_stack([np.ones(len(phases)), review.exact, review.losses])
        np.add.at(sums[name], phases[own], figures[own])


def _losses(moves: float, solved: float, lost: float) -> Losses:
    return Losses(int(moves), float(lost / moves) if moves else np.nan, bool(solved == moves))
