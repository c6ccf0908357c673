"""The modules that old pickles name, and an import finder that answers for them.

A name is looked for in the module that the table gives, and then among the public names.
"""

import functools
import importlib
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PUBLIC, _JAX = "types", "storage.pickled_jax_states"
_UNNUMBERED, _FORMAT_1 = "storage.pickles_unnumbered", "storage.pickles_format_1"
OLD_MODULES = {
    # From 0.1.0.
    "agents.heuristics": _UNNUMBERED,
    "agents.learning.ntuple": "agents.reversegam.ntuple",
    "agents.learning.saved": _UNNUMBERED,
    "agents.mcts": _UNNUMBERED,
    "agents.policies": _UNNUMBERED,
    "agents.sb3": _UNNUMBERED,
    "agents.search.players": _UNNUMBERED,
    "benchmarks.exploitability": _PUBLIC,
    "benchmarks.grading": _PUBLIC,
    "benchmarks.marking": _PUBLIC,
    "benchmarks.results": _UNNUMBERED,
    "benchmarks.solving": _PUBLIC,
    "envs.aec": _UNNUMBERED,
    "envs.episodes": _UNNUMBERED,
    "envs.errors": _PUBLIC,
    "envs.game": "games.arrays",
    "envs.race": _UNNUMBERED,
    "envs.referee": _UNNUMBERED,
    "envs.reversegam.game": _UNNUMBERED,
    "envs.sb3": _PUBLIC,
    "envs.single": _UNNUMBERED,
    "envs.vector": _UNNUMBERED,
    "roster": "agents.registry",
    # From 0.2.0.
    "agents.external.model_files": "agents.models.model_files",
    "agents.external.policies": _PUBLIC,
    "agents.jax_agents": _JAX,
    "agents.tree.search": _PUBLIC,
    "envs.adapters.parallel": _PUBLIC,
    "envs.adapters.pgx.bitboards": _JAX,
    "envs.adapters.pgx.env": _JAX,
    "envs.adapters.pgx.race": _JAX,
    "envs.adapters.pgx.reversegam": _JAX,
    "envs.adapters.sb3": _PUBLIC,
    "envs.custom.interface": _PUBLIC,
    "envs.rendering": "games.rendering",
    **{
        f"envs.{game}.{part}": "storage.pickled_diagrams"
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
    "agents.race.jax_policies": _JAX,
    "agents.race.recursion": _PUBLIC,
    "agents.reversegam.jax_policies": _JAX,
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
    "benchmarks.summarizing": _PUBLIC,
    "envs.adapters.jax_env": _JAX,
    "envs.adapters.text": _PUBLIC,
    "envs.prompts": "games.text.prompts",
    "envs.race.jax_rules": _JAX,
    "envs.reversegam.jax_rules": _JAX,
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
