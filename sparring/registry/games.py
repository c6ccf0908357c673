"""The games: their names, their environment ids, and their registration."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from sparring.core import options
from sparring.core.errors import one_of

if TYPE_CHECKING:
    from sparring.envs.rules import Game


@dataclass(frozen=True)
class Listing:
    gymnasium_name: str
    entry_point: str
    fixed: dict[str, int] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    ladder_opening: int = 2
    """How many random moves open the games that are played for ratings."""


_RACE, _REVERSEGAM = "sparring.envs.race.rules:Race", "sparring.envs.reversegam.rules:Reversegam"
GAMES = {
    "race-to-21": Listing("RaceTo21", _RACE, options=("goal", "moves")),
    "reversegam": Listing("Reversegam", _REVERSEGAM, ladder_opening=6),
    "reversegam-6x6": Listing(
        "Reversegam6x6", _REVERSEGAM, {"rows": 6, "columns": 6}, ladder_opening=6
    ),
    "reversegam-4x6": Listing(
        "Reversegam4x6", _REVERSEGAM, {"rows": 4, "columns": 6}, ladder_opening=4
    ),
    "reversegam-4x4": Listing("Reversegam4x4", _REVERSEGAM, {"rows": 4, "columns": 4}),
}
ALIASES = {
    name.replace("reversegam", alias): name
    for alias in ("othello", "reversi")
    for name in GAMES
    if name.startswith("reversegam")
}


def find_game(text: str, **keywords: Any) -> Game:
    name, written = options.split(str(text).lower())
    name = one_of("game", ALIASES.get(name, name), GAMES)
    options.check(name, written | keywords, GAMES[name].options)
    game: Game = pkgutil.resolve_name(GAMES[name].entry_point)(
        **GAMES[name].fixed, **written | keywords
    )
    return game


def family(game: Game) -> str:
    """The game's name without its options."""
    return options.split(game.name)[0]


def gymnasium_id(name: str) -> str:
    return f"sparring/{GAMES[name].gymnasium_name}-v0"


def pettingzoo_id(name: str) -> str:
    return f"sparring/{name.replace('-', '_')}-v0"


def register() -> None:
    for name in GAMES:
        # Gymnasium's default wrappers would hide action_masks() and set_opponent().
        gymnasium.register(
            gymnasium_id(name),
            entry_point="sparring.environments:make_single",
            vector_entry_point="sparring.environments:make_vector",
            order_enforce=False,
            disable_env_checker=True,
            kwargs={"game": name},
        )
        pettingzoo.register(
            "aec", pettingzoo_id(name), "sparring.environments:make_aec", kwargs={"game": name}
        )
