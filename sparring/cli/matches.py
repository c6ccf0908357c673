"""The commands that play matches: `match`, `bench`, `rate`, `compare` and `tournament`."""

import functools
import glob
import sys
import zlib
from pathlib import Path
from typing import Annotated, Any

import typer

import sparring
from sparring.agents.registry import find_agents
from sparring.benchmarks.compare import USUAL_MOST_GAMES
from sparring.benchmarks.league.result import BenchResult, plot_bench
from sparring.benchmarks.match.result import game_line
from sparring.benchmarks.match.resuming import Checkpoint, OnGame
from sparring.benchmarks.rate.playing import USUAL_PRECISION
from sparring.benchmarks.report.display import printable
from sparring.benchmarks.viewer.page import MOST_GAMES
from sparring.cli import arguments
from sparring.cli.command import Command
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.files import RunFile, free_path
from sparring.core.interrupts import raise_afterwards
from sparring.games.game import Game, make_game
from sparring.games.openings import make_openings
from sparring.games.records.record import GameRecord
from sparring.games.records.writing import Recorder
from sparring.games.registry import BUILT_IN

_MAIN_GAMES = [spec.name for spec in BUILT_IN if spec.is_in_default_bench]
_EXIT_STATUS = {"stronger": 0, "not stronger": 1, "undecided": 3}


def match(
    context: typer.Context,
    *,
    game: arguments.GameName,
    agent: arguments.AgentName,
    opponent: arguments.AgentName,
    games: arguments.Games = None,
    opening_moves: arguments.OpeningMoves = 0,
    openings: arguments.Openings,
    seed: arguments.Seed = 0,
    each: Annotated[bool, typer.Option("--each", help="Print a line for each game.")] = False,
    parallel: arguments.Parallel,
    outputs: arguments.MatchFiles,
    resuming: arguments.Resuming,
    record: arguments.RecordFile = None,
    html: arguments.HtmlFile = None,
) -> None:
    """Play one agent against another."""
    command = Command(context)

    def on_game(played: GameRecord) -> None:
        progress.add(played)
        try:
            if each:
                print(printable(game_line(played)))
        except OSError as error:
            raise_afterwards(error)  # So that the record and the totals hold the same games.

    with Recorder(found := make_game(game), record) as recorder:
        command.keep_progress(progress := _RecordedMatch(command, found, recorder))
        totals = command.call(sparring.match, "each", on_game=on_game if each or record else None)
        command.finish([totals] if totals else [], record=progress.save_record)


class _RecordedMatch(Checkpoint):
    """Keeps the files of --record and --html in step with the match, so that no game is lost."""

    def __init__(self, command: Command, game: Game, recorder: Recorder) -> None:
        super().__init__(command.flags["resume"], command.flags["same_agents"])
        self._files, record = command.files, command.files.get("record")
        self._record = record if record and not files.is_stream(record.path) else None
        self._game, self._recorder, self._checksum, self._count = game, recorder, 0, 0

    def add(self, played: GameRecord) -> None:
        self._recorder.add(played)
        if self._record:
            self._checksum, self._count = _checksum(self._checksum, played), self._count + 1

    def save_record(self, path: Path) -> None:
        result: Any = self.latest[self._game.name][0]
        if self._record and self._count < result.games:
            raise SparringError(f"cannot write {path}: some of its games were not recorded")
        note = f"PARTIAL: {result.games:,} of {result.games_planned:,} games"
        self._recorder.save(path, note if result.partial else "")

    def save(self) -> None:
        if self.file and self._record:  # The record goes first, since it may safely be ahead.
            self._record.save(self.save_record, is_finished=False)
        super().save()

    def extras(self) -> dict[str, Any]:
        return {"record_checksum": self._checksum}

    def resumed(self, state: dict[str, Any], games: int) -> OnGame | None:
        planned = state["settings"]["games"]
        if not self._record:
            if games and "html" in self._files:
                self._spare_earlier_page(is_finished=games == planned)
            return None
        if self._read_earlier_games(self._record, games, planned, state["record_checksum"]):
            return None
        missing = f"{self._record.path} does not hold the {games:,} games that were played"
        if self.same_agents:
            raise SparringError(f"{missing}: name the file that does, or leave out --record")
        print(f"{missing}, so they are played again.", file=sys.stderr)
        return self._add_earlier

    def _add_earlier(self, played: GameRecord) -> None:
        self.add(played)
        if played.number <= MOST_GAMES:
            self.first_games.extend([played])

    def _spare_earlier_page(self, is_finished: bool) -> None:
        """Keep the existing page, since without a record it alone holds the earlier games."""
        page = self._files["html"].path
        if (free := free_path(page)) == page:
            return
        if is_finished:
            del self._files["html"]
            print(f"No game is left to play, so {page} stays as it is.", file=sys.stderr)
        else:
            self._files["html"] = RunFile(free)
            print(f"{page} keeps the earlier games, and {free} gets the rest.", file=sys.stderr)

    def _read_earlier_games(self, record: RunFile, games: int, planned: int, checksum: int) -> bool:
        """Read the earlier games from the record or a partial copy. Return whether one had them."""
        pattern = f"{glob.escape(record.path.stem)}.partial*{glob.escape(record.path.suffix)}"
        for path in (*record.path.parent.glob(pattern), record.path):
            try:
                held = sparring.read_games(self._game, path)
            except SparringError:
                continue
            if len(held) >= games and functools.reduce(_checksum, held[:games], 0) == checksum:
                for played in held[:games]:
                    self.add(played)
                self.first_games.extend(held[:games])
                if len(held) < planned:
                    record.go_on_in(path)
                return True
        return False


