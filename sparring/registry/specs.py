"""The entries of the games, and their ids with Gymnasium and PettingZoo. Nothing is compiled."""

import dataclasses
from typing import Any

import gymnasium
import pettingzoo

from sparring.envs.spec import GameSpec

_BOOK = ("worst", "random", "corner-side-best", "corner-best")
_MCTS = "mcts:simulations=30"

_RACE = GameSpec(
    "race-to-21",
    "RaceTo21",
    rules="sparring.envs.race.rules:Race",
    notation="sparring.envs.race.notation:RaceNotation",
    renderer="sparring.envs.race.rendering:RaceRenderer",
    solver="sparring.agents.race:RaceSolver",
    jax_env="sparring.agents.jax_agents:race_env",
    options=("goal", "moves"),
    default_opponent="optimal",
    default_seat="second",
    baselines=("random", "optimal-stall", "optimal"),
    graded_empties=20,
    varied_opening=6,
    tabulates_choices=True,
)
_REVERSEGAM = GameSpec(
    "reversegam",
    "Reversegam",
    rules="sparring.envs.reversegam.rules:Reversegam",
    notation="sparring.envs.reversegam.notation:ReversegamNotation",
    renderer="sparring.envs.reversegam.rendering:ReversegamRenderer",
    solver="sparring.agents.search.searcher:Searcher",
    jax_env="sparring.agents.jax_agents:reversegam_env",
    default_opponent="corner-best",
    baselines=(*_BOOK, "weighted"),
    stronger=(
        _MCTS,
        "search:depth=1,epsilon=0.1",
        *(f"search:depth={depth}" for depth in (1, 2, 3, 4, 6)),
        "master:depth=6",
        "expert",
        "master:depth=13",
        "master",
    ),
    ladder_opening=6,
    varied_opening=6,
    balanced="sparring.envs.reversegam:balanced.txt",
    learner="ntuple",
    unit="discs",
    max_empties=36,
    exam_empties=22,
)


def _board(rows: int, columns: int, exam_empties: int = 0, **changes: Any) -> GameSpec:
    return dataclasses.replace(
        _REVERSEGAM,
        name=f"reversegam-{rows}x{columns}",
        gymnasium_name=f"Reversegam{rows}x{columns}",
        fixed={"rows": rows, "columns": columns},
        baselines=_BOOK,
        balanced=None,
        exam_empties=exam_empties,
        **changes,
    )


BUILT_IN = (
    _RACE,
    _REVERSEGAM,
    _board(
        6,
        6,
        exam_empties=26,
        stronger=(
            _MCTS,
            "search:depth=1,epsilon=0.2",
            *(f"search:depth={depth}" for depth in (1, 4, 7, 12)),
        ),
    ),
    _board(
        4, 6, stronger=(_MCTS, "optimal"), ladder_opening=4, varied_opening=4, graded_empties=20
    ),
    _board(
        4, 4, stronger=(_MCTS, "optimal"), ladder_opening=2, varied_opening=4, graded_empties=20
    ),
)
ALIASES = {
    spec.name.replace("reversegam", alias): spec.name
    for alias in ("othello", "reversi")
    for spec in BUILT_IN[1:]
}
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
