"""The built-in agents, and the look-up that turns anything a user may call an agent into one."""

import inspect
import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sparring.agents import basic, heuristics, race
from sparring.agents.agent import Agent, Identity
from sparring.agents.bot import Bot
from sparring.agents.external import policies, sb3
from sparring.agents.external.subclasses import Checked
from sparring.agents.learning import saving
from sparring.agents.search import players
from sparring.agents.solver import Perfect
from sparring.agents.tree.uct import UCT
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.validation import brief, one_of, probability
from sparring.envs.custom.rules import CustomRules
from sparring.envs.game import Game

_RACE, _FULL = ("race-to-21",), ("reversegam",)
_SMALL = ("reversegam-4x6", "reversegam-4x4")
_BOARDS = (*_FULL, "reversegam-6x6", *_SMALL)
_FILE_OPTIONS = {".zip": ["normalize"]}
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
        partial(race.Optimal, stall=True),
        "perfectly; the smallest move when lost",
    ),
    BuiltIn("optimal", _RACE, race.Optimal, "perfectly; a random move when lost"),
    BuiltIn(
        "mcts", _BOARDS, UCT, "tree search with random rollouts (1,000 by default)", "simulations"
    ),
    BuiltIn(
        "search",
        _FULL,
        players.Search,
        "alpha-beta over a learned evaluation (depth 4 by default)",
        "depth",
    ),
    BuiltIn("expert", _FULL, players.expert, "deep alpha-beta, and a perfect endgame"),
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


def find_agent(game: Game, wanted: object) -> Agent:
    agent: Agent
    if isinstance(wanted, str | os.PathLike):
        return _from_text(game, os.fsdecode(wanted))
    if isinstance(wanted, Bot):
        _check_game(agent := wanted.agent, game)
        if agent.identity and agent.identity.built_in:
            return agent
    elif isinstance(wanted, Agent):
        _check_game(wanted, game)
        agent = Checked(game, wanted)
    elif sb3.is_model(wanted):
        agent = sb3.from_model(game, wanted)
    elif callable(wanted):
        agent = policies.UserPolicy(game, wanted)
    else:
        raise SparringError(
            f"an agent is a name, a file, a function or a model, not {brief(wanted)}"
        )
    # A bound method is made anew each time that it is named.
    parts = (wanted.__self__, wanted.__func__) if inspect.ismethod(wanted) else (wanted,)
    agent.identity = Identity(
        False, id(agent) if isinstance(wanted, Bot) else tuple(map(id, parts))
    )
    return agent


def _check_game(agent: Agent, game: Game) -> None:
    played = getattr(getattr(agent, "game", None), "name", "no game")
    if played != game.name:
        raise SparringError(f"{agent.name or 'this agent'} plays {played}, not {game.name}")


def _from_text(game: Game, text: str) -> Agent:
    name, given = options.split(text)
    slips = {"epsilon": probability("epsilon", given.pop("epsilon"))} if "epsilon" in given else {}
    key: Hashable
    if built_in := is_built_in(name):
        agent, settings = _built_in(game, name.lower(), given)
        key = options.join(name.lower(), settings | slips, {})
    else:
        agent, origin = _from_file_or_module(game, name, given)
        key = options.join(origin, given | slips, {})
    if slips.get("epsilon"):
        agent = basic.Epsilon(agent, slips["epsilon"])
    agent.name, agent.identity = (
        text.strip().lower() if built_in else text.strip(),
        Identity(built_in, key),
    )
    return agent


def _entry(game: Game, name: str) -> BuiltIn | None:
    return next((each for each in BUILT_IN if each.name == name and each.plays_game(game)), None)


def _names(game: Game) -> list[str]:
    return [each.name for each in BUILT_IN if each.plays_game(game)]


def _built_in(game: Game, name: str, given: dict[str, Any]) -> tuple[Agent, dict[str, Any]]:
    """The agent, and its options with their defaults filled in."""
    if (entry := _entry(game, name)) is None:
        raise SparringError(
            f"{name} does not play {game.name}: choose from {', '.join(_names(game))}"
        )
    options.check(name, given, [entry.option, "epsilon"] if entry.option else ["epsilon"])
    if entry.option:
        given = {
            entry.option: inspect.signature(entry.make).parameters[entry.option].default
        } | given
    return entry.make(game, **given), given


def _from_file_or_module(game: Game, name: str, given: dict[str, Any]) -> tuple[Agent, str]:
    """The agent, and a name for it that does not depend on how its path was written."""
    suffix, (source, _, function) = Path(name).suffix.lower(), name.rpartition(":")
    options.check(name, given, [*_FILE_OPTIONS.get(suffix, ()), "epsilon"])
    if suffix == ".npz":
        return saving.load(game, path := files.existing(name)).agent, str(path.resolve())
    if suffix == ".zip":
        statistics = files.existing(str(given["normalize"])) if given else None
        return sb3.load(game, path := files.existing(name), statistics), str(path.resolve())
    if suffix == ".py":
        raise SparringError(f"name the function too, as in {name}:policy")
    if is_built_in(source):
        raise SparringError(
            f"options are written name=value, as in search:depth=4, not {brief(name)}"
        )
    if not source:
        one_of("agent", name, _names(game))
    imported = policies.ImportedPolicy(game, source, function, name)
    return imported, ":".join(imported.origin)
