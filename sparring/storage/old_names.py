"""The modules that old pickles name, and an import finder that answers for them.

A name is looked for in the module that the table gives, and then among the public names.
"""

import functools
import importlib
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PUBLIC, _FORMAT_0, _FORMAT_1 = "types", "storage.pickles_0", "storage.pickles_1"
OLD_MODULES = {
    # From 0.1.0.
    "agents.heuristics": _FORMAT_0,
    "agents.learning.ntuple": "agents.reversegam.ntuple",
    "agents.learning.saved": _FORMAT_0,
    "agents.mcts": _FORMAT_0,
    "agents.policies": _FORMAT_0,
    "agents.sb3": _FORMAT_0,
    "agents.search.players": _FORMAT_0,
    "benchmarks.exploitability": _PUBLIC,
    "benchmarks.grading": _PUBLIC,
    "benchmarks.marking": _PUBLIC,
    "benchmarks.results": _FORMAT_0,
    "benchmarks.solving": _PUBLIC,
    "envs.aec": _FORMAT_0,
    "envs.episodes": _FORMAT_0,
    "envs.errors": _PUBLIC,
    "envs.game": "games.arrays",
    "envs.race": _FORMAT_0,
    "envs.referee": _FORMAT_0,
    "envs.reversegam.game": _FORMAT_0,
    "envs.sb3": _PUBLIC,
    "envs.single": _FORMAT_0,
    "envs.vector": _FORMAT_0,
    "roster": "agents.registry",
    # From 0.2.0.
    "agents.external.model_files": "agents.models.model_files",
    "agents.external.policies": _PUBLIC,
    "agents.jax_agents": "storage.jax",
    "agents.tree.search": _PUBLIC,
    "envs.adapters.parallel": _PUBLIC,
    "envs.adapters.pgx.bitboards": "storage.jax",
    "envs.adapters.pgx.env": "storage.jax",
    "envs.adapters.pgx.race": "storage.jax",
    "envs.adapters.pgx.reversegam": "storage.jax",
    "envs.adapters.sb3": _PUBLIC,
    "envs.custom.interface": _PUBLIC,
    "envs.rendering": "games.rendering",
    **{
        f"envs.{game}.{part}": "storage.diagrams"
        for game in ("custom", "race", "reversegam")
        for part in ("rules", "notation", "rendering")
    },
    "envs.records.collection": _PUBLIC,
    "envs.records.record": _PUBLIC,
    "envs.state": _PUBLIC,
    "pickling": _FORMAT_1,
    "registry.games": _FORMAT_1,
    "released.game": _FORMAT_1,
    # From 0.3.0.
    "agents.external.chat": "agents.chat.client",
    "agents.external.reply_cache": "agents.chat.cache",
    "agents.external.text_policies": _PUBLIC,
    "agents.race.jax_policies": "storage.jax",
    "agents.reversegam.jax_policies": "storage.jax",
    "benchmarks.reports.comparisons": _PUBLIC,
    "benchmarks.reports.grades": _PUBLIC,
    "benchmarks.reports.leagues": _PUBLIC,
    "benchmarks.reports.loading": _PUBLIC,
    "benchmarks.reports.matches": _PUBLIC,
    "benchmarks.reports.ratings": _PUBLIC,
    "benchmarks.reports.replies": _PUBLIC,
    "benchmarks.reports.reviews": _PUBLIC,
    "benchmarks.reports.solutions": _PUBLIC,
    "benchmarks.reports.summaries": _PUBLIC,
    "envs.adapters.jax_env": "storage.jax",
    "envs.adapters.text": _PUBLIC,
    "envs.prompts": "games.text.prompts",
    "envs.race.jax_rules": "storage.jax",
    "envs.reversegam.jax_rules": "storage.jax",
}


class Finder(Loader):
    """It stands last on `sys.meta_path`, so it is asked only about modules that do not exist."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_old = any(f"sparring.{old}.".startswith(f"{name}.") for old in OLD_MODULES)
        return ModuleSpec(name, self, is_package=True) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_look_up, module.__name__)


def _look_up(module: str, name: str) -> Any:
    if (home := OLD_MODULES.get(module.removeprefix("sparring."))) and not name.startswith("__"):
        for place in f"sparring.{home}", "sparring.types", "sparring":
            if hasattr(found := importlib.import_module(place), name):
                return getattr(found, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
