"""The unnumbered pickles of 0.1.0, which held each object's insides as they were.

The classes here stand in for that release's. Each outermost object turns its parts into format 1.
An agent whose class still exists arrives as that class, but with its old attributes.
"""

from typing import Any

import cloudpickle
import numpy as np

from sparring.agents import bot
from sparring.agents.basic import Epsilon
from sparring.agents.learning.tabular import QTable
from sparring.agents.reversegam.ntuple import NTuple
from sparring.core.loading import load_attribute
from sparring.envs import gymnasium_env, pettingzoo_env, vector_env
from sparring.games.layouts import LAYOUTS
from sparring.games.records.record import GameRecord
from sparring.storage.pickles_format_1 import WholeGame, fill


class _Attributes:
    """Holds whatever it is given."""

    def __init__(self, *values: Any) -> None:
        self.values = values


class _Fields(tuple[Any, ...]):
    def __new__(cls, *values: Any) -> "_Fields":
        return super().__new__(cls, values)


class UserPolicy(_Attributes): ...


class ImportedPolicy(_Attributes): ...


class _unpickle(_Attributes):
    """A Stable-Baselines3 model."""


Episodes = Referee = History = Greedy = MonteCarlo = Search = _Attributes
Race = Reversegam = WholeGame
Tables = _Fields


def _describe(agent: Any) -> tuple[Any, ...]:
    old = vars(agent)
    match agent:
        case ImportedPolicy(values=(_, source, function, name)):
            return name, "imported", source, function, None
        case _unpickle(values=(_, dumped, name)):
            return name, "sb3", cloudpickle.dumps((cloudpickle.loads(dumped), None, LAYOUTS[0]))
        case UserPolicy():
            return old["name"], "given", old["_policy"]
        case NTuple():
            return agent.name, "learner", "ntuple", old["_arrays"]
        case QTable():
            return agent.name, "learner", "tabular", {"codes": old["_codes"], "q": old["_q"]}
        case Epsilon() if (inner := _describe(old["_agent"]))[1] != "built-in":
            return agent.name, "epsilon", inner, old["_epsilon"]
    if type(agent).__module__.startswith("sparring."):
        return old.get("name", ""), "built-in", old.get("name")
    return agent.name, "given", agent


def _refereed(referee: Any) -> dict[str, Any]:
    on_illegal = "raise" if referee._raises else "forfeit"
    return {
        "game": referee._game.game,
        "settings": {"on_illegal": on_illegal, "render_mode": referee.render_mode},
        "warned": referee._warned,
    }


def _migrate(blank: object, insides: dict[str, Any], attributes: dict[str, Any]) -> None:
    fill(blank, insides | {"attributes": attributes})


class TwoPlayerEnv(pettingzoo_env.TwoPlayerEnv):
    def __setstate__(self, old: dict[str, Any]) -> None:
        step, _, _ = old.pop("_step"), old.pop("_game"), old.pop("_mover")
        data = {
            "kind": "aec",
            "key": None,
            "positions": step and step[0],
            "last_action": old.pop("_last_action"),
        }
        _migrate(self, data | _refereed(old.pop("_referee")), old)


class LearnerEnv(gymnasium_env.LearnerEnv):
    def __setstate__(self, old: dict[str, Any]) -> None:
        _migrate(self, _take_episodes(old) | {"kind": "single"}, old)


class LearnerVectorEnv(vector_env.LearnerVectorEnv):
    def __setstate__(self, old: dict[str, Any]) -> None:
        vector = len(old.pop("_all")), old["autoreset_mode"].value
        _migrate(self, _take_episodes(old) | {"kind": "vector", "vector": vector}, old)


def _take_episodes(old: dict[str, Any]) -> dict[str, Any]:
    episodes, tables = old.pop("_episodes"), old.pop("_tables")
    data = _refereed(episodes.referee)
    data["opponents"], data["games"] = list(map(_describe, episodes._opponents)), None
    for name in ("seat", "opening_moves", "dict_keys"):
        data["settings"][name] = getattr(episodes, f"_{name}")
    if tables:
        (positions, _, _, forfeits, _, _), keys, last_actions = tables
        data["games"] = {
            "positions": positions,
            "forfeits": forfeits,
            "keys": keys,
            "last_actions": last_actions,
            "moves": np.empty((0, len(keys)), np.int16),
            "from_start": False,  # The moves were not kept.
        }
    if old.get("spec") and isinstance(given := old["spec"].kwargs.get("opponent"), list):
        old["spec"].kwargs["opponent"] = list(map(_bot, given))
    return data


class Bot(bot.Bot):
    def __setstate__(self, old: dict[str, Any]) -> None:
        agent, history = old.pop("agent"), old.pop("history", None)
        game = agent.values[0] if isinstance(agent, ImportedPolicy | _unpickle) else agent.game
        data = {"kind": "bot", "game": game.game, "agent": _describe(agent)}
        data |= {"seed": old.pop("_seed"), "moves_made": old.pop("_moves_made")}
        _migrate(self, data | {"history": history and vars(history)}, old)


TrainedAgent = Bot


def _bot(agent: Any) -> Bot:
    made = object.__new__(Bot)
    made.__setstate__({"agent": agent, "_seed": 0, "_moves_made": 0})
    return made


PlayedGame, load_function = GameRecord, load_attribute
