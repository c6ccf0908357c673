"""Import paths that a release's manual or pickles name, and where they lead now."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_PICKLES, _RESULTS = "released.pickles", "released.pickles benchmarks.results"
MOVED = {
    "agents.learning.saved": _PICKLES,
    "agents.mcts": _PICKLES,
    "agents.policies": f"{_PICKLES} agents.external.policies",
    "agents.sb3": _PICKLES,
    "benchmarks.exploitability": _RESULTS,
    "benchmarks.grading": _RESULTS,
    "benchmarks.marking": _RESULTS,
    "benchmarks.results": _PICKLES,
    "benchmarks.solving": _RESULTS,
    "envs.aec": _PICKLES,
    "envs.episodes": _PICKLES,
    "envs.errors": "core.errors",
    "envs.game": f"{_PICKLES} agents.agent envs.arrays",
    "envs.race": "released.game",
    "envs.referee": _PICKLES,
    "envs.reversegam.game": "released.game",
    "envs.sb3": "envs.adapters.sb3",
    "envs.single": _PICKLES,
    "envs.vector": _PICKLES,
    "games": "released.game",
    "roster": "registry.agents registry.built_in",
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
