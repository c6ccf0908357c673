"""The look-up that turns anything a user may call an agent into one."""

import importlib.util
import inspect
import os
import re
import shutil
from pathlib import Path
from typing import Any

from sparring.agents.agent import Agent, Identity
from sparring.agents.basic import Epsilon
from sparring.agents.bot import Bot
from sparring.agents.external import sb3
from sparring.agents.external.imported import Imported
from sparring.agents.external.model_files import FileNetwork, HighestScoring
from sparring.agents.external.policies import UserAgent, UserPolicy
from sparring.agents.learning import saving
from sparring.agents.learning.perceptron import AlphaZeroAgent
from sparring.agents.reversegam.gtp.client import Engine
from sparring.agents.tree.search import TreeSearch, TreeSearchAgent
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.validation import brief, one_of, probability
from sparring.envs.game import Game
from sparring.registry import built_in

_SEARCH_OPTIONS = ["layout", "simulations", "method"]
_FILE_OPTIONS = {
    ".npz": ["simulations"],
    ".zip": ["normalize"],
    ".onnx": _SEARCH_OPTIONS,
    ".pt2": _SEARCH_OPTIONS,
}
_WEIGHTS_ALONE = (".pt", ".pth", ".ckpt", ".safetensors")
_ENGINE = re.compile(r"\s*(gtp(?::\w+=[^:\s]*(?=:))?):(.*)", re.DOTALL)


def find_agent(game: Game, wanted: object) -> Agent:
    if isinstance(wanted, str | os.PathLike):
        return _from_text(game, os.fsdecode(wanted))
    return adopt(game, wanted)


def adopt(game: Game, wanted: object) -> Agent:
    """An agent from an object, as opposed to a name."""
    agent: Agent
    if isinstance(wanted, Bot):
        _check_game(agent := wanted.agent, game)
        agent.identity = agent.identity or Identity(False, id(agent))
        return agent
    if isinstance(wanted, Agent):
        _check_game(wanted, game)
        agent = UserAgent(game, wanted)
    elif isinstance(wanted, TreeSearch):
        agent = TreeSearchAgent(game, wanted)
    elif sb3.is_model(wanted):
        agent = sb3.from_model(game, wanted)
    elif callable(wanted):
        agent = UserPolicy(game, wanted)
    else:
        raise SparringError(
            f"an agent is a name, a file, a function or a model, not {brief(wanted)}"
        )
    # A bound method is made anew each time that it is named.
    parts = (wanted.__self__, wanted.__func__) if inspect.ismethod(wanted) else (wanted,)
    agent.identity = Identity(False, tuple(map(id, parts)))
    return agent


def _check_game(agent: Agent, game: Game) -> None:
    played = getattr(getattr(agent, "game", None), "name", "no game")
    if played != game.name:
        raise SparringError(f"{agent.name or 'this agent'} plays {played}, not {game.name}")


def _from_text(game: Game, text: str) -> Agent:
    text, command = text.strip(), None
    if (engine := _ENGINE.fullmatch(text)) and not _is_in_a_module_named_gtp(engine[2]):
        (name, given), command = options.split(engine[1]), engine[2]
    else:
        name, given = options.split(text)
    slips = {"epsilon": probability("epsilon", given.pop("epsilon"))} if "epsilon" in given else {}
    agent: Agent
    if is_built_in := built_in.is_built_in(name):
        text, origin = text.lower(), name.lower()
        agent, given = built_in.make(game, origin, given)
    elif command is not None:
        options.check("gtp", given, ["time_limit", "epsilon"])
        agent, origin = Engine(game, command, **given), f"gtp:{command}"
    elif Path(name).suffix.lower() in _FILE_OPTIONS:
        path = files.existing(name)
        agent, origin = _from_file(game, path, given), str(path.resolve())
    else:
        given = {k: v for k, v in options.split(text, literal=True)[1].items() if k != "epsilon"}
        agent = imported = _from_code(game, name, given)
        origin = ":".join(imported.origin[:2])
    if slips.get("epsilon"):
        agent = Epsilon(agent, slips["epsilon"])
    agent.name = text
    agent.identity = Identity(is_built_in, options.join(origin, given | slips, {}))
    return agent


def _is_in_a_module_named_gtp(word: str) -> bool:
    """`gtp:function` meant that before it meant an engine."""
    is_name = word.isidentifier() and not shutil.which(word)
    return is_name and (Path("gtp.py").exists() or importlib.util.find_spec("gtp") is not None)


def _from_file(game: Game, path: Path, given: dict[str, Any]) -> Agent:
    suffix = path.suffix.lower()
    options.check(str(path), given, [*_FILE_OPTIONS[suffix], "epsilon"])
    if suffix == ".npz":
        learner = saving.load(game, path).agent
        if given and not isinstance(learner, AlphaZeroAgent):
            raise SparringError(f"only alphazero agents search, and {path} is {learner.kind}")
        return (
            learner.searching(**given) if isinstance(learner, AlphaZeroAgent) and given else learner
        )
    if suffix == ".zip":
        return sb3.load(game, path, files.existing(str(given["normalize"])) if given else None)
    network = FileNetwork(game, path, given.get("layout"))
    search = TreeSearch(
        network,
        given.get("simulations", 64 * ("method" in given)),
        method=given.get("method", "gumbel"),
    )
    if not search.simulations:
        return HighestScoring(network)
    if not network.has_value:
        raise SparringError(
            f"{path} cannot search: its second output must be a value for each board"
        )
    return TreeSearchAgent(game, search)


def _from_code(game: Game, name: str, given: dict[str, Any]) -> Imported:
    suffix = Path(name).suffix.lower()
    source, _, attribute = name.removesuffix(":").rpartition(":")
    if suffix in _WEIGHTS_ALONE and not source.endswith(".py"):
        raise SparringError(
            f"{name} holds weights, but not the network that they belong to: write a function that "
            f"loads it and name that, as in my.py:load:path={name}, or export it as .pt2 or .onnx"
        )
    if suffix == ".py":
        raise SparringError(f"name the function too, as in {name}:policy")
    if built_in.is_built_in(source):
        raise SparringError(
            f"options are written name=value, as in search:depth=4, not {brief(name)}"
        )
    if not source:
        one_of("agent", name, built_in.names(game))
    return Imported(
        game, adopt, name, source, attribute, given if given or name.endswith(":") else None
    )
