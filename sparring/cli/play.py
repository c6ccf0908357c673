"""The commands that go through a game move by move: `play`, `watch` and `gtp`."""

import contextlib
import dataclasses
import io
import secrets
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import sparring
from sparring.agents.agent import Agent
from sparring.agents.registry import find_agent
from sparring.agents.reversegam.gtp import Server
from sparring.benchmarks.match.playing import make_match
from sparring.benchmarks.report.display import printable
from sparring.benchmarks.viewer.page import page_of_games
from sparring.cli import arguments
from sparring.cli.command import Command, show
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.random_keys import seed_keys
from sparring.core.validation import one_of
from sparring.envs.starts import SEATS, seats_for
from sparring.games.arrays import (
    OVER,
    PLY,
    RESIGN,
    WAIT,
    Position,
    Positions,
    move_keys,
    moves_made,
)
from sparring.games.game import Game, make_game
from sparring.games.histories import as_histories
from sparring.games.openings import make_openings
from sparring.games.records.record import GameRecord, Replies
from sparring.games.records.writing import Recorder

_HELP = "Type a move, or: hints, undo, quit."
_FRAME_MS, _LAST_FRAME_MS, _MOST_FRAMES = 500, 3000, 1000


def announce(
    game: Game, names: Sequence[str], position: Position, action: int, replies: Replies = ()
) -> str:
    """Describe a move, after quoting any replies that a language model gave for it."""
    number, seat = moves_made(position[None])[0] + 1, int(position[PLY]) % 2
    gave_up = "names no move" if replies else "resigns"
    move = gave_up if action == RESIGN else game.notation.action_name(action)
    move += ", at random" * any(reply.replaced for reply in replies)
    lines = [f"> {line}" for reply in replies for line in reply.text.splitlines()]
    lines.append(f"{number}. {names[seat]} ({game.notation.sides[seat]}): {move}")
    return "\n".join(map(printable, lines))


def status_line(game: Game, played: GameRecord) -> str:
    """Describe the score and the winner of a finished game."""
    names = [
        f"{name} ({side})" for name, side in zip(played.players, game.notation.sides, strict=True)
    ]
    score = f"{names[0]} {played.discs[0]}, {names[1]} {played.discs[1]}. " if played.discs else ""
    if played.winner is None:
        return f"{score}A draw."
    how = " by forfeit" if played.forfeit else ""
    return f"{score}Winner{how}: {names[played.winner]}."


class InteractiveGame:
    def __init__(self, opponent: Agent, begun: GameRecord, seat: str, seed: int) -> None:
        self._game, self._opponent, self._keys = opponent.game, opponent, seed_keys([seed])
        self._seat = int(seats_for(seat, self._keys)[0])
        self._names = ("you", opponent.name) if self._seat == 0 else (opponent.name, "you")
        along, self._begun = self._game.notation.replay(begun), begun
        self._steps = [self._game.rules.observe(position[None]) for position in along]
        self._hints = False
        self.actions = list(begun.actions)
        self._replies: list[Replies] = [()] * len(self.actions)  # For each action.

    @property
    def is_over(self) -> bool:
        return bool(self._now[0, OVER])

    def run(self) -> None:
        """Play until the game ends or the person leaves."""
        game = self._game
        example = game.notation.action_name(0)
        side = game.notation.sides[self._seat]
        print(printable(f"You are {side}, against {self._opponent.name}."))
        print(f"Moves look like {example}. {_HELP}")
        while not self.is_over:
            if self._now[0, PLY] % 2 != self._seat:
                keys = move_keys(self._keys, self._now)
                histories = as_histories([None if self._begun.start else tuple(self.actions)])
                (action,), (replies,) = self._opponent.act_with_replies(self._now, keys, histories)
                self._play(int(action), replies)
            elif (passing := game.rules.forced_pass(self._now[0])) is not None:
                print("You have no move.")
                self._play(passing)
            elif not self._take_turn():
                return
        print(f"\n{game.renderer.text(self._now[0])}")
        print(printable(status_line(game, self.record())))

    def record(self) -> GameRecord:
        actions = tuple(self.actions)
        forfeit = bool(self._steps[-1].forfeits[0])
        return self._game.notation.record_of(
            GameRecord(
                actions=actions,
                start=self._begun.start,
                dealt=len(self._begun.actions),
                forfeit=forfeit,
                players=self._names,
                replies=tuple(
                    dataclasses.replace(reply, ply=ply, seat=1 - self._seat)
                    for ply, replies in enumerate(self._replies)
                    for reply in replies
                ),
            )
        )

    def review(self) -> None:
        game = self._game
        if game.rules.has_endgames:
            show(sparring.review(game, self.record(), empties=game.spec.reviewed_moves_left))

    @property
    def _now(self) -> Positions:
        return self._steps[-1].positions

    def _play(self, action: int, replies: Replies = ()) -> None:
        print(announce(self._game, self._names, self._now[0], action, replies))
        self._steps.append(self._game.rules.step(self._now, np.array([action])))
        self.actions.append(action)
        self._replies.append(replies)

    def _take_turn(self) -> bool:
        """Show the board and carry out one valid entry. Return False if the person quits."""
        game, pieces = self._game, self._game.rules.piece_counts(self._now)
        legal = game.notation.legal_names(self._now[0])
        print(f"\n{game.renderer.text(self._now[0], hints=self._hints)}")
        if pieces is not None:
            counts = zip(game.notation.sides, pieces[0], strict=True)
            print(", ".join(f"{side} {count}" for side, count in counts))
        if self._hints:
            print(f"Legal: {' '.join(legal)}")
        while True:
            try:
                entry = input("Your move: ").strip().lower()
                if entry in ("quit", "q", "exit"):
                    return False
                if entry in ("hints", "hint"):
                    self._hints = not self._hints
                elif entry == "undo":
                    self._undo()
                elif game.notation.action_name(action := game.notation.read_action(entry)) in legal:
                    self._play(action)
                else:
                    raise SparringError(f"{game.notation.action_name(action)} is not legal here")
                return True
            except (SparringError, UnicodeDecodeError) as error:
                print(printable(f"{error}. {_HELP}"))
            except EOFError:
                print()
                return False

    def _undo(self) -> None:
        """Go back to before the last move that the person chose."""
        chosen = []
        for ply in range(len(self._begun.actions), len(self.actions)):
            position = self._steps[ply].positions[0]
            if position[PLY] % 2 == self._seat and self._game.rules.forced_pass(position) is None:
                chosen.append(ply)
        if not chosen:
            raise SparringError("there is nothing to undo")
        del self.actions[chosen[-1] :], self._replies[chosen[-1] :], self._steps[chosen[-1] + 1 :]


