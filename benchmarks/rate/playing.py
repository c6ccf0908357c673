"""Rating one agent quickly: playing the matches that its `Placement` asks for."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent
from sparring.agents.basic import AskedOnce, Forgiven, InBatches, Random
from sparring.benchmarks.league import playing as league
from sparring.benchmarks.league import ratings
from sparring.benchmarks.match.playing import Match, make_match, play_together, workers_for
from sparring.benchmarks.match.tally import Tally
from sparring.benchmarks.rate.own_ladders import own_ladder
from sparring.benchmarks.rate.placement import FEWEST_GAMES, Placement
from sparring.benchmarks.rate.result import RatingResult
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.report.replies import summed
from sparring.benchmarks.workers.pool import Workers
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.interrupts import keep_partial_result, uninterrupted
from sparring.core.validation import real_number, whole_number
from sparring.games.arrays import Ints
from sparring.games.openings import Openings, RandomOpenings, trial_keys
from sparring.games.play_loop import play_out

USUAL_PRECISION = 50
_FINEST, _COARSEST = 1, 1000
_STEADY_GAMES, _MOST_PAID_GAMES = 300, 600  # These counts are for the usual precision.
_WAVES = 4  # A language model's chunk holds this many times the games of its batch.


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
    is_paid, effort = agent.traits.is_language_model, (USUAL_PRECISION / precision) ** 2
    if games is None:
        usual = _MOST_PAID_GAMES if is_paid else USUAL_MATCH_GAMES
        games = 2 * math.ceil(usual / 2 * max(effort, 1))
    games, seed = whole_number("games", games, FEWEST_GAMES), whole_number("seed", seed, 0)
    openings = RandomOpenings(agent.rules, agent.game.spec.ladder_opening)
    ((agent,),) = league.with_unique_names([[agent]], [rung.name for rung in rungs])
    matches = [
        make_match(agent, rung, games, own_seed, openings, batch_size)
        for rung, own_seed in zip(rungs, league.match_seeds(seed, len(rungs)), strict=True)
    ]
    stored = league.stored_ratings(rungs)
    known = stored or own_ladder(rungs, openings, workers)
    rated, scorings = [known[rung.name] for rung in rungs], range(1 + is_paid)
    traits = [rung.traits for rung in rungs]
    placement = Placement(agent.traits, rated, traits, precision, games, len(scorings))
    tallies = [[match.new_tally() for _ in scorings] for match in matches]
    job = SharedJob(_Gauntlet(matches, batch_size or agent.traits.batch_size))

    def result(partial: bool, scoring: int = 0) -> RatingResult:
        met = sorted(placement.pairs.nonzero()[0], key=lambda n: -rated[n].elo)
        own = {n: tallies[n][scoring] for n in met}
        played = {n: replace(matches[n], games=t.games).result(t) for n, t in own.items()}
        elo, interval, bound = placement.rating(scoring)
        upsets = placement.upsets(scoring)
        return RatingResult(
            game=agent.game.name,
            agent=agent.name,
            elo=elo,
            interval=interval,
            bound=bound,
            games=sum(match.games for match in played.values()),
            matches=tuple(played.values()),
            rungs=tuple(rated[n] for n in met),
            rungs_disagree=placement.rungs_disagree(scoring),
            ladder_version=ratings.ladder_version() if stored else None,
            settings={"precision": precision, "games": games, "seed": seed},
            partial=partial,
            replies=summed(match.replies for match in played.values()),
            upsets=tuple(played[n] for n in met if upsets[n]),
            without_forfeits=result(partial, scoring + 1) if scoring + 1 in scorings else None,
        )

    if is_paid and workers.progress:
        _announce_calls(agent, openings, min(max(_STEADY_GAMES * effort, 64), games), games)
    with (
        keep_partial_result(lambda: result(partial=True) if placement.pairs.any() else None),
        progress_bar(workers.progress) as update,
        workers_for([m for m in matches if m.opponent.traits.is_quick], workers) as play,
    ):
        for wanted, done in placement.rounds():
            update(done, f"{2 * placement.pairs.sum():,} games")
            chunks = list(job.job.chunks(placement.pairs, wanted, workers.count))
            for played in play(job.chunk(_Gauntlet.play, chunk) for chunk in chunks):
                with uninterrupted():
                    for rung, scored in played.items():
                        forfeits = [each.forfeits[0] for each in scored]
                        placement.count(rung, [each.by_points() for each in scored], forfeits)
                        for tally, more in zip(tallies[rung], scored, strict=True):
                            tally.add(more)
    return result(partial=False)


@dataclass(frozen=True)
class _Gauntlet:
    """The agent's matches with all the rungs, played together so that its batches are large."""

    matches: Sequence[Match]
    batch_size: int

    def chunks(self, played: Ints, wanted: Ints, workers: int) -> Iterator[dict[int, range]]:
        """Split the `wanted` pairs, which follow the `played` ones, into chunks keyed by rung."""
        is_paid, rungs = self.matches[0].is_paid, np.repeat(np.arange(len(wanted)), wanted)
        size = min(self.batch_size * (_WAVES if is_paid else 1) / 2, len(rungs) / workers)
        for part in np.array_split(rungs, min(len(rungs), math.ceil(len(rungs) / size))):
            counts = np.bincount(part, minlength=len(wanted))
            yield {n: range(played[n], played[n] + counts[n]) for n in np.unique(part).tolist()}
            played = played + counts

    def play(self, pairs: dict[int, range]) -> dict[int, list[Tally]]:
        """Return each rung's tally as played and, for a language model, without forfeits."""
        agent, matches = self.matches[0].agent, [self.matches[rung] for rung in pairs]
        scorings: list[Agent] = [InBatches(agent, self.batch_size)]
        if agent.traits.is_language_model:
            # A forfeited game is a prefix of the forgiven one, so it costs no further calls.
            scorings = [Forgiven(asked := AskedOnce(agent)), asked]
        tallies = [play_together(each, matches, [*pairs.values()]) for each in scorings]
        return {rung: [scoring[n] for scoring in reversed(tallies)] for n, rung in enumerate(pairs)}


def _announce_calls(agent: Agent, openings: Openings, likely_games: float, most_games: int) -> None:
    rules, keys = agent.rules, trial_keys()
    plies = play_out(rules, [Random(agent.game)] * 2, openings.draw(keys), keys)
    choices = sum(int((rules.legal(ply.positions).sum(axis=1) > 1).sum()) for ply in plies)
    likely, most = (float(f"{n * choices / len(keys) / 2:.2g}") for n in (likely_games, most_games))
    more = f", and up to {most:,.0f} if it plays unevenly or forfeits" * (most > likely)
    print(f"This will make about {likely:,.0f} calls to {agent.name}{more}.", file=sys.stderr)
