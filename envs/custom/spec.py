"""What Sparring assumes of a user's game, apart from its rules."""

import functools
import inspect

from sparring.envs.custom.interface import Rules
from sparring.envs.custom.rules import CustomRules
from sparring.envs.spec import GameSpec


@functools.lru_cache(64)
def custom_spec(name: str, gymnasium_name: str, rules: type[Rules]) -> GameSpec:
    parameters = inspect.signature(rules).parameters.values()
    return GameSpec(
        name,
        gymnasium_name,
        rules=functools.partial(CustomRules, name, rules),
        notation="sparring.envs.custom.notation:CustomNotation",
        renderer="sparring.envs.custom.rendering:CustomRenderer",
        solver="sparring.agents.minimax:Minimax",
        options=tuple(p.name for p in parameters if p.default is not p.empty),
        baselines=("random", "optimal"),
        stronger=tuple(f"mcts:simulations={count}" for count in (10, 50, 200, 1000)),
        unit=None if rules.max_margin == 1 else "points",
        graded_moves_left=12,
        reviewed_moves_left=12,
    )
