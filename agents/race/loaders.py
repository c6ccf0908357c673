"""The agents that only Race has, as rows of the table of loaders."""

from sparring.agents.race.recursion import Optimal
from sparring.agents.spec import Loader

_RACE = ("race-to-21",)

LOADERS = (
    Loader(
        "optimal-stall",
        lambda game: Optimal(game, stall=True),
        "perfectly; the smallest move when lost",
        _RACE,
    ),
    Loader("optimal", Optimal, "perfectly; a random move when lost", _RACE),
)
