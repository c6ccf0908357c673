"""`sparring list`."""

from typing import Annotated

import typer

from sparring.agents.registry import LOADERS
from sparring.agents.spec import Loader
from sparring.benchmarks.league import ratings
from sparring.benchmarks.report.display import Block, Heading, Table
from sparring.cli import command
from sparring.core import options
from sparring.games.game import make_game
from sparring.games.registry import SPECS

_FORMS = {
    "file": "FILE{}",
    "code": "file.py:function, module:function",
    "command": "'{}:COMMAND'",
    "service": "{}:model=NAME,url=URL",
}


def list_all(
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help="List only this game's agents.")
    ] = None,
) -> None:
    """List the games, their environment ids, the built-in agents and their ratings."""
    found = make_game(game) if game else None
    specs = [found.spec] if found else SPECS.values()
    rows = [row for row in LOADERS if found is None or row.plays(found)]
    if found:  # Of the loaders that share a name, the game uses the first.
        rows = [row for n, row in enumerate(rows) if row.kind not in [r.kind for r in rows[:n]]]
    built_in = [
        [options.join(row.kind, row.defaults, {}), _games(row), row.about]
        for row in rows
        if row.form == "name"
    ]
    own = [[_FORMS[row.form].format(row.kind), row.about] for row in rows if row.form in _FORMS]
    ids = [[spec.name, spec.gymnasium_id, spec.pettingzoo_id] for spec in specs]
    command.show(
        [
            Heading("Games"),
            Table(["name", "Gymnasium id", "PettingZoo id"], ids, words=range(3)),
            *(f"{s.name} takes options: {', '.join(s.options)}." for s in specs if s.options),
            *(
                f"{s.name} is also called {' or '.join(s.aliases)}."
                for s in specs
                if s.aliases and not s.fixed
            ),
            Heading("Agents, with their default options"),
            Table(["name", "games", "plays"], built_in, words=range(3)),
            "",
            Table(["your own", "is"], own, words=range(2)),
            "Options follow a colon. Any agent takes a chance of a random move: NAME:epsilon=0.1",
            *_ladders([found.name] if found else list(SPECS)),
        ]
    )


def _games(row: Loader) -> str:
    labels = [SPECS[name].short_name or name for name in row.games]
    return ", ".join(labels) or ("any small one" if row.fits else "all")


def _ladders(games: list[str]) -> list[Block]:
    rows = []
    for game in filter(ratings.stored, games):
        rows.append([game])
        for rung in sorted(ratings.stored(game).values(), key=lambda rung: -rung.elo):
            interval = " to ".join(f"{end:z.0f}" for end in rung.interval)
            rows.append([f" {rung.agent}", f"{rung.elo:z.0f}", interval])
    if not rows:
        return [f"{games[0]} has no stored ladder, so `sparring rate` first rates its rungs."]
    heading = Heading(f"Ladder {ratings.ladder_version()}: the rungs that agents are rated against")
    return [heading, Table(["", "Elo", "95% interval"], rows)]
