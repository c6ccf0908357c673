"""`sparring list`."""

from typing import Annotated

import typer

from sparring.benchmarks.reports.display import Heading, Table
from sparring.cli import outputs
from sparring.registry.built_in import BUILT_IN
from sparring.registry.games import make_game
from sparring.registry.specs import SPECS


def list_all(
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help="List only this game's agents.")
    ] = None,
) -> None:
    """List the games, their environment ids and the built-in agents."""
    found = make_game(game) if game else None
    specs = [found.spec] if found else SPECS.values()
    agents = [
        [
            f"{each.name}:{each.option}=N" if each.option else each.name,
            ", ".join(map(_short, each.games)),
            each.plays,
        ]
        for each in BUILT_IN
        if found is None or each.plays_game(found)
    ]
    ids = [[spec.name, spec.gymnasium_id, spec.pettingzoo_id] for spec in specs]
    outputs.show(
        [
            Heading("Games"),
            Table(["name", "Gymnasium id", "PettingZoo id"], ids, words=range(3)),
            "Race takes options: race-to-21:goal=30,moves=1+2+3",
            "othello and reversi are other names for reversegam.",
            Heading("Agents"),
            Table(["name", "games", "plays"], agents, words=range(3)),
            "Your own: agent.npz, model.zip, net.onnx, net.pt2, file.py:function, module:function",
            "An outside engine: 'gtp:gtp-rhino --level=3'",
            "Any agent takes a chance of a random move: weighted:epsilon=0.1",
        ]
    )


def _short(name: str) -> str:
    return {"race-to-21": "Race", "reversegam": "8x8"}.get(name, name.removeprefix("reversegam-"))
