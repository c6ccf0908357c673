"""Going on with matches after a stop.

A pair of games depends only on the settings and its number, so all that a run must keep is each
match's tally. It is kept in the run's ordinary JSON, under the key "resume" of each result, with
enough about the settings and the agents to refuse any others.
"""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from sparring.benchmarks.matches.identity import (
    check_same,
    describe,
)
from sparring.benchmarks.matches.playing import FirstGames, Match, play_matches
from sparring.benchmarks.matches.tally import Tally
from sparring.benchmarks.reports.result import Result, write_json
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.interrupts import keep_partial_result, uninterrupted
from sparring.core.validation import brief, file_path
from sparring.envs.records.record import GameRecord

Report = TypeVar("Report", bound=Result)

FORMAT = 1
SAVE_SECONDS = 20


class Checkpoint:
    """What a run goes on from, if anything; and the file that it keeps up to date, if any."""

    def __init__(self, resume: object = None) -> None:
        """From a partial result, or from a file, which need not exist yet."""
        self.path: Path | None = None
        self.saved: list[Path] = []
        """The files that `save` last wrote."""
        self._source, self._command = "that result", ""
        self._earlier: dict[str, Any] = {}  # Each game's result as plain data, with its state.
        self.latest: dict[str, tuple[Result, dict[str, Any]]] = {}
        """For each game, this run's last result and its state."""
        self.first_games = FirstGames()
        """Of a lone match, for its result's `save`."""
        if isinstance(resume, Result):
            if not (state := vars(resume).get("_resume")):
                raise SparringError("only a stopped match, bench or tournament can be resumed")
            self._earlier[state["settings"]["game"]] = {"resume": state}
            self.first_games.extend(vars(resume).get("_first_games", ()))
        elif resume is not None:
            self.path = file_path("resume", resume)
            self._source = str(self.path)
            files.check_writable(self.path, files.JSON)
            if files.is_stream(self.path):
                raise SparringError(f"cannot resume from {self.path}: it is not a regular file")
            if self.path.exists() and self.path.stat().st_size:
                with self._explained():
                    self._earlier = _read(self.path)

    def play(
        self,
        command: str,
        settings: dict[str, Any],
        matches: Sequence[Match],
        tallies: Sequence[Tally],
        report: Callable[[bool], Report],
        workers: Workers,
        on_game: Callable[[GameRecord], object] | None = None,
    ) -> Report:
        """Play what is left. `report(partial)` makes the result of the `tallies` as they stand."""
        self._command, game = command, matches[0].game.name
        described = {"command": command, "game": game} | settings | describe(matches)
        with self._explained():
            self._restore(described, matches, tallies)
        save_at = time.monotonic() + SAVE_SECONDS
        first_games = self.first_games if command == "match" else None

        def note(partial: bool) -> Report:
            result, each = report(partial), zip(matches, tallies, strict=True)
            counts = [tally.to_dict(is_final=tally.games == m.games) for m, tally in each]
            state = {"format": FORMAT, "settings": described, "tallies": counts} | self.extras()
            self.latest[game] = result, state
            if first_games:
                vars(result)["_first_games"] = first_games
            if partial:
                vars(result)["_resume"] = state  # No field: it is no part of the result.
            return result

        def save_if_due() -> None:
            nonlocal save_at
            if self.path and (began := time.monotonic()) >= save_at:
                note(partial=True)
                self.save()
                ended = time.monotonic()  # However large the run, saving takes a twentieth at most.
                save_at = ended + max(SAVE_SECONDS, 20 * (ended - began))

        def finished_part() -> Report | None:
            return note(partial=True) if command != "match" or tallies[0].games else None

        try:
            with keep_partial_result(finished_part):
                play_matches(matches, tallies, workers, on_game, save_if_due, first_games)
                result = note(partial=False)
                self.save()
        except (Exception, KeyboardInterrupt) as stop:
            try:
                if tallies[0].games:
                    self.save()
            except SparringError as error:  # What stopped the run comes first.
                stop.add_note(f"Its latest progress is not saved: {error}.")
            raise
        return result

    def save(self) -> None:
        if self.path:
            with uninterrupted():
                self.write(self.path)
                self.saved = [self.path]

    def write(self, path: Path) -> None:
        """As `--json` does, with what it takes to go on."""
        latest = {
            game: it.to_dict() | {"resume": state} for game, (it, state) in self.latest.items()
        }
        write_json(path, self._command, (self._earlier | latest).values())

    def extras(self) -> dict[str, Any]:
        """What else a subclass keeps in the state."""
        return {}

    def resumed(self, state: dict[str, Any], games: int) -> None:
        """Tells a subclass of the state that it goes on from, after so many games."""

    def _restore(
        self, settings: dict[str, Any], matches: Sequence[Match], tallies: Sequence[Tally]
    ) -> None:
        game = settings["game"]
        if game not in self._earlier and (self.latest or not self._earlier):
            return  # A new run, or a benchmark of several games that had not come to this one.
        state = self._earlier.get(game, next(iter(self._earlier.values())))["resume"]
        if state["format"] > FORMAT:
            raise SparringError(f"its format is newer than {FORMAT}: upgrade Sparring")
        check_same(state["settings"], settings)
        for match, tally, counts in zip(matches, tallies, state["tallies"], strict=True):
            tally.restore(counts, match.games)
        self.resumed(state, sum(tally.games for tally in tallies))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except SparringError as error:
            raise SparringError(f"cannot resume from {self._source}: {error}") from None
        except (ValueError, LookupError, TypeError, OSError, RecursionError):
            cause = "it is damaged, or Sparring did not write it"
            raise SparringError(f"cannot resume from {self._source}: {cause}") from None


def as_checkpoint(resume: object) -> Checkpoint:
    """The command line brings its own."""
    return resume if isinstance(resume, Checkpoint) else Checkpoint(resume)


def _read(path: Path) -> dict[str, Any]:
    document = json.loads(path.read_bytes())
    results, command = document["results"], document["command"]
    if command not in ("match", "bench", "tournament"):
        raise SparringError(f"it holds a result of {brief(command)}")
    if "resume" in results[0]:
        return {result["game"]: result for result in results}
    if results[-1]["partial"]:
        raise SparringError("it holds a result, but not what it takes to go on")
    raise SparringError("that run has finished")
