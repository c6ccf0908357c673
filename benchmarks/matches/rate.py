"""Rating one agent quickly: playing the matches that its `Placement` asks for."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.matches import league, ratings
from sparring.benchmarks.matches.checkpoints import Checkpoint
from sparring.benchmarks.matches.placement import FEWEST_GAMES, Placement
from sparring.benchmarks.matches.playing import Match, make_match, workers_for
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports.leagues import Rating
from sparring.benchmarks.reports.ratings import RatingResult
from sparring.benchmarks.reports.replies import summed
from sparring.benchmarks.workers.pool import Workers
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.interrupts import keep_partial_result, uninterrupted
from sparring.core.validation import real_number, whole_number
from sparring.envs.openings import RandomOpenings
from sparring.envs.spec import GameSpec

USUAL_PRECISION = 50
_FINEST, _COARSEST = 1, 1000
_RUNG_GAMES = 200  # In each match among rungs that have no stored ratings.

_measured = dict[tuple[GameSpec, str], dict[str, Rating]]()


def run(
    agent: Agent,
    rungs: Sequence[Agent],
    precision: float,
    games: int | None,
    seed: int,
    batch_size: int | None,
    workers: Workers,
) -> RatingResult:
    precision = real_number("precision", precision, _FINEST, _COARSEST)
    if games is None:
        games = 2 * math.ceil(USUAL_MATCH_GAMES / 2 * max(USUAL_PRECISION / precision, 1) ** 2)
    games, seed = whole_number("games", games, FEWEST_GAMES), whole_number("seed", seed, 0)
    openings = RandomOpenings(agent.rules, agent.game.spec.ladder_opening)
    ((agent,),) = league.with_unique_names([[agent]], [rung.name for rung in rungs])
    matches = [
        make_match(agent, rung, games, own_seed, openings, batch_size)
        for rung, own_seed in zip(rungs, league.match_seeds(seed, len(rungs)), strict=True)
    ]
    stored = league.stored_ratings(rungs)
    known = stored or _rate_rungs(rungs, openings, workers)
    rated = [known[rung.name] for rung in rungs]
    placement = Placement(rated, [rung.traits.is_quick for rung in rungs], precision, games)
    tallies, jobs = [match.new_tally() for match in matches], list(map(SharedJob, matches))

    def result(partial: bool) -> RatingResult:
        met = sorted(placement.pairs.nonzero()[0], key=lambda n: -rated[n].elo)
        elo, interval, bound = placement.rating()
        return RatingResult(
            game=agent.game.name,
            agent=agent.name,
            elo=elo,
            interval=interval,
            bound=bound,
            games=sum(tally.games for tally in tallies),
            matches=tuple(
                replace(matches[n], games=tallies[n].games).result(tallies[n]) for n in met
            ),
            rungs=tuple(rated[n] for n in met),
            rungs_disagree=placement.rungs_disagree(),
            ladder_version=ratings.ladder_version() if stored else None,
            settings={"precision": precision, "games": games, "seed": seed},
            partial=partial,
            replies=summed(tally.replies[0] for tally in tallies),
        )

    with (
        keep_partial_result(lambda: result(partial=True) if placement.pairs.any() else None),
        progress_bar(workers.progress) as update,
        workers_for([m for m in matches if m.opponent.traits.is_quick], workers) as play,
    ):
        for wanted in placement.rounds():
            chunks = [
                (n, range(first, min(first + matches[n].pairs_in_chunk, last)))
                for n, last in wanted.items()
                for first in range(placement.pairs[n], last, matches[n].pairs_in_chunk)
            ]
            played = play(jobs[n].chunk(Match.play, pairs) for n, pairs in chunks)
            for (n, pairs), (tally, _) in zip(chunks, played, strict=True):
                with uninterrupted():
                    tallies[n].add(tally)
                    record = tallies[n].overall()
                    placement.pairs[n] = pairs.stop
                    placement.points[n] = record.wins + record.draws / 2
            elo, (low, high) = placement.estimate()
            done = max((2 * precision / (high - low)) ** 2, 2 * placement.pairs.sum() / games)
            update(min(done, 1), f"{elo:,.0f} Elo ({low:,.0f} to {high:,.0f})")
    return result(partial=False)


def _rate_rungs(
    rungs: Sequence[Agent], openings: RandomOpenings, workers: Workers
) -> dict[str, Rating]:
    """A round robin. Its seed is fixed, so that all the game's ratings are on one scale."""

    def new_match(agent: Agent, opponent: Agent) -> Match:
        return make_match(agent, opponent, _RUNG_GAMES, 0, openings)

    game = rungs[0].game
    if len(rungs) == 1:  # Its games are too long for any search.
        return {league.ANCHOR: Rating(league.ANCHOR, 0.0, Interval(0.0, 0.0), False)}
    if (key := (game.spec, game.name)) not in _measured:
        rated = league.run_bench(
            [], rungs, new_match, workers, ladder=True, games=_RUNG_GAMES, checkpoint=Checkpoint()
        )
        _measured[key] = {rating.agent: rating for rating in rated.ratings}
    return _measured[key]
