"""`sparring serve`."""

import contextlib
import functools
import re
import socket
from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.cli import arguments
from sparring.cli.command import Command
from sparring.core.errors import SparringError, require_extra
from sparring.core.validation import brief
from sparring.games.game import make_game
from sparring.games.text.prompts import read_template


def serve(
    context: typer.Context,
    *,
    game: arguments.GameName,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Anyone who can reach it can play.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    sessions: Annotated[int, typer.Option(min=1, help="The most clients at one time.")] = 64,
    opponent: Annotated[
        list[str] | None,
        typer.Option(help="Repeatable, for a pool; or self. By default the game's usual one."),
    ] = None,
    weight: Annotated[
        list[float] | None, typer.Option(help="How often each opponent is drawn. Repeatable.")
    ] = None,
    seat: Annotated[
        str | None, typer.Option(help="The client's: first, second, random or to_move.")
    ] = None,
    opening_moves: Annotated[int, typer.Option(help="Random moves that open each game.")] = 0,
    openings: arguments.Openings,
    empties: Annotated[
        str | None, typer.Option(metavar="N|N-M", help="Begin with so many moves left.")
    ] = None,
    teacher_depth: Annotated[
        int | None, typer.Option(help="How deep the teacher looks, to find each move's regret.")
    ] = None,
    reward: Annotated[str, typer.Option(help="result, margin or regret.")] = "result",
    on_illegal: Annotated[
        str | None, typer.Option(help="What a bad reply does: forfeit, random or raise.")
    ] = None,
    board: Annotated[str, typer.Option(help="How prompts show it: grid or lists.")] = "grid",
    legal_moves: Annotated[bool, typer.Option(help="Whether prompts list them.")] = True,
    history: Annotated[bool, typer.Option(help="Whether prompts list the moves so far.")] = False,
    template: Annotated[
        Path | None, arguments.file_option("--template", "Your own prompt, in a UTF-8 file.")
    ] = None,
) -> None:
    """Serve whole games to language models, as an OpenEnv environment."""
    with require_extra("openenv", "OpenEnv"):
        from sparring.envs import openenv_server
    found, flags = make_game(game), Command(context).flags
    for name in ("game", "host", "port", "sessions", "weight"):
        del flags[name]
    flags |= {
        "opponent": opponent or None,
        "weights": weight or None,
        "empties": empties and _range(empties),
        "template": template and read_template(template),
    }
    make = functools.partial(sparring.make_text, found, **flags)
    with _listen(host, port) as listener:
        with contextlib.closing(make()) as trial:
            trial._warm_up()
        app = openenv_server.make_app(found.name, sparring.__version__, make, sessions)
        address = f"[{host}]" if ":" in host else host
        print(f"Serving {found.name} at http://{address}:{listener.getsockname()[1]}", flush=True)
        openenv_server.run(app, listener)


def _range(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text)):
        raise SparringError(f"--empties takes a number or a range such as 4-12, not {brief(text)}")
    return int(found[1]), int(found[2] or found[1])


def _listen(host: str, port: int) -> socket.socket:
    if not host:  # An empty one would mean every address.
        raise SparringError("--host is empty: give an address, such as 127.0.0.1")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise SparringError(f"cannot listen on port {port} of {host}: {error.strerror}") from None
