"""The built-in agents."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sparring.agents import basic
from sparring.agents.agent import Agent
from sparring.agents.race import recursion
from sparring.agents.reversegam import heuristics, players
from sparring.agents.reversegam.uct import UCT
from sparring.agents.solver import Perfect
from sparring.core import options
from sparring.core.errors import SparringError
from sparring.envs.custom.rules import CustomRules
from sparring.envs.game import Game

_RACE, _FULL = ("race-to-21",), ("reversegam",)
_MEDIUM, _SMALL = ("reversegam-6x6",), ("reversegam-4x6", "reversegam-4x4")
_BOARDS = (*_FULL, *_MEDIUM, *_SMALL)
ALL, OWN_SMALL = "all", "your own, if small"


@dataclass(frozen=True)
class BuiltIn:
    name: str
    games: tuple[str, ...]
    make: Callable[..., Agent]
    plays: str
    option: str | None = None

    def plays_game(self, game: Game) -> bool:
        if OWN_SMALL in self.games:
            return isinstance(game.rules, CustomRules) and game.rules.reachable is not None
        return ALL in self.games or (game.spec.name in self.games)


BUILT_IN = (  # Weakest first.
    BuiltIn("worst", _BOARDS, heuristics.worst, "the fewest flips"),
    BuiltIn("random", (ALL,), basic.Random, "any legal move"),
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
        partial(recursion.Optimal, stall=True),
        "perfectly; the smallest move when lost",
    ),
    BuiltIn("optimal", _RACE, recursion.Optimal, "perfectly; a random move when lost"),
    BuiltIn(
        "mcts", _BOARDS, UCT, "tree search with random rollouts (1,000 by default)", "simulations"
    ),
    BuiltIn(
        "search",
        (*_FULL, *_MEDIUM),
        players.Search,
        "alpha-beta over a learned evaluation (depth 4 by default)",
        "depth",
    ),
    BuiltIn("expert", _FULL, players.expert, "deep alpha-beta, and a perfect endgame"),
    BuiltIn(
        "master",
        _FULL,
        players.Master,
        f"a selective search over a network (depth {players.MASTER_DEPTH} by default)",
        "depth",
    ),
    BuiltIn(
        "optimal", _MEDIUM, players.BookAndSolver, "perfectly, from a book and then the solver"
    ),
    BuiltIn("optimal", _SMALL, players.optimal, "perfectly, for the greatest margin"),
    BuiltIn("optimal", (OWN_SMALL,), Perfect, "perfectly, by plain minimax"),
)


def baselines(game: Game) -> list[str]:
    return [name for name in game.spec.baselines if _entry(game, name)]


def ladder(game: Game) -> list[str]:
    return [*baselines(game), *game.spec.stronger]


def is_built_in(text: str) -> bool:
    """Whether it is a built-in agent's name, with or without options."""
    name, colon, written = text.partition(":")
    is_plain = not colon or re.fullmatch(r"[^:/\\]*=[^:/\\]*", written)
    return bool(is_plain) and any(each.name == name.strip().lower() for each in BUILT_IN)


def _entry(game: Game, name: str) -> BuiltIn | None:
    return next((each for each in BUILT_IN if each.name == name and each.plays_game(game)), None)


def names(game: Game) -> list[str]:
    return [each.name for each in BUILT_IN if each.plays_game(game)]


def make(game: Game, name: str, given: dict[str, Any]) -> tuple[Agent, dict[str, Any]]:
    """The agent, and its options with their defaults filled in."""
    if (entry := _entry(game, name)) is None:
        raise SparringError(
            f"{name} does not play {game.name}: choose from {', '.join(names(game))}"
        )
    options.check(name, given, [entry.option, "epsilon"] if entry.option else ["epsilon"])
    if entry.option:
        given = {
            entry.option: inspect.signature(entry.make).parameters[entry.option].default
        } | given
    return entry.make(game, **given), given
