"""The table of games, and their ids with Gymnasium and PettingZoo. Nothing is compiled."""

import dataclasses
import functools
import inspect
import re

import gymnasium
import pettingzoo

from sparring.core.errors import SparringError
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief
from sparring.games import connect4, race, reversegam
from sparring.games.custom.interface import BaseRules, CompiledRules
from sparring.games.spec import GameSpec

BUILT_IN = (race.SPEC, *reversegam.SPECS, connect4.SPEC)
ALIASES = {alias: spec.name for spec in BUILT_IN for alias in spec.aliases}
SPECS = dict[str, GameSpec]()


def register(spec: GameSpec, game: object) -> None:
    """Add a game to the table, and register its environment ids.

    The entry points receive `game`: a name, or a game that another process can rebuild.
    """
    SPECS[spec.name] = spec
    gymnasium.registry.pop(spec.gymnasium_id, None)
    # Gymnasium's default wrappers would hide action_masks() and set_opponent().
    gymnasium.register(
        spec.gymnasium_id,
        entry_point="sparring.environments:make_single",
        vector_entry_point="sparring.environments:make_vector",
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"game": game},
    )
    for kind in ("aec", "parallel"):
        if hasattr(pettingzoo, f"{kind}_registry"):  # It has none before 1.27.
            getattr(pettingzoo, f"{kind}_registry").pop(spec.pettingzoo_id, None)
            entry_point = f"sparring.environments:make_{kind}"
            pettingzoo.register(kind, spec.pettingzoo_id, entry_point, kwargs={"game": game})


def register_built_in() -> None:
    for spec in BUILT_IN:
        register(spec, spec.name)


def spec_for(name: object, rules: object) -> GameSpec:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise SparringError(
            f"a game's name is in lower case, as connect-four is, not {brief(name)}"
        )
    camel_case = "".join(word.capitalize() for word in name.split("-"))
    rivals = [s for s in SPECS.values() if not s.gives_way and (s in BUILT_IN or s.name != name)]
    if name in ALIASES or any(s.name == name or s.gymnasium_name == camel_case for s in rivals):
        raise SparringError(f"the name {name} is taken")
    if not (isinstance(rules, type) and issubclass(rules, BaseRules)):
        raise SparringError(
            f"rules must be a subclass of sparring.Rules or CompiledRules, not {brief(rules)}"
        )
    if inspect.isabstract(rules):
        raise SparringError(
            f"{name} lacks the methods {', '.join(sorted(rules.__abstractmethods__))}"
        )
    return _custom_spec(name, camel_case, rules)


def forget_specs() -> None:
    """Make the next spec a new one, even of the same class, whose globals may have changed."""
    _custom_spec.cache_clear()


@functools.lru_cache(64)
def _custom_spec(name: str, gymnasium_name: str, rules: type[BaseRules]) -> GameSpec:
    @functools.cache
    def with_words(has_margins: bool, empties_name: str) -> GameSpec:
        return dataclasses.replace(spec, unit="points" if has_margins else None).counting(
            empties_name
        )

    parameters = inspect.signature(rules).parameters.values()
    spec = GameSpec(
        name,
        gymnasium_name,
        rules,
        for_options=lambda packed: with_words(packed.max_margin > 1, str(packed.own.empties_name)),
        solver=Upward.ALPHA_BETA if issubclass(rules, CompiledRules) else Upward.MINIMAX,
        options=tuple(each.name for each in parameters if each.default is not each.empty),
    )
    return spec
