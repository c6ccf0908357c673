"""The built-in agents, and the look-up that turns anything a user may call an agent into one."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sparring.agents import basic, heuristics, race
from sparring.agents.external import policies, sb3
from sparring.agents.learning import saving as saved
from sparring.agents.search import players
from sparring.agents.tree import uct as mcts
from sparring.core import files, options
from sparring.core.errors import SparringError, brief, one_of, probability
from sparring.envs.rules import Agent, Game
from sparring.registry.games import family

_RACE, _FULL = ("race-to-21",), ("reversegam",)
_SMALL = ("reversegam-4x6", "reversegam-4x4")
_BOARDS = (*_FULL, "reversegam-6x6", *_SMALL)


@dataclass(frozen=True)
class BuiltIn:
    name: str
    games: tuple[str, ...] | None  # None for every game.
    make: Callable[..., Agent]
    plays: str
    quick: bool = True  # A baseline of the plain benchmark.
    option: str | None = None
    rungs: tuple[int, ...] = ()  # The option's values on the ladder.

    def plays_game(self, game: Game) -> bool:
        return self.games is None or family(game) in self.games


BUILT_IN = (  # Weakest first.
    BuiltIn("worst", _BOARDS, heuristics.worst, "the fewest flips"),
    BuiltIn("random", None, basic.Random, "any legal move"),
    BuiltIn(
        "corner-side-best",
        _BOARDS,
        heuristics.corner_side_best,
        "any corner; else any edge square; else the most flips",
    ),
    BuiltIn("corner-best", _BOARDS, heuristics.corner_best, "any corner; else the most flips"),
    BuiltIn("weighted", _FULL, heuristics.weighted, "the best sum of square weights"),
    BuiltIn(
        "optimal-stall",
        _RACE,
        partial(race.Optimal, stall=True),
        "perfectly; the smallest move when lost",
    ),
    BuiltIn("optimal", _RACE, race.Optimal, "perfectly; a random move when lost"),
    BuiltIn(
        "mcts",
        _BOARDS,
        mcts.MonteCarlo,
        "tree search with random playouts (1,000 by default)",
        False,
        "simulations",
        (30,),
    ),
    BuiltIn(
        "search",
        _FULL,
        players.Search,
        "alpha-beta over a learned evaluation (depth 4 by default)",
        False,
        "depth",
        (1, 2, 4, 6),
    ),
    BuiltIn("expert", _FULL, players.expert, "deep alpha-beta, and a perfect endgame", False),
    BuiltIn("optimal", _SMALL, players.optimal, "perfectly, for the greatest margin", False),
)


def baselines(game: Game) -> list[str]:
    return [each.name for each in BUILT_IN if each.quick and each.plays_game(game)]


def ladder(game: Game) -> list[str]:
    return [
        rung
        for each in BUILT_IN
        if each.plays_game(game)
        for rung in [f"{each.name}:{each.option}={value}" for value in each.rungs] or [each.name]
    ]


def is_built_in(text: str) -> bool:
    return any(each.name == options.split(text)[0].lower() for each in BUILT_IN)


def find_agent(game: Game, wanted: object) -> Agent:
    if isinstance(wanted, str | os.PathLike):
        return _from_text(game, os.fsdecode(wanted))
    if isinstance(wanted, policies.Bot):
        wanted = wanted.agent
    if isinstance(wanted, Agent):
        if wanted.game.name != game.name:
            raise SparringError(f"{wanted.name} plays {wanted.game.name}, not {game.name}")
        return wanted
    if sb3.is_model(wanted):
        return sb3.Model(game, wanted.policy, type(wanted).__name__)  # type: ignore[attr-defined]
    if callable(wanted):
        return policies.UserPolicy(game, wanted)
    raise SparringError(f"an agent is a name, a file, a function or a model, not {brief(wanted)}")


def _from_text(game: Game, text: str) -> Agent:
    name, given = options.split(text)
    epsilon = probability("epsilon", given.pop("epsilon", 0))
    if is_built_in(name):
        entry = _built_in(game, name.lower())
        options.check(entry.name, given, [entry.option, "epsilon"] if entry.option else ["epsilon"])
        agent = entry.make(game, **given)
    else:
        options.check(name, given, ["epsilon"])
        agent = _from_file_or_module(game, name)
    if epsilon:
        agent = basic.Epsilon(agent, epsilon)
    agent.name = text.strip().lower() if is_built_in(name) else text.strip()
    return agent


def _built_in(game: Game, name: str) -> BuiltIn:
    here = {each.name: each for each in BUILT_IN if each.plays_game(game)}
    if name not in here:
        raise SparringError(f"{name} does not play {game.name}: choose from {', '.join(here)}")
    return here[name]


def _from_file_or_module(game: Game, name: str) -> Agent:
    suffix, (source, _, function) = Path(name).suffix.lower(), name.rpartition(":")
    if suffix == ".npz":
        return saved.load(game, files.existing(name)).agent
    if suffix == ".zip":
        return sb3.load(game, files.existing(name))
    if suffix == ".py":
        raise SparringError(f"name the function too, as in {name}:policy")
    if is_built_in(source):
        raise SparringError(
            f"options are written name=value, as in search:depth=4, not {brief(name)}"
        )
    if not source:
        one_of("agent", name, [each.name for each in BUILT_IN if each.plays_game(game)])
    return policies.ImportedPolicy(game, source, function, name)
