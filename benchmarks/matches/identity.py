"""Telling whether two runs of matches have the same settings, openings and agents."""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sparring.agents.agent import Agent
from sparring.agents.learning.learner import Learner
from sparring.agents.spec import CODE
from sparring.benchmarks.matches.playing import Match
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.envs.openings import ListedOpenings

_BYTES_HASHED = 32 << 20  # At each end of a larger file.


_IDS = re.compile(r"[][\d, ]+")  # The target of an object in memory, which no other process shares.
_INNER_PARTS = ("agent", "policy", "_policy", "func", "network", "tree_search", "model")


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
    options = {name: it for name, it in sorted(spec.options.items()) if it is not None}
    yield spec.kind, options
    if spec.is_built_in:
        return
    if _IDS.fullmatch(spec.target):
        yield from _contents(agent)
        return
    # A file, code or a command is known by the files that it names. An ONNX model may have two.
    texts = [spec.target, f":{spec.target}", f"{spec.target}.data"]
    paths = [path for text in texts for path in files.named_in(text)]
    for text in options.values():
        with contextlib.suppress(SparringError):
            paths.append(files.existing(text))
    for path in dict.fromkeys(path.resolve() for path in paths):
        with contextlib.suppress(OSError), path.open("rb") as file:
            yield file.read(_BYTES_HASHED)
            file.seek(max(file.tell(), path.stat().st_size - _BYTES_HASHED))
            yield file.read()
    if spec.kind == CODE:
        yield spec.target.rpartition(":")[2]
    elif not spec.kind.startswith("."):
        yield spec.target


def _contents(held: Any, depth: int = 4) -> Iterator[object]:
    """Of an object in memory: what it has learned, its code, or else those of its parts."""
    with contextlib.suppress(Exception):  # Users' objects may be anything.
        if isinstance(held, Learner):
            yield from (array.tobytes() for array in held.arrays().values())
        elif hasattr(held, "state_dict"):  # A sample is enough, since training moves most weights.
            yield from (part.flatten()[:256].tolist() for part in held.state_dict().values())
        elif code := getattr(held, "__code__", None):
            constants = [each for each in code.co_consts if isinstance(each, int | float | str)]
            yield code.co_code, code.co_names, constants
        elif depth:
            for part in filter(None, (getattr(held, name, None) for name in _INNER_PARTS)):
                yield from _contents(part, depth - 1)


def _digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part if isinstance(part, bytes) else ascii(part).encode())
    return hashed.hexdigest()[:16]
