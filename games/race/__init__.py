"""Race's entry in the table of games."""

from typing import Any

from sparring.core.upward_calls import Upward
from sparring.games.spec import GameSpec


def _parts(**options: Any) -> tuple[Any, Any]:
    from sparring.games.race.notation import RaceNotation, RaceWording
    from sparring.games.race.rendering import RaceRenderer
    from sparring.games.race.rules import PackedRace, Race

    checked = Race(**options)  # The game's name has the moves in order, however they were given.
    notation = RaceNotation(PackedRace(SPEC.name, Race, goal=checked.goal, moves=checked.moves))
    return RaceRenderer(notation), RaceWording(notation)


SPEC = GameSpec(
    "race-to-21",
    "RaceTo21",
    parts=_parts,
    solver=Upward.RACE_SOLVER,
    jax_env=Upward.RACE_JAX,
    short_name="Race",
    options=("goal", "moves"),
    default_opponent="optimal",
    default_seat="second",
    baselines=("random", "optimal-stall", "optimal"),
    stronger=(),
    graded_moves_left=20,
    reviewed_moves_left=20,
    varied_opening=6,
    tabulates_choices=True,
)
