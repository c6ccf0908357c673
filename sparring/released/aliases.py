"""Import paths that a release's manual or pickles name, and where they lead now."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MOVED = {
    "agents.learning.saved": "agents.learning.saving",
    "agents.mcts": "agents.tree.uct",
    "agents.policies": "agents.external.policies",
    "agents.sb3": "agents.external.sb3",
    "benchmarks.exploitability": "benchmarks.grading.exploitability",
    "benchmarks.grading": "benchmarks.grading.grade",
    "benchmarks.marking": "benchmarks.grading.marking",
    "benchmarks.solving": "benchmarks.solving.positions",
    "envs.aec": "envs.adapters.aec",
    "envs.episodes": "envs.adapters.episodes",
    "envs.errors": "core.errors",
    "envs.game": "envs.rules",
    "envs.race": "envs.race.rules",
    "envs.referee": "envs.adapters.referee",
    "envs.reversegam.game": "envs.reversegam.rules",
    "envs.sb3": "envs.adapters.sb3",
    "envs.single": "envs.adapters.single",
    "envs.vector": "envs.adapters.vector",
    "games": "registry.games",
    "roster": "registry.agents",
}
"""For each old module, the modules in which to look for a name that it no longer has."""


class _Finder(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("sparring.") or name.removeprefix("sparring.") not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, self)
        spec.loader = _ForwardingLoader(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        _forward(module)


class _ForwardingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _forward(module)


def _forward(module: ModuleType) -> None:
    def look_up(name: str) -> object:
        # The import system asks too: for __path__, and for submodules that are not yet loaded.
        is_submodule = PathFinder.find_spec(name, vars(module).get("__path__", []))
        if not name.startswith("__") and not is_submodule:
            for home in MOVED[module.__name__.removeprefix("sparring.")].split():
                if name in (found := vars(importlib.import_module(f"sparring.{home}"))):
                    return found[name]
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.insert(0, _Finder())
