"""The public functions that measure agents by playing them against one another."""

import os
from collections.abc import Callable
from concurrent.futures import Executor

from sparring.agents.bot import Bot
from sparring.agents.registry import baselines, find_agent, find_agents
from sparring.agents.registry import ladder as ladder_of
from sparring.benchmarks import compare as comparing
from sparring.benchmarks.compare import SPRT, Comparison
from sparring.benchmarks.league import playing as league
from sparring.benchmarks.league.result import BenchResult, TournamentResult
from sparring.benchmarks.match.playing import MatchSettings, make_match
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.match.resuming import as_checkpoint
from sparring.benchmarks.rate import playing as rating
from sparring.benchmarks.rate.result import RatingResult
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.public import public
from sparring.core.validation import brief, flag
from sparring.games.game import Game, make_game
from sparring.games.openings import make_openings, varied_plies
from sparring.games.records.record import GameRecord

_MOST_IN_TOURNAMENT = 100


@public
def make_policy(game: str | Game, agent: object, *, seed: int = 0) -> Bot:
    """Turn any agent into a function that chooses moves, for use in your own loop.

    Args:
        game: A game's name, such as "reversegam", or a `Game`.
        agent: An agent, in any form that `match` takes.
        seed: Fixes the agent's random choices.

    Returns:
        A function `policy(observation, action_mask=None, history=None)`. It gives an action for one
        observation, and an array of `n` actions for a batch of `n`. `history` is the game's actions
        so far, and only agents that ask for it need it.

    Examples:
        >>> policy = sparring.make_policy("race-to-21", "optimal")
        >>> state = sparring.make_game("race-to-21").parse(["19", "20"])
        >>> policy(state.observation).tolist()  # Add 2 to 19, and 1 to 20.
        [1, 0]
    """
    return Bot(find_agent(make_game(game), agent), seed)


