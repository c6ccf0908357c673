"""What Sparring must know of Race, apart from its rules."""

from sparring.envs.spec import GameSpec

SPEC = GameSpec(
    "race-to-21",
    "RaceTo21",
    rules="sparring.envs.race.rules:Race",
    notation="sparring.envs.race.notation:RaceNotation",
    renderer="sparring.envs.race.rendering:RaceRenderer",
    wording="sparring.envs.race.wording:RaceWording",
    solver="sparring.agents.race.recursion:RaceSolver",
    agents="sparring.agents.race.loaders:LOADERS",
    jax_env="sparring.agents.race.jax_policies:make_env",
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
