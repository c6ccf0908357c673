"""The ladder of a game that has none stored. It is measured once, and kept in the user's cache."""

import contextlib
import hashlib
import inspect
import itertools
from collections.abc import Sequence

import platformdirs

from sparring.agents.agent import Agent
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league import playing as league
from sparring.benchmarks.league.result import Rating
from sparring.benchmarks.loading import load_result
from sparring.benchmarks.match.playing import MatchSettings, make_match
from sparring.benchmarks.match.resuming import Checkpoint
from sparring.benchmarks.report.result import write_json
from sparring.benchmarks.workers.pool import Workers
from sparring.benchmarks.workers.tasks import version
from sparring.core.errors import SparringError
from sparring.games.openings import Openings

_GAMES = 200  # The length of each match between two rungs.
_RANDOM_PLIES = 1 << 22  # The most random moves that the digest of a game plays.


def own_ladder(rungs: Sequence[Agent], openings: Openings, workers: Workers) -> dict[str, Rating]:
    """Rate the rungs in a round robin. Its seed is fixed, so that all ratings share one scale."""
    if len(rungs) == 1:  # Only `random` is quick enough for this game.
        return {league.ANCHOR: Rating(league.ANCHOR, 0.0, Interval(0.0, 0.0), False)}
    path = platformdirs.user_cache_path("sparring") / "ladders" / f"{_digest(rungs, openings)}.json"
    try:
        rated = load_result(path)
    except SparringError:
        settings = MatchSettings(_GAMES, 0, openings)
        rated = league.run_bench([], rungs, settings, workers, Checkpoint(), ladder=True)
        with contextlib.suppress(OSError, SparringError):  # Without a cache it is measured again.
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, "bench", [rated])
    return {rating.agent: rating for rating in rated.ratings}


def _digest(rungs: Sequence[Agent], openings: Openings) -> str:
    """Hash thousands of random games, a pair between neighbouring rungs, and the rules' source.

    The games reveal a change in any file. The source reveals one that games would seldom reach.
    """
    game, random = rungs[0].game, rungs[0]
    parts: list[object] = [version(), game.name, [rung.name for rung in rungs]]
    trials = [(random, random, max(1, min(2048, _RANDOM_PLIES // 2 // game.rules.max_plies)))]
    trials += [(*pair, 1) for pair in itertools.pairwise(rungs)]
    for agent, opponent, pairs in trials:
        _, seats = make_match(agent, opponent, 2 * pairs, 0, openings).play(range(pairs), True)
        columns = (it for played in seats for it in (played.moves, played.finals, played.results))
        parts += [hashlib.sha256(column.tobytes()).hexdigest() for column in columns]
    for kind in game.spec.rules.__mro__ if game.spec.rules else ():
        with contextlib.suppress(OSError, TypeError):  # Code that was typed in has no source.
            parts.append(inspect.getsource(inspect.getmodule(kind) or kind))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