def play(
    context: typer.Context,
    game: arguments.GameName,
    opponent: Annotated[
        str | None, typer.Option(help="Any agent. By default, the game's usual opponent.")
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(
            help="first, second or random. By default the game's usual seat, "
            "or the side to move at --position."
        ),
    ] = None,
    position: arguments.Position = None,
    seed: Annotated[
        int | None,
        typer.Option(help="Fixes every random choice. By default, a new game each time."),
    ] = None,
    record: arguments.RecordFile = None,
) -> None:
    """Play against an agent in the terminal."""
    found = make_game(game)
    command = Command(context)
    rival = find_agent(found, opponent or found.spec.default_opponent)
    begun = found.notation.unfinished(position or ())
    to_move = SEATS[int(found.notation.replay(begun)[-1, PLY]) % 2]
    seat = one_of("seat", seat or (found.spec.default_seat if position is None else to_move), SEATS)
    contest = InteractiveGame(rival, begun, seat, secrets.randbits(63) if seed is None else seed)
    with Recorder(found, record) as recorder:
        command.call(lambda **_: contest.run())
        recorder.add(contest.record())
        command.is_unfinished = not contest.is_over
        command.finish([contest] if contest.actions else [], [], record=recorder.save)
    if contest.is_over:
        contest.review()


def watch(
    context: typer.Context,
    game: arguments.GameName,
    first: arguments.AgentName,
    second: arguments.AgentName,
    final: Annotated[
        bool, typer.Option("--final", help="Show only the last board and the score.")
    ] = False,
    delay: Annotated[
        float, typer.Option(min=0, max=60, help="Seconds between moves, on a terminal.")
    ] = 0.5,
    opening_moves: Annotated[int, typer.Option(help="Random moves that open the game.")] = 0,
    position: arguments.Position = None,
    seed: arguments.Seed = 0,
    gif: Annotated[
        Path | None, arguments.file_option("--gif", "Save the game as an animation.")
    ] = None,
    record: arguments.RecordFile = None,
    html: arguments.HtmlFile = None,
) -> None:
    """Show one game between two agents, move by move."""
    found = make_game(game)
    Command(context)  # Checks the files.
    if position is not None and opening_moves:
        raise SparringError("give --position or --opening-moves, not both")
    begun = found.notation.unfinished(position or ())
    opened = make_openings(found, opening_moves, None if position is None else [begun])
    agents = find_agent(found, first), find_agent(found, second)
    with Recorder(found, record) as recorder:
        played = make_match(*agents, 2, seed, opened).first_game()
        line = found.notation.replay(played)
        if gif:
            _save_gif(gif, found, line, played.actions)
        if record:
            recorder.add(played)
            recorder.save(record)
        if html:
            page_of_games(found, [played]).save(html)

    for ply in () if final else range(len(begun.actions), len(played.actions)):
        print(found.renderer.text(line[ply]))
        replies = tuple(reply for reply in played.replies if reply.ply == ply)
        move = announce(found, played.players, line[ply], played.actions[ply], replies)
        print(move, end="\n\n", flush=True)
        if sys.stdout.isatty():
            time.sleep(delay)
    print(found.renderer.text(line[-1]))
    print(printable(status_line(found, played)))


def _save_gif(path: Path, game: Game, line: Positions, actions: Sequence[int]) -> None:
    if len(line) > _MOST_FRAMES:
        raise SparringError(f"a GIF holds {_MOST_FRAMES:,} moves, and this game has {len(line):,}")
    opening, *rest = map(game.renderer.picture, line, (WAIT, *actions))
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    with files.replacing(path) as file:
        opening.save(
            file,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=durations if rest else _LAST_FRAME_MS,
            loop=0,
        )


def gtp(game: arguments.GameName, agent: arguments.AgentName, seed: arguments.Seed = 0) -> None:
    """Serve an agent over the Go Text Protocol, on standard input and output."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # A policy's prints would corrupt the protocol.
        server = Server(find_agent(make_game(game), agent), seed, sparring.__version__)
        for answer in server.answers(sys.stdin):
            print(answer, end="", file=answers, flush=True)
