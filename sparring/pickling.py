"""Environments and bots pickle as versioned plain data, so that their insides are free to change.

Pickles name `blank`, `restore_game` and `FileNetwork`: none may move. Users' own objects,
such as a policy, are pickled as they are.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from sparring.agents.agent import Agent
from sparring.agents.basic import Epsilon
from sparring.agents.bot import Bot
from sparring.agents.external import policies, sb3
from sparring.agents.external.imported import Imported
from sparring.agents.external.networks import NetworkAgent, TorchPolicy
from sparring.agents.external.policies import UserAgent
from sparring.agents.external.text_policies import TextAgent
from sparring.agents.learning.alphazero_agent import AlphaZeroAgent
from sparring.agents.learning.learner import Learner, TrainingLog
from sparring.agents.learning.saving import TrainedAgent
from sparring.agents.reversegam.gtp.client import Engine
from sparring.agents.reversegam.nnue.learner import NNUE
from sparring.agents.spec import AgentSpec
from sparring.agents.tree.search import TreeSearchAgent
from sparring.core.errors import SparringError
from sparring.core.redaction import without_secrets
from sparring.envs.adapters.aec import TwoPlayerEnv
from sparring.envs.adapters.episodes import Episodes
from sparring.envs.adapters.opponents import SELF_PLAY
from sparring.envs.adapters.single import LearnerEnv
from sparring.envs.adapters.text import TextEnv
from sparring.envs.adapters.vector import LearnerVectorEnv
from sparring.envs.game import Game
from sparring.envs.prompts import PromptStyle
from sparring.registry.agents import adopt, find_agent, load
from sparring.registry.learners import LEARNERS
from sparring.released.agents import from_format_1

FORMAT = 2
Plain = dict[str, Any]


class Restored:
    """Turns into what was pickled. Made before its data is read, it lets that refer back to it."""

    __slots__ = ()

    def __setstate__(self, data: Plain) -> None:
        if data["format"] > FORMAT:
            raise SparringError(f"this pickle's format is newer than {FORMAT}: upgrade Sparring")
        made = _restore(from_format_1(data) if data["format"] == 1 else data)
        object.__setattr__(self, "__class__", type(made))
        vars(self).update(vars(made) | data["attributes"])


class BlankAEC(TwoPlayerEnv, Restored): ...


class BlankSingle(LearnerEnv, Restored): ...


class BlankText(TextEnv, Restored): ...


class BlankVector(LearnerVectorEnv, Restored): ...


class BlankPolicy(Bot, Restored): ...


_BLANKS = {
    "aec": BlankAEC,
    "single": BlankSingle,
    "text": BlankText,
    "vector": BlankVector,
    "bot": BlankPolicy,
}


def blank(kind: str) -> Restored:
    return object.__new__(_BLANKS[kind])


def reduce(kept: Any) -> tuple[Any, ...]:
    data: Plain
    if isinstance(kept, Bot):
        data = {"kind": "bot", "game": kept.agent.game, "agent": _describe(kept.agent)}
        data |= {"seed": kept.seed, "moves_made": kept.moves_made}
        data["history"] = None
        if isinstance(kept, TrainedAgent):
            data |= {"history": vars(kept.history), "optimiser": kept._optimiser_state}
    else:
        data = kept._snapshot()
        if "opponents" in data:
            data["opponents"] = list(map(_describe, data["opponents"]))
    # What is left is public: set by the user, or laid down by Gymnasium or PettingZoo.
    attributes = {name: value for name, value in vars(kept).items() if name not in kept._INSIDES}
    if (spec := attributes.get("spec")) and not _is_named(spec.kwargs.get("opponent")):
        # A spec holds the opponent as it was given, and a trained model cannot be copied.
        attributes["spec"] = spec = copy.copy(spec)
        pool = kept._episodes.opponents
        spec.kwargs = spec.kwargs | {"opponent": pool.as_given([Bot(a, 0) for a in pool.agents])}
        spec.kwargs |= {"weights": pool.weights} if "weights" in spec.kwargs else {}
    return blank, (data["kind"],), data | {"format": FORMAT, "attributes": attributes}


def _is_named(opponent: object) -> bool:
    opponent = list(opponent.values()) if isinstance(opponent, Mapping) else opponent
    listed = opponent if isinstance(opponent, list | tuple) else [opponent]
    return all(isinstance(each, str | None) for each in listed)


def _restore(data: Plain) -> Any:
    game = data["game"]
    made: Any
    if data["kind"] == "bot":
        agent = _agent(game, data["agent"])
        made = Bot(agent, data["seed"])
        if isinstance(agent, Learner) and data["history"]:
            made = TrainedAgent(agent, TrainingLog(**data["history"]), data.get("optimiser", {}))
        made.seed, made.moves_made = data["seed"], data["moves_made"]
        return made
    if data["kind"] == "aec":
        made = TwoPlayerEnv(game, **data["settings"])
    else:
        opponents = [Bot(_agent(game, each), 0) for each in data["opponents"]]
        episodes = Episodes(game, find_agent, opponent=opponents or SELF_PLAY, **data["settings"])
        if data["kind"] == "single":
            made = LearnerEnv(episodes)
        elif data["kind"] == "text":
            made = TextEnv(episodes, PromptStyle(**data["style"]))
        else:
            made = LearnerVectorEnv(episodes, *data["vector"])
    made._resume(data)
    return made


def _describe(agent: Agent) -> tuple[Any, ...]:
    """Its name, its kind, and what that kind is made from."""
    match agent:
        case _ if agent.spec and agent.spec.is_built_in:
            return agent.name, "built-in", agent.spec.built_in_name
        case Epsilon():
            return agent.name, "epsilon", _describe(agent.agent), agent.epsilon
        case AlphaZeroAgent():
            yours = [] if agent.template is None else [agent.template.origin]
            return agent.name, "alphazero", agent.arrays(), agent.tree_search.simulations, *yours
        case TreeSearchAgent():
            return agent.name, "given", agent.tree_search
        case NNUE():
            return agent.name, "nnue", agent.arrays(), agent.depth
        case Learner():
            return agent.name, "learner", agent.kind, agent.arrays()
        case Imported():
            source, attribute, given = agent.origin
            return agent.name, "imported", source, attribute, given and _each(_quoted, given)
        case policies.UserPolicy() | TextAgent():
            return agent.name, "given", agent.policy
        case Engine() if agent.cwd:
            return agent.name, "gtp", agent.command, agent.time_limit, agent.cwd
        case Engine():
            return agent.name, "gtp", agent.command, agent.time_limit
        case NetworkAgent(network=object(module=module, feed=feed)):
            return agent.name, "module", module, feed.layout, agent.temperature
        case NetworkAgent():
            return agent.name, "scored", agent.network, agent.temperature
        case UserAgent():
            return agent.name, "given", agent.agent
        case sb3.Model():
            return agent.name, "sb3", agent.dumps()
    assert agent.spec
    return agent.name, "spec", vars(agent.spec)  # Any other kind is loaded again.


def _agent(game: Game, described: tuple[Any, ...]) -> Agent:
    agent: Agent
    match described[1:]:
        case "built-in" | "given", wanted:
            agent = find_agent(game, wanted)
        case "epsilon", inner, epsilon:
            agent = Epsilon(_agent(game, inner), epsilon)
        case "alphazero", arrays, simulations:
            agent = AlphaZeroAgent(game, arrays, simulations)
        case "alphazero", arrays, simulations, origin:
            agent = AlphaZeroAgent(game, arrays, simulations).with_options(network=origin)
        case "nnue", arrays, depth:
            agent = NNUE(game, arrays, depth)
        case "learner", kind, arrays:
            agent = LEARNERS[kind](game, arrays)
        case "imported", source, attribute, given:
            given = given and _each(_unquoted, given)
            agent = Imported(game, adopt, described[0], source, attribute, given)
        case "spec", fields:
            agent = load(game, AgentSpec(**fields))
        case "gtp", command, time_limit:
            agent = Engine(game, command, time_limit=time_limit)
        case "gtp", command, time_limit, cwd:
            agent = Engine(game, command, time_limit=time_limit, cwd=cwd)
        case "module", module, layout, temperature:
            agent = find_agent(game, TorchPolicy(module, layout, temperature))
        case "scored", network, *temperature:
            agent = NetworkAgent(game, network, *temperature)
        case "sb3", dumped:
            agent = sb3.loads(game, dumped, described[0])
    agent.name = without_secrets(described[0])
    return agent


def _each(function: Callable[[str], str], given: Plain) -> Plain:
    return {name: function(it) if isinstance(it, str) else it for name, it in given.items()}


def _quoted(text: str) -> str:
    """Format 1 holds a loader's options as they were written, with any quotes."""
    return f'"{text}"'


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text
