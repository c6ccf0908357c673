"""The table of the kinds of agent, and the look-up that turns what a user gives into an agent.

To add a kind, write its `Agent`, and add a row here or to its game's `LOADERS`.
"""

import dataclasses
import glob
import inspect
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents import connect4, race
from sparring.agents.agent import TAGGED, Agent, check_game_of, renamed
from sparring.agents.basic import Epsilon, Random
from sparring.agents.bot import Bot
from sparring.agents.chat import client
from sparring.agents.chat.text_policy import TextAgent, TextPolicy
from sparring.agents.learning import saving
from sparring.agents.models import model_files, sb3, torch_policy
from sparring.agents.models.functions import Imported, UserPolicy
from sparring.agents.reversegam import loaders as reversegam
from sparring.agents.search.solver import MakeSolver, Perfect
from sparring.agents.search.tree_search import TreeSearch, TreeSearchAgent
from sparring.agents.search.uct import UCT, is_quick
from sparring.agents.spec import CODE, AgentSpec, Loader, parse
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.options import without_secrets
from sparring.core.validation import brief, one_of, probability
from sparring.games.game import Game

_WEIGHTS_ALONE = (".pt", ".pth", ".ckpt", ".safetensors")


def _load_code(game: Game, name: str, /, **given: Any) -> Imported:
    """Load `file.py:name`. All unrecognised text comes here, so this also explains typos."""
    suffix = Path(name).suffix.lower()
    source, _, attribute = name.removesuffix(":").rpartition(":")
    if ".py:" in source:
        raise SparringError(f"options are written name=value, as in {source}:path={attribute}")
    if suffix in _WEIGHTS_ALONE and not source.endswith(".py"):
        raise SparringError(
            f"a {suffix} file is no agent without its network's code: write a function that "
            f"loads it and name that, as in my.py:load:path={name}, or export it as .pt2 or .onnx"
        )
    if suffix == ".py":
        raise SparringError(f"name the function too, as in {name}:policy")
    if is_built_in(source):
        raise SparringError(
            f"options are written name=value, as in search:depth=4, not {brief(name)}"
        )
    if not source:
        one_of("agent", name, built_in_names(game))
    is_loader = given or name.endswith(":")
    return Imported(game, adopt, name, source, attribute, given if is_loader else None)


def _can_be_listed(game: Game) -> bool:
    return game.rules.reachable is not None


LOADERS: tuple[Loader, ...] = (  # The first row that fits is used.
    Loader("random", Random, "any legal move"),
    *race.LOADERS,
    *reversegam.LOADERS,
    *connect4.LOADERS,
    Loader("mcts", UCT, "tree search with random rollouts"),
    Loader("optimal", Perfect, "perfectly, by the solver", fits=_can_be_listed),
    Loader(".npz", saving.load_agent, "an agent that `sparring train` saved", form="file"),
    Loader(".zip", sb3.load, "a Stable-Baselines3 model", form="file"),
    Loader(".onnx", model_files.FileAgent, "a network in ONNX", form="file"),
    Loader(".pt2", model_files.FileAgent, "a network from torch.export", form="file"),
    client.LOADER,
    Loader(CODE, _load_code, "a policy, or a function that loads one", form="code"),
    Loader(
        "tree", TreeSearchAgent, "", form="object", accepts=lambda it: isinstance(it, TreeSearch)
    ),
    Loader("text", TextAgent, "", form="object", accepts=lambda it: isinstance(it, TextPolicy)),
    Loader("sb3", sb3.from_model, "", form="object", accepts=sb3.is_model),
    Loader("module", torch_policy.adopt, "", form="object", accepts=torch_policy.is_torch),
    Loader("policy", UserPolicy, "", form="object", accepts=callable),
)


def find_agent(game: Game, wanted: object) -> Agent:
    """An agent from text, a path or an object."""
    if not isinstance(wanted, str | os.PathLike):
        return adopt(game, wanted)
    text = os.fsdecode(wanted).strip()
    try:
        agent = load(game, spec := parse(text, LOADERS))
    except SparringError as error:
        if (message := without_secrets(str(error), text)) == str(error):
            raise
        raise type(error)(message) from None
    name = _loader(game, spec.kind).name
    agent.name = without_secrets(name(spec) if name else text.lower() if spec.is_built_in else text)
    return agent


def find_evaluation(game: Game, wanted: object) -> tuple[str, MakeSolver]:
    """The name of an agent whose network estimates margins, and what makes solvers that use it."""
    is_agent = isinstance(wanted, str | os.PathLike | Bot)
    agent = find_agent(game, wanted) if is_agent else None
    if agent is None or (make := getattr(agent, "make_solver", None)) is None:
        name = agent.name if agent else brief(wanted)
        raise SparringError(f"network must be an agent from the nnue learner, and {name} is not")
    return agent.name, make


def _loader(game: Game, kind: str) -> Loader:
    loader = next((row for row in LOADERS if row.kind == kind and row.plays(game)), None)
    if loader is None:
        raise SparringError(
            f"{kind} does not play {game.name}: choose from {', '.join(built_in_names(game))}"
        )
    return loader


