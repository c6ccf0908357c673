"""Pickles of format 1, which 0.2.0 and 0.3.0 wrote. Their data is turned into today's snapshots."""

import dataclasses
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, Recipe
from sparring.agents.bot import Bot
from sparring.agents.chat.client import ChatModel
from sparring.agents.chat.text_policy import TextPolicy
from sparring.agents.learning.saving import TrainedAgent
from sparring.agents.models import model_files
from sparring.agents.search.tree_search import TreeSearch
from sparring.agents.spec import CODE
from sparring.core.errors import PolicyError
from sparring.core.options import without_secrets
from sparring.core.pickling import Snapshot
from sparring.core.random_keys import Keys
from sparring.core.validation import array, is_module
from sparring.envs.gymnasium_env import LearnerEnv
from sparring.envs.pettingzoo_env import TwoPlayerEnv
from sparring.envs.text_env import TextEnv
from sparring.envs.vector_env import LearnerVectorEnv
from sparring.games.arrays import Actions, Positions
from sparring.games.game import Game, as_action, make_game
from sparring.games.histories import Histories
from sparring.games.registry import spec_for
from sparring.storage.files import training_log

_CLASSES: dict[str, type] = {
    "aec": TwoPlayerEnv,
    "single": LearnerEnv,
    "text": TextEnv,
    "vector": LearnerVectorEnv,
    "bot": Bot,
}


def blank(kind: str) -> Any:
    """The object is made before its data is read, since that may refer back to it."""
    return object.__new__(type("Blank", (_CLASSES[kind],), {"__setstate__": fill}))


def fill(made: Any, data: dict[str, Any]) -> None:
    """Turn a blank into the object that the data describes."""
    is_bot, attributes = data["kind"] == "bot", data["attributes"]
    if is_bot:
        attributes = attributes | {"seed": data["seed"], "moves_made": data["moves_made"]}
    snapshot = _bot_snapshot(data) if is_bot else _env_snapshot(data)
    made.__class__ = TrainedAgent if is_bot and data["history"] else _CLASSES[data["kind"]]
    made.__setstate__(snapshot | {"format": 2, "attributes": attributes})


def restore_game(name: str, given: dict[str, Any], rules: type | None = None) -> Game:
    return make_game(name, **given) if rules is None else Game(spec_for(name, rules), given)


def _bot_snapshot(data: dict[str, Any]) -> Snapshot:
    game, (name, *described) = data["game"], data["agent"]
    recipe = _recipe(game, name, described)
    history = data["history"] and training_log(recipe[0], data["history"])
    agent = {"game": game, "name": without_secrets(name), "recipe": recipe}
    return agent | {"history": history, "optimiser": data.get("optimiser", {})}


def _env_snapshot(data: dict[str, Any]) -> Snapshot:
    starts = {"opening_moves": data["settings"].get("opening_moves", 0)}
    added = {"starts": starts, "history": None, "pool": None, "is_reseeded": False, "elapsed": 0}
    opponents = [_bot(data["game"], each) for each in data.get("opponents", ())]
    return added | data | {"opponents": opponents}


def _bot(game: Game, described: Any) -> Bot:
    """`described` is an agent's name, its kind, and what that kind was made from."""
    data = {"kind": "bot", "game": game, "agent": described, "history": None, "attributes": {}}
    bot: Bot = blank("bot")
    fill(bot, data | {"seed": 0, "moves_made": 0})
    return bot


def _recipe(game: Game, name: str, described: list[Any]) -> Recipe:
    match described:
        case "built-in" | "given", wanted:
            return _given(game, wanted)
        case "epsilon", inner, epsilon:
            return "epsilon", _bot(game, inner), epsilon
        case "learner", kind, arrays:
            return kind, arrays
        case "alphazero", arrays, simulations, *origin:
            return "alphazero", arrays, simulations, origin[0] if origin else None, 0
        case "imported", source, attribute, given:
            target = f"{source}:{attribute}{'' if given is None else ':'}"
            options = {key: _unquoted(value) for key, value in (given or {}).items()}
            return "spec", {"kind": CODE, "target": target, "options": options}
        case "gtp", command, time_limit, *cwd:
            options = {"time_limit": time_limit, "cwd": cwd[0] if cwd else None}
            return "spec", {"kind": "gtp", "target": command, "options": options}
        case "scored", network:
            return _from_file(network)
        case "sb3", dumped:
            return "sb3", name, dumped
    return tuple(described)


def _given(game: Game, wanted: Any) -> Recipe:
    match wanted:
        case TreeSearch(network=model_files.FileNetwork() as network):
            return _from_file(network, simulations=wanted.simulations, method=wanted.method)
        case TreeSearch() if is_module(wanted.network):
            wanted.network = _fed_as_before(game, wanted.network)
        case TextPolicy(ask=ChatModel() as model):
            return "chat", dataclasses.asdict(model), wanted
        case Agent():
            wanted = UsersSubclass(game, wanted)
        case _ if is_module(wanted):
            wanted = _fed_as_before(game, wanted)
    return "given", wanted


def _from_file(network: model_files.FileNetwork, **options: Any) -> Recipe:
    return "file", network.path, network.digest, options | {"layout": network.encoding.layout}


def _fed_as_before(game: Game, module: Any) -> Any:
    """A module was given the first layout that fitted or, if none did, NumPy's arrays."""
    from sparring.agents.models.torch_modules import fitting_feeds

    try:
        module.observation_layout = fitting_feeds(game, module)[0].layout
    except PolicyError:
        return module.forward
    return module


def _unquoted(value: Any) -> Any:
    """A loader's options were stored as they were written, with any quotes."""
    is_quoted = isinstance(value, str) and len(value) > 1 and value[0] == value[-1] in "'\""
    return value[1:-1] if is_quoted else value


class UsersSubclass(Agent):
    """A user's own subclass of `Agent`, as 0.1.0 allowed. Its `act` takes no histories."""

    def __init__(self, game: Game, agent: Agent) -> None:
        super().__init__(game)
        self.agent, self.name = agent, str(agent.name)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        answer = self.agent.act(positions.copy(), keys.copy())
        actions = array(f"{self.name}'s actions", answer, (len(keys),), "iu")
        return np.array([as_action(self.game, action) for action in actions.tolist()], np.int64)

    def recipe(self) -> Recipe:
        return "given", self

    def __reduce__(self) -> Any:
        return UsersSubclass, (self.game, self.agent)


class WholeGame:
    """The `game` of such a subclass: the rules, the notation and the renderer in one object."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.game: Game = state.get("game") or make_game(state["name"])

    def __getattr__(self, name: str) -> Any:
        if name == "game" or name.startswith("__"):
            raise AttributeError(name)
        name = {"empties": "moves_left", "discs": "piece_counts"}.get(name, name)
        parts = self.game.rules, self.game.notation, self.game.renderer, self.game.spec
        return getattr(next((part for part in parts if hasattr(part, name)), self.game), name)