@public
def match(
    game: str | Game,
    agent: object,
    opponent: object,
    *,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int = 0,
    openings: object = None,
    batch_size: int | None = None,
    on_game: Callable[[GameRecord], object] | None = None,
    resume: str | os.PathLike[str] | MatchResult | None = None,
    same_agents: bool = False,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> MatchResult:
    """Play one agent against another, in pairs of games with the seats swapped.

    Args:
        game: A game's name, such as "reversegam", or a `Game`.
        agent: A built-in agent's name with any options ("search:depth=4"), a model or its file,
            a function `policy(observation, action_mask)`, or "file.py:function".
        opponent: Another agent, in any of those forms.
        games: How many games to play, an even number. By default 2,000, and fewer for agents
            that search deeply.
        seed: Fixes every random choice.
        opening_moves: How many random moves open a pair. Both of its games start alike.
        openings: In place of random moves: "balanced", a file, or a list of positions.
        on_game: A function that is called with each game's `GameRecord`, in order. After
            `resume` it sees only the new games.
        batch_size: How many games an agent is shown at once. By default, what suits it.
        resume: A JSON file in which the run keeps its progress, and from which it goes on if the
            file exists; or the `partial` result of a stopped run. The result is that of an
            unbroken run. Some earlier games are played again, and it is refused if they differ.
        same_agents: Vouch that the agents and the game are as they were, so that `resume` plays
            no game again. A language model needs this, as does an agent that is not repeatable.
        workers: How many local processes or threads share the games. It changes no result.
        executor: A `concurrent.futures.Executor` to play on instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        The wins, draws, losses and score of `agent`, with 95% intervals, overall and by seat.

    Raises:
        SparringError: An argument is bad, or a policy failed.
        Interrupted: Ctrl-C was pressed. The finished part of the run is its `partial`. Any other
            exception that ends the run has that attribute too.

    Examples:
        >>> result = sparring.match("race-to-21", "optimal", "optimal", games=10)
        >>> result.wins, result.second.wins, result.score  # The second player always wins.
        (5, 5, 0.5)
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    if on_game is not None and not callable(on_game):
        raise SparringError(f"on_game must be a function, not {brief(on_game)}")
    players = find_agent(found, agent), find_agent(found, opponent)
    opened = make_openings(found, opening_moves, openings)
    pairing = make_match(*players, games, seed, opened, batch_size)
    tally, names = pairing.new_tally(), {"agent": players[0].name, "opponent": players[1].name}
    return as_checkpoint(resume, same_agents).play(
        "match", names, [pairing], [tally], lambda _: pairing.result(tally), pool, on_game
    )


@public
def bench(
    game: str | Game,
    agents: object = (),
    *,
    opponents: object = (),
    ladder: bool = False,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int | None = None,
    openings: object = None,
    batch_size: int | None = None,
    resume: str | os.PathLike[str] | BenchResult | None = None,
    same_agents: bool = False,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> BenchResult:
    """Play a match between each agent and each opponent, and rate them if asked.

    Args:
        game: A game's name, such as "reversegam", or a `Game`.
        agents: An agent in any form that `match` takes, a list of them, or a dict that names them.
            With none, the opponents play one another.
        opponents: The same, for their opponents. By default the game's quick baselines.
        ladder: Whether to fit Elo ratings, with "random" at 0. The default opponents then include
            the game's strong agents.
        games: How many games each match has. The default is that of `match`.
        seed: Fixes every random choice. Rated matches get seeds of their own from it.
        opening_moves: How many random moves open a pair. By default none, or a few with `ladder`.
        openings: In place of random moves: "balanced", a file, or a list of positions.
        batch_size: How many games an agent is shown at once. By default, what suits it.
        resume: A JSON file in which the run keeps its progress, and from which it goes on if the
            file exists; or the `partial` result of a stopped run. The result is that of an
            unbroken run. Some earlier games are played again, and it is refused if they differ.
        same_agents: Vouch that the agents and the game are as they were, so that `resume` plays
            no game again. A language model needs this, as does an agent that is not repeatable.
        workers: How many local processes or threads share the games. It changes no result.
        executor: A `concurrent.futures.Executor` to play on instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        The result of each match and, with `ladder`, the ratings.

    Raises:
        SparringError: An argument is bad, or a policy failed.
        Interrupted: Ctrl-C was pressed. The finished part of the run is its `partial`. Any other
            exception that ends the run has that attribute too.

    Examples:
        >>> result = sparring.bench("race-to-21", "optimal", games=100)
        >>> [match.opponent for match in result.matches]
        ['random', 'optimal-stall', 'optimal']
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    ladder = flag("ladder", ladder)
    checkpoint = as_checkpoint(resume, same_agents)
    usual = checkpoint.rungs(found.name, ladder_of(found)) if ladder else baselines(found)
    opened = make_openings(found, opening_moves, openings, found.spec.ladder_opening * ladder)
    settings = MatchSettings(games, seed, opened, batch_size)
    players = find_agents(found, agents), find_agents(found, opponents) or find_agents(found, usual)
    return league.run_bench(*players, settings, pool, checkpoint, ladder=ladder)


@public
def rate(
    game: str | Game,
    agent: object,
    *,
    precision: float = rating.USUAL_PRECISION,
    games: int | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> RatingResult:
    """Find an agent's Elo rating on the game's ladder, where "random" is 0, in few games.

    It is the rating of a steady player who would score as much as the agent does, against
    opponents spread evenly over the ladder. A few games against each quick rung find its part of
    the ladder. It then plays the rungs that tell most, until its rating is sure enough. A game
    with no stored ladder, such as your own, first has its rungs rated, and they are kept in your
    cache folder.

    Args:
        game: A game's name, such as "reversegam", or a `Game`.
        agent: The agent, in any form that `match` takes.
        precision: Stop once the 95% interval is within so many Elo of the rating, on each side.
            From 1 to 1,000. Half as much takes four times the games.
        games: The most games to play, at least 12. By default 2,000, or 600 for a language
            model, and more for a finer precision than 50.
        seed: Fixes every random choice.
        batch_size: The most games that an agent is shown at once. By default, what suits it.
        workers: How many local processes or threads share the games. It changes no result.
        executor: A `concurrent.futures.Executor` to play on instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        The rating, its interval, and the matches behind it. An agent beyond an end of the ladder
        gets a bound in place of a rating.

    Raises:
        SparringError: An argument is bad, or a policy failed.
        Interrupted: Ctrl-C was pressed. The finished part of the run is its `partial`. Any other
            exception that ends the run has that attribute too.

    Examples:
        >>> rating = sparring.rate("reversegam-4x4", "corner-best:epsilon=0.2")
        >>> 0 < rating.interval.low < rating.elo < 300, len(rating.matches) >= 3
        (True, True)
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    player, rungs = find_agent(found, agent), find_agents(found, ladder_of(found))
    return rating.run(player, rungs, precision, games, seed, batch_size, pool)


@public
def compare(
    game: str | Game,
    new: object,
    old: object,
    *,
    elo: tuple[float, float] = (0, 20),
    alpha: float = 0.05,
    beta: float = 0.05,
    games: int = comparing.USUAL_MOST_GAMES,
    seed: int = 0,
    opening_moves: int | None = None,
    openings: object = None,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Comparison:
    """Play only until it is clear whether `new` is stronger than `old`.

    A sequential probability ratio test is made after each pair of games.

    Args:
        game: A game's name, such as "reversegam", or a `Game`.
        new: The agent on trial, in any form that `match` takes.
        old: The agent that it has to beat.
        elo: The lower and the higher difference to tell apart. They are in logistic Elo, where a
            lead of `d` means a score of `1 / (1 + 10 ** (-d / 400))`; not in normalised Elo.
        alpha: The greatest chance of the verdict "stronger", if `new` leads by `elo[0]`.
        beta: The greatest chance of the verdict "not stronger", if `new` leads by `elo[1]`.
        games: After so many games the verdict is "undecided".
        seed: Fixes every random choice.
        opening_moves: How many random moves open a pair. By default enough to vary the games.
        openings: In place of random moves: "balanced", a file, or a list of positions.
        batch_size: How many games an agent is shown at once. By default, what suits it.
        workers: How many local processes or threads share the games. It changes no result.
        executor: A `concurrent.futures.Executor` to play on instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        The verdict, the number of games, and the difference in Elo with its 95% interval.

    Raises:
        SparringError: An argument is bad, or a policy failed.
        Interrupted: Ctrl-C was pressed. The finished part of the run is its `partial`. Any other
            exception that ends the run has that attribute too.

    Examples:
        >>> sparring.compare("race-to-21", "optimal", "random").verdict
        'stronger'
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    sprt, players = SPRT(elo, alpha, beta), (find_agent(found, new), find_agent(found, old))
    opened = make_openings(found, opening_moves, openings, varied_plies(found))
    most = comparing.USUAL_MOST_GAMES if games is None else games
    return comparing.run(make_match(*players, most, seed, opened, batch_size), sprt, pool)


@public
def tournament(
    game: str | Game,
    agents: object,
    *,
    ladder: bool = False,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int | None = None,
    openings: object = None,
    batch_size: int | None = None,
    resume: str | os.PathLike[str] | TournamentResult | None = None,
    same_agents: bool = False,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> TournamentResult:
    """Play a round robin, rate the agents, and look for cycles of wins.

    Args:
        game: A game's name, such as "reversegam", or a `Game`.
        agents: From 2 to 100 agents in any form that `match` takes: a list, a dict that names
            them, or a pattern of files such as "ckpt/*.npz".
        ladder: Whether they also meet the ladder's agents, and are rated on its scale, where
            "random" is 0. Otherwise the first agent is 0.
        games: How many games each match has. The default is that of `match`.
        seed: Fixes every random choice. Rated matches get seeds of their own from it.
        opening_moves: How many random moves open a pair. By default enough to vary the games.
        openings: In place of random moves: "balanced", a file, or a list of positions.
        batch_size: How many games an agent is shown at once. By default, what suits it.
        resume: A JSON file in which the run keeps its progress, and from which it goes on if the
            file exists; or the `partial` result of a stopped run. The result is that of an
            unbroken run. Some earlier games are played again, and it is refused if they differ.
        same_agents: Vouch that the agents and the game are as they were, so that `resume` plays
            no game again. A language model needs this, as does an agent that is not repeatable.
        workers: How many local processes or threads share the games. It changes no result.
        executor: A `concurrent.futures.Executor` to play on instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        The result of each match, the Elo ratings with their 95% intervals, and any cycles.

    Raises:
        SparringError: An argument is bad, or a policy failed.
        Interrupted: Ctrl-C was pressed. The finished part of the run is its `partial`. Any other
            exception that ends the run has that attribute too.

    Examples:
        >>> result = sparring.tournament("race-to-21", {"old": "random", "new": "optimal"})
        >>> [rating.agent for rating in result.ratings]
        ['new', 'old']
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    players = find_agents(found, agents, _MOST_IN_TOURNAMENT, in_order=True)
    if len(players) < 2:
        raise SparringError("a tournament needs two agents or more")
    ladder = flag("ladder", ladder)
    usual_moves = found.spec.ladder_opening if ladder else varied_plies(found)
    opened = make_openings(found, opening_moves, openings, usual_moves)
    settings = MatchSettings(games, seed, opened, batch_size)
    checkpoint = as_checkpoint(resume, same_agents)
    rungs = find_agents(found, checkpoint.rungs(found.name, ladder_of(found))) if ladder else []
    return league.run_tournament(players, rungs, settings, pool, checkpoint)
