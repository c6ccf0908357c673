"""`sparring gtp`."""

import contextlib
import io
import sys

import sparring
from sparring.agents.external.gtp.server import Server
from sparring.cli.common import AgentName, GameName, Seed
from sparring.registry.agents import find_agent
from sparring.registry.games import make_game


def gtp(game: GameName, agent: AgentName, seed: Seed = 0) -> None:
    """Serve an agent over the Go Text Protocol, on standard input and output."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # What a policy prints is no answer.
        server = Server(find_agent(make_game(game), agent), seed, sparring.__version__)
        for answer in server.answers(sys.stdin):
            print(answer, end="", file=answers, flush=True)
