"""How an agent is described: the text that names one, and the loaders that make one from that.

search:depth=4,epsilon=0.1          a name, and its options
runs/net.onnx:simulations=64        a file, whose suffix is its kind
my.py:load:prompt="a,b"             code: a file or a module, and a function in it
gtp:time_limit=5:edax -gtp          a command line, which comes after the options
chat:model=llama3:8b                a service, which its options name
"""

import contextlib
import importlib.util
import inspect
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sparring.core import options
from sparring.core.errors import SparringError
from sparring.games.game import Game

CODE = "code"
_WITH_COMMAND = re.compile(r"""(\w+)(:\w+=(?:"[^"]*"|'[^']*'|[^:\s])*+(?=:))?:(.*)""", re.DOTALL)


@dataclass(frozen=True)
class AgentSpec:
    """Two agents with equal specs are the same agent, whatever they are called."""

    kind: str
    """The `kind` of the `Loader` that makes the agent."""
    target: str = ""
    """The file, the function or the command line, for the kinds that have one."""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    is_built_in: bool = False

    @property
    def built_in_name(self) -> str:
        """A built-in agent's name with its options, as the ladder has it; otherwise nothing."""
        quoted = {k: f'"{v}"' if isinstance(v, str) else v for k, v in self.options.items()}
        return options.join(self.kind, quoted, {}) if self.is_built_in else ""


@dataclass(frozen=True)
class Loader:
    """A kind of agent: one row of the table in `sparring.agents.registry`."""

    kind: str
    load: Callable[..., Any]
    """`load(game)` gives the agent, or `load(game, target)` if the form is not "name". Its
    keyword-only parameters are the options, which come as the user wrote them: check each with
    `sparring.core.validation`. Every kind also takes `epsilon`."""
    about: str
    """The description that `sparring list` prints."""
    games: tuple[str, ...] = ()
    """The names of the games that it plays; none for any game."""
    form: Literal["name", "file", "code", "command", "service", "object"] = "name"
    """How it is asked for. Saved agents may list the "name" kinds, which must run no program
    and call no server."""
    accepts: Callable[[Any], bool] = lambda _: False
    """Whether a Python object is of this kind, if the form is "object"."""
    fits: Callable[[Game], bool] | None = None
    """Whether it can play one of those games, with the options that the game has."""
    name: Callable[[AgentSpec], str] | None = None
    """Names an agent. By default the name is the text that asked for the agent."""

    def plays(self, game: Game) -> bool:
        is_listed = not self.games or (game.spec.name in self.games and not game.spec.rules)
        return is_listed and (self.fits is None or self.fits(game))

    @property
    def defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self.load).parameters.values()
        return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def parse(text: str, loaders: Sequence[Loader]) -> AgentSpec:
    """The spec that the text asks for. Whatever is of no other kind is taken for code."""
    text, forms = text.strip(), {loader.kind: loader.form for loader in loaders}
    found = _WITH_COMMAND.fullmatch(text)
    if found and forms.get(found[1]) == "command" and not _is_function(found[1], found[3]):
        return AgentSpec(found[1], found[3], options.split(found[1] + (found[2] or ""))[1])
    if forms.get(kind := text.partition(":")[0].strip().lower()) == "service":
        with contextlib.suppress(SparringError):
            head, given = options.split(text)
            if head.lower() == kind and given:
                return AgentSpec(kind, "", given)
        if not _is_module(kind):  # The text is not repeated, since it may hold a key.
            raise SparringError(
                f"{kind} takes its options once each, as name=value with commas between them, "
                f"as in {kind}:model=NAME,url=URL"
            )
    head, given = options.split(text)
    if forms.get(name := head.lower()) == "name":
        return AgentSpec(name, "", given, is_built_in=True)
    if forms.get(suffix := Path(head).suffix.lower()) == "file":
        return AgentSpec(suffix, head, given)
    return AgentSpec(CODE, *options.split(text, literal=True))


def _is_function(module: str, word: str) -> bool:
    """`gtp:policy` names a function, if there is a module `gtp` and no program `policy`."""
    is_name = word.isidentifier() and not shutil.which(word)
    return is_name and _is_module(module)


def _is_module(name: str) -> bool:
    return bool(Path(f"{name}.py").exists() or importlib.util.find_spec(name))
