"""`sparring list`."""

from typing import Annotated

import typer

from sparring.benchmarks.reports.display import Heading, Table
from sparring.cli import common
from sparring.registry import agents as roster
from sparring.registry import games


def list_all(
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help="List only this game's agents.")
    ] = None,
) -> None:
    """List the games, their environment ids and the built-in agents."""
    found = games.find_game(game) if game else None
    names = [games.family(found)] if found else list(games.GAMES)
    agents = [
        [
            f"{each.name}:{each.option}=N" if each.option else each.name,
            ", ".join(map(_short, each.games or ["all"])),
            each.plays,
        ]
        for each in roster.BUILT_IN
        if found is None or each.plays_game(found)
    ]
    ids = [[name, games.gymnasium_id(name), games.pettingzoo_id(name)] for name in names]
    common.show(
        [
            Heading("Games"),
            Table(["name", "Gymnasium id", "PettingZoo id"], ids, words=range(3)),
            "Race takes options: race-to-21:goal=30,moves=1+2+3",
            "othello and reversi are other names for reversegam.",
            Heading("Agents"),
            Table(["name", "games", "plays"], agents, words=range(3)),
            "Your own: agent.npz, model.zip, file.py:function, package.module:function",
            "Any agent takes a chance of a random move: weighted:epsilon=0.1",
        ]
    )


def _short(name: str) -> str:
    return {"race-to-21": "Race", "reversegam": "8x8"}.get(name, name.removeprefix("reversegam-"))
