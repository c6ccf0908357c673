"""The table of games, and their ids with Gymnasium and PettingZoo. Nothing is compiled."""

import gymnasium
import pettingzoo

from sparring.envs.race import spec as race
from sparring.envs.reversegam import spec as reversegam
from sparring.envs.spec import GameSpec

BUILT_IN = (race.SPEC, *reversegam.SPECS)
ALIASES = {alias: spec.name for spec in BUILT_IN for alias in spec.aliases}
SPECS = dict[str, GameSpec]()


def register(spec: GameSpec, game: object) -> None:
    """`game` is what the entry points get: a name, or a game that another process can rebuild."""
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