def _checksum(before: int, played: GameRecord) -> int:
    return zlib.crc32(ascii((played.start, played.actions)).encode(), before)


def bench(
    context: typer.Context,
    *,
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help=f"By default, {' and '.join(_MAIN_GAMES)}.")
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="Play this agent against each opponent. Repeatable.")
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(help="Use this in place of the baselines. Repeatable.")
    ] = None,
    ladder: Annotated[
        bool,
        typer.Option(
            "--ladder",
            help="Play every rung and fit Elo ratings, in minutes. See `rate`.",
        ),
    ] = False,
    games: arguments.Games = None,
    opening_moves: arguments.OpeningMoves = None,
    openings: arguments.Openings,
    seed: arguments.Seed = 0,
    parallel: arguments.Parallel,
    outputs: arguments.MatchFiles,
    resuming: arguments.Resuming,
    plot: arguments.PlotFile = None,
) -> None:
    """Report win rates of the baselines, or of your agents against them."""
    command, results = Command(context), list[BenchResult]()
    command.keep_progress(Checkpoint(resuming.resume, resuming.same_agents))

    def each_game(**flags: Any) -> None:
        named = [*(agent or []), *(opponent or [])]
        for name in [game] if game else _games_played_by(named, openings.openings):
            results.append(sparring.bench(name, agent, opponents=opponent, **flags))

    results += filter(None, [command.call(each_game, "game", "agent", "opponent")])
    played = [result for result in results if result.matches]
    command.finish(results if played else [], plot=lambda path: plot_bench(played).save(path))


def _games_played_by(names: list[str], openings: str | None) -> list[str]:
    playable, refusals = [], []
    for game in _MAIN_GAMES:
        try:
            make_openings(found := make_game(game), None, openings)
            find_agents(found, names)
            playable.append(game)
        except SparringError as refusal:
            refusals.append(refusal)
    if not playable:
        raise refusals[-1]
    return playable


def rate(
    context: typer.Context,
    *,
    game: arguments.GameName,
    agent: arguments.AgentName,
    precision: Annotated[
        float, typer.Option(help="Stop once the 95% interval is within so many Elo, either way.")
    ] = USUAL_PRECISION,
    games: Annotated[
        int | None, typer.Option(help="The most to play. By default, enough for the precision.")
    ] = None,
    seed: arguments.Seed = 0,
    parallel: arguments.Parallel,
    outputs: arguments.MatchFiles,
    plot: arguments.PlotFile = None,
) -> None:
    """Find an agent's Elo rating, in seconds."""
    Command(context).run(sparring.rate)


def compare(
    context: typer.Context,
    *,
    game: arguments.GameName,
    new: arguments.AgentName,
    old: arguments.AgentName,
    elo: Annotated[
        tuple[float, float],
        typer.Option(metavar="LOW HIGH", help="The differences to tell apart, in logistic Elo."),
    ] = (0, 20),
    alpha: Annotated[float, typer.Option(help="The chance of a false `stronger`, at LOW.")] = 0.05,
    beta: Annotated[
        float, typer.Option(help="The chance of a false `not stronger`, at HIGH.")
    ] = 0.05,
    games: Annotated[int, typer.Option(help="Give up after this many.")] = USUAL_MOST_GAMES,
    opening_moves: arguments.OpeningMoves = None,
    openings: arguments.Openings,
    seed: arguments.Seed = 0,
    parallel: arguments.Parallel,
    json: arguments.JsonFile = None,
    plot: arguments.PlotFile = None,
) -> int:
    """Is NEW stronger than OLD? Exits with 0 if so, 1 if not, and 3 if undecided."""
    return _EXIT_STATUS[Command(context).run(sparring.compare).verdict]


def tournament(
    context: typer.Context,
    *,
    game: arguments.GameName,
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="Two or more, such as ckpt/*.npz.")
    ],
    ladder: Annotated[
        bool, typer.Option("--ladder", help="Also meet the ladder's agents, and rate on its scale.")
    ] = False,
    games: arguments.Games = None,
    opening_moves: arguments.OpeningMoves = None,
    openings: arguments.Openings,
    seed: arguments.Seed = 0,
    parallel: arguments.Parallel,
    outputs: arguments.MatchFiles,
    resuming: arguments.Resuming,
    plot: arguments.PlotFile = None,
) -> None:
    """Play a round robin, rate the agents, and point out any cycles."""
    command = Command(context)
    command.keep_progress(Checkpoint(resuming.resume, resuming.same_agents))
    command.run(sparring.tournament)
