"""Several agents at once: a list, a dict that names them, or a pattern of files."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from sparring.agents.agent import Agent, renamed
from sparring.agents.spec import parse
from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.envs.game import Game
from sparring.registry.agents import LOADERS, find_agent


def find_agents(
    game: Game, wanted: object, most: int | None = None, in_order: bool = False
) -> list[Agent]:
    """`in_order` puts files whose names differ only in their numbers in the order of those."""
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
    """`ckpt/*.npz:simulations=0` is each such file, with those options."""
    if not isinstance(item, str | os.PathLike):
        return [item]
    name = parse(text := os.fsdecode(item).strip(), LOADERS).target
    if "*" not in name or not text.startswith(name) or os.path.exists(name):  # noqa: PTH110
        return [item]
    paths = sorted(glob.glob(os.path.expanduser(name)), key=_numeric_key)  # noqa: PTH111, PTH207
    return [path + text[len(name) :] for path in paths] or [item]


def _in_numeric_order(given: list[object]) -> list[object]:
    """A shell lists it10 before it2."""

    def family(item: object) -> object:
        is_file = isinstance(item, str | Path) and os.path.isfile(item)  # noqa: PTH113
        return re.sub(r"\d+", "0", str(item)) if is_file else object()

    runs = (list(run) for _, run in itertools.groupby(given, family))
    return [item for run in runs for item in (sorted(run, key=_numeric_key) if run[1:] else run)]


def _numeric_key(name: object) -> list[str | int]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", str(name)))]
