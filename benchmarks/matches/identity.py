"""Telling whether two runs of matches have the same settings, openings and agents."""

import contextlib
import functools
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import FunctionType, MethodType, ModuleType
from typing import Any

from sparring.agents.agent import Agent
from sparring.agents.bot import Bot
from sparring.agents.external.reply_cache import is_cache
from sparring.agents.learning.learner import Learner
from sparring.agents.spec import CODE
from sparring.benchmarks.matches.playing import Match
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.envs.openings import ListedOpenings

_BYTES_HASHED = 32 << 20  # At each end of a larger file.


_IDS = re.compile(r"[][\d, ]+")  # The target of an object in memory, which no other process shares.
_INNER_PARTS = (
    "agent",
    "policy",
    "_policy",
    "func",
    "network",
    "module",
    "tree_search",
    "simulations",
    "method",
    "digest",
    "identity",
)
_PLAIN, _MOST_PARTS = (int, float, str, bytes), 2000


def check_same(then: dict[str, Any], now: dict[str, Any]) -> None:
    for name, value in now.items():
        if then[name] == value:
            continue
        if name == "digests":
            changed = [each for each in value if then[name][each] != value[each]]
            raise SparringError(f"{', '.join(changed)} changed since that run")
        raise SparringError(f"it has {name}={brief(then[name])}, not {brief(value)}")


def describe(matches: Sequence[Match]) -> dict[str, Any]:
    """All that decides the games. It is taken before any is played, as files may change."""
    first, listed = matches[0], None
    if isinstance(first.openings, ListedOpenings):
        opened = first.openings.all
        starts = [] if opened.starts is None else opened.starts.tolist()
        digest = _digest([opened.moves.astype("<i4").tobytes(), *starts])
        listed = f"{first.openings.count} listed, with digest {digest}"
    agents = {each.name: each for match in matches for each in (match.agent, match.opponent)}
    digests = {f"the agent {name}": _digest(_make_up(agent)) for name, agent in agents.items()}
    schedule = _digest((m.agent.name, m.opponent.name, m.games, m.seed) for m in matches)
    return {
        "games": max(match.games for match in matches),
        "seed": first.seed,
        "openings": listed,
        "opening_moves": first.openings.plies,
        "digests": digests | {"the list of matches": schedule},
    }


def _make_up(agent: Agent) -> Iterator[object]:
    """What makes it the agent that it is, as far as can be told without asking it to move."""
    spec = agent.spec
    assert spec
    if agent.traits.is_language_model and not spec.target:  # Not all its options bear on its moves.
        yield from (spec.options.get("epsilon"), *_contents(agent, {}))
        return
    options = {name: it for name, it in sorted(spec.options.items()) if it is not None}
    yield spec.kind, options
    if spec.is_built_in:
        return
    if _IDS.fullmatch(spec.target):
        yield from _contents(agent, {})
        return
    # A file, code or a command is known by the files that it names. An ONNX model may have two.
    texts = [spec.target, f":{spec.target}", f"{spec.target}.data"]
    texts += [str(options["network"])] if "network" in options else []
    paths = [path for text in texts for path in files.named_in(text)]
    for text in options.values():
        with contextlib.suppress(SparringError):
            paths.append(files.existing(text))
    for path in dict.fromkeys(path.resolve() for path in paths):
        with contextlib.suppress(OSError), path.open("rb") as file:
            if is_cache(head := file.read(_BYTES_HASHED)):  # It grows as the run goes on.
                continue
            yield head
            file.seek(max(file.tell(), path.stat().st_size - _BYTES_HASHED))
            yield file.read()
    if spec.kind == CODE:
        yield spec.target.rpartition(":")[2]
    elif not spec.kind.startswith("."):
        yield spec.target


def _contents(held: Any, seen: dict[int, object]) -> Iterator[object]:
    """Of an object in memory: its weights, its code and its settings, and those of its parts."""
    if isinstance(held, _PLAIN):
        yield held
    elif id(held) not in seen and len(seen) < _MOST_PARTS:
        seen[id(held)] = held  # Kept alive, so that no other gets its id.
        with contextlib.suppress(Exception):  # Users' objects may be anything.
            for part in itertools.islice(_parts(held), _MOST_PARTS):
                yield from _contents(part, seen)


def _parts(held: Any) -> Iterable[object]:
    if isinstance(held, ModuleType | type):
        return ()
    if isinstance(held, Learner):
        return [array.tobytes() for array in held.arrays().values()]
    if isinstance(held, Mapping | list | tuple):
        return held.values() if isinstance(held, Mapping) else held
    if hasattr(held, "state_dict"):
        return [held.state_dict()]
    if hasattr(held, "tolist"):  # A sample of an array is enough, since training moves most of it.
        return [repr(held.reshape(-1)[:256].tolist()) if held.dtype != object else None]
    if isinstance(held, MethodType):
        return held.__func__, held.__self__
    if isinstance(held, functools.partial):
        return held.func, held.args, held.keywords
    if isinstance(held, FunctionType):
        code, cells = held.__code__, [cell.cell_contents for cell in held.__closure__ or ()]
        models = [it for it in map(held.__globals__.get, code.co_names) if _is_model(it)]
        defaults = held.__defaults__, held.__kwdefaults__
        return code.co_code, code.co_names, code.co_consts, defaults, cells, models
    if type(held).__module__.startswith(("sparring.", "stable_baselines3.", "sb3_contrib.")):
        return [getattr(held, name, None) for name in _INNER_PARTS]  # The rest are caches and logs.
    return [vars(held)]


def _is_model(held: object) -> bool:
    """Other globals are too often counters and flags."""
    return isinstance(held, Bot | dict) or any(
        hasattr(held, a) for a in ("state_dict", "tolist", "predict")
    )


def _digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part if isinstance(part, bytes) else ascii(part).encode())
    return hashed.hexdigest()[:16]