def load(game: Game, spec: AgentSpec) -> Agent:
    loader = _loader(game, spec.kind)
    if loader.form != "code":
        label = spec.target if loader.form == "file" else spec.kind
        options.check(label, spec.options, [*loader.defaults, "epsilon"])
    given, target = loader.defaults | dict(spec.options), spec.target
    epsilon = probability("epsilon", given.pop("epsilon")) if "epsilon" in given else None
    agent: Agent
    if loader.form == "file":
        agent = loader.load(game, path := files.existing(target), **given)
        target = str(path.resolve())
    elif loader.form == "name":
        agent = loader.load(game, **given)
    else:
        agent = loader.load(game, target, **given)
        target = ":".join(agent.origin[:2]) if isinstance(agent, Imported) else target
    if epsilon is not None:
        given["epsilon"] = epsilon
    if epsilon:
        agent = Epsilon(agent, epsilon)
    agent.spec = dataclasses.replace(spec, target=target, options=given)
    return agent


def adopt(game: Game, wanted: object) -> Agent:
    """An agent from an object, as opposed to text."""
    if isinstance(wanted, Bot | Agent):
        check_game_of(own := wanted.agent if isinstance(wanted, Bot) else wanted, game)
        own.spec = own.spec or AgentSpec("bot", str(id(own)))
        return own
    loader = next((row for row in LOADERS if row.accepts(wanted)), None)
    if loader is None:
        raise SparringError(
            f"an agent is a name, a file, a function or a model, not {brief(wanted)}"
        )
    # A bound method is made anew each time that it is named.
    parts = (wanted.__self__, wanted.__func__) if inspect.ismethod(wanted) else (wanted,)
    agent: Agent = loader.load(game, wanted)
    agent.spec = AgentSpec(loader.kind, str(list(map(id, parts))))
    return agent


def restore(game: Game, tag: str, *arguments: Any) -> Agent:
    """An agent from its `Recipe`."""
    if tag == "given":
        return find_agent(game, *arguments)
    if tag == "spec":
        return load(game, AgentSpec(**arguments[0]))
    return TAGGED[tag].from_recipe(game, *arguments)


def is_built_in(text: str) -> bool:
    """Whether it is a built-in agent's name, with or without options."""
    try:
        return parse(text, LOADERS).is_built_in
    except SparringError:
        return False


def built_in_names(game: Game) -> list[str]:
    return list({row.kind: row for row in LOADERS if row.form == "name" and row.plays(game)})


def baselines(game: Game) -> list[str]:
    return [name for name in game.spec.baselines if name.partition(":")[0] in built_in_names(game)]


def ladder(game: Game) -> list[str]:
    """The agents to rate others against, without searches that a long game makes too slow."""

    def is_too_slow(spec: AgentSpec) -> bool:
        is_uct = _loader(game, spec.kind).load is UCT
        return is_uct and not is_quick(game.rules, spec.options["simulations"])

    stronger = (name for name in game.spec.stronger if not is_too_slow(parse(name, LOADERS)))
    return [*baselines(game), *stronger]


def find_agents(
    game: Game, wanted: object, most: int | None = None, in_order: bool = False
) -> list[Agent]:
    """Find the agents in a list, in a dict that names them, or in a pattern of files.

    `in_order` sorts files whose names differ only in their numbers by those numbers.
    """
    if isinstance(wanted, Mapping):
        names, given = list(wanted), list(wanted.values())
    else:
        given = [each for item in listed(wanted) for each in _expanded(item)]
        names, given = [None] * len(given), _in_numeric_order(given) if in_order else given
    if most and len(given) > most:
        raise SparringError(f"{len(given):,} agents are too many: the limit is {most}")
    agents = [find_agent(game, each) for each in given]
    return [
        a if name is None else renamed(a, name if isinstance(name, str) else brief(name))
        for a, name in zip(agents, names, strict=True)
    ]


def listed(agents: object) -> list[object]:
    """One agent or several, as a list."""
    is_one = isinstance(agents, str) or callable(agents) or not np.iterable(agents)
    if isinstance(agents, Iterable) and not is_one:
        return list(agents)
    return [] if agents is None else [agents]


def _expanded(item: object) -> list[object]:
    """Expand a pattern such as `ckpt/*.npz:simulations=0` into files, each with the options."""
    if not isinstance(item, str | os.PathLike):
        return [item]
    name = parse(text := os.fsdecode(item).strip(), LOADERS).target
    if "*" not in name or not text.startswith(name) or os.path.exists(name):  # noqa: PTH110
        return [item]
    paths = sorted(glob.glob(os.path.expanduser(name)), key=_numeric_key)  # noqa: PTH111, PTH207
    return [path + text[len(name) :] for path in paths] or [item]


def _in_numeric_order(given: list[object]) -> list[object]:
    """Sort each run of numbered files, since a shell lists it10 before it2."""

    def family(item: object) -> object:
        is_file = isinstance(item, str | Path) and os.path.isfile(item)  # noqa: PTH113
        return re.sub(r"\d+", "0", str(item)) if is_file else object()

    runs = (list(run) for _, run in itertools.groupby(given, family))
    return [item for run in runs for item in (sorted(run, key=_numeric_key) if run[1:] else run)]


def _numeric_key(name: object) -> list[str | int]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", str(name)))]
