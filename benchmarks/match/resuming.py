"""Resuming matches after a stop.

A pair of games depends only on the settings, the agents and its number, so all that a run must
keep is each match's tally. It is kept in the run's ordinary JSON, under the key "resume" of each
result. To see that the agents and the game are as they were, a resumed run plays some of its
earlier games again.
"""

import contextlib
import dataclasses
import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from sparring.benchmarks.match.playing import FirstGames, Match, play_matches
from sparring.benchmarks.match.tally import Tally
from sparring.benchmarks.report.result import Result, write_json
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.files import RunFile
from sparring.core.interrupts import keep_partial_result, uninterrupted
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief, file_path, flag
from sparring.games.openings import ListedOpenings
from sparring.games.records.record import GameRecord

OnGame: TypeAlias = Callable[[GameRecord], object]
Report = TypeVar("Report", bound=Result)

FORMAT = 2
SAVE_SECONDS = 20
_ADD_SAME_AGENTS = "add --same-agents (in Python, same_agents=True)"


class Checkpoint:
    """The progress of a run: the state that it resumes from, and the file that it saves to."""

    def __init__(self, resume: object = None, same_agents: bool = False) -> None:
        """`resume` is a partial result, a file that need not exist yet, or None."""
        self.file: RunFile | None = None
        self.same_agents = flag("same_agents", same_agents)
        """Whether the user vouches for the agents and the game, so that nothing is replayed."""
        self.is_paid = False
        """Whether a language model has played, so that resuming needs `same_agents`."""
        self._source, self._command = "that result", ""
        self._earlier: dict[str, Any] = {}  # Each game's result as plain data, with its state.
        self._rungs = dict[str, list[str]]()
        self.latest: dict[str, tuple[Result, dict[str, Any]]] = {}
        """For each game, this run's last result and its state."""
        self.first_games = FirstGames()
        """The games that `MatchResult.save` shows. Only the command `match` keeps any."""
        if isinstance(resume, Result):
            if not (state := vars(resume).get("_resume")):
                raise SparringError("only a stopped match, bench or tournament can be resumed")
            self._earlier[state["settings"]["game"]] = {"resume": state}
            self.first_games.extend(vars(resume).get("_first_games", ()))
        elif resume is not None:
            self._source = str(path := file_path("resume", resume))
            files.check_writable(path, files.JSON)
            if files.is_stream(path):
                raise SparringError(f"cannot resume from {path}: it is not a regular file")
            self.file = RunFile(path)
            if path.exists() and path.stat().st_size:
                self.file.go_on_in(path)
                with self._explaining_errors():
                    self._earlier = _read(path)

    def rungs(self, game: str, ladder: list[str]) -> list[str]:
        """Return the rungs that the ladder had when the run began. It may have grown since."""
        with self._explaining_errors():
            began = (game in self._earlier and self._state_of(game)["rungs"]) or ladder
            self._rungs[game] = [name for name in ladder if name in began]
        return self._rungs[game]

    def play(
        self,
        command: str,
        settings: dict[str, Any],
        matches: Sequence[Match],
        tallies: Sequence[Tally],
        report: Callable[[bool], Report],
        workers: Workers,
        on_game: OnGame | None = None,
    ) -> Report:
        """Play what is left. `report(partial)` makes the result of the `tallies` as they stand."""
        self._command, game = command, matches[0].game.name
        described = {"command": command, "game": game} | settings | _describe(matches)
        with self._explaining_errors():
            on_earlier_game = self._restore(described, matches, tallies)
        if not self.same_agents:
            self._replay(matches, tallies, workers, on_earlier_game)
        save_at = time.monotonic() + SAVE_SECONDS
        first_games = self.first_games if command == "match" else None

        def snapshot(partial: bool) -> Report:
            result, each = report(partial), zip(matches, tallies, strict=True)
            counts = [tally.to_dict(is_final=tally.games == m.games) for m, tally in each]
            state = {"format": FORMAT, "settings": described, "tallies": counts} | self.extras()
            state["rungs"] = self._rungs.get(game)
            self.latest[game] = result, state
            self.is_paid |= any(m.is_paid for m, t in zip(matches, tallies, strict=True) if t.games)
            if first_games:
                vars(result)["_first_games"] = first_games
            if partial:
                vars(result)["_resume"] = state  # It is not a field, so `to_dict` leaves it out.
            return result

        def save_if_due() -> None:
            nonlocal save_at
            if self.file and (began := time.monotonic()) >= save_at:
                snapshot(partial=True)
                self.save()
                ended = time.monotonic()  # Saving may take at most a twentieth of the run's time.
                save_at = ended + max(SAVE_SECONDS, 20 * (ended - began))

        def finished_part() -> Report | None:
            return snapshot(partial=True) if command != "match" or tallies[0].games else None

        try:
            with keep_partial_result(finished_part):
                play_matches(matches, tallies, workers, on_game, save_if_due, first_games)
                result = snapshot(partial=False)
                self.save()
        except (Exception, KeyboardInterrupt) as stop:
            try:
                if tallies[0].games:
                    self.save()
            except SparringError as error:  # The error that stopped the run is the one to raise.
                stop.add_note(f"Its latest progress is not saved: {error}.")
            raise
        return result

    def save(self) -> None:
        if self.file:
            with uninterrupted():
                self.file.save(self.write, is_finished=False)

    def write(self, path: Path) -> None:
        """Write the JSON that `--json` does, with the state that resuming needs."""
        latest = {
            game: it.to_dict() | {"resume": state} for game, (it, state) in self.latest.items()
        }
        write_json(path, self._command, (self._earlier | latest).values())

    def extras(self) -> dict[str, Any]:
        """Return any further entries that a subclass keeps in the state."""
        return {}

    def resumed(self, state: dict[str, Any], games: int) -> OnGame | None:
        """Tell a subclass that the run resumes from `state`, after this many games.

        If the subclass returns a function, all those games are replayed and passed to it.
        """
        return None

    def _state_of(self, game: str) -> dict[str, Any]:
        state: dict[str, Any] = self._earlier[game]["resume"]
        if state["format"] > FORMAT:
            raise SparringError(f"its format is newer than {FORMAT}: upgrade Sparring")
        return state if state["format"] == FORMAT else Upward.OLD_FILES.load().resume_state(state)

    def _restore(
        self, settings: dict[str, Any], matches: Sequence[Match], tallies: Sequence[Tally]
    ) -> OnGame | None:
        game = settings["game"]
        if game not in self._earlier and (self.latest or not self._earlier):
            return None  # A new run, or a benchmark of several games that had not come to this one.
        state = self._state_of(game if game in self._earlier else next(iter(self._earlier)))
        for name, now in settings.items():
            if (then := state["settings"][name]) != now:
                raise SparringError(f"it has {name}={brief(then)}, not {brief(now)}")
        for match, tally, counts in zip(matches, tallies, state["tallies"], strict=True):
            tally.restore(counts, match.games)
            if tally.games and match.is_paid and not self.same_agents:
                raise SparringError(
                    "a language model is not asked again, so Sparring cannot check that it is "
                    f"the same. If the agents and the game have not changed, {_ADD_SAME_AGENTS}"
                )
        return self.resumed(state, sum(tally.games for tally in tallies))

    def _replay(
        self,
        matches: Sequence[Match],
        tallies: Sequence[Tally],
        workers: Workers,
        on_game: OnGame | None,
    ) -> None:
        """Play the first games of each match again, and refuse to go on if they differ."""

        def first_part(match: Match, tally: Tally) -> Match:
            is_whole = on_game or tally.checksum is None
            games = tally.games if is_whole else min(tally.games, 2 * match.checked_pairs)
            return dataclasses.replace(match, games=games)

        if not (begun := [(m, t) for m, t in zip(matches, tallies, strict=True) if t.games]):
            return
        parts = [first_part(*each) for each in begun]
        replays = [part.new_tally() for part in parts]
        play_matches(parts, replays, workers, on_game)
        for (match, tally), replayed in zip(begun, replays, strict=True):
            if not tally.agrees_with(replayed):
                raise SparringError(
                    f"cannot resume from {self._source}: {match.agent.name} and "
                    f"{match.opponent.name} no longer play the games that they did, so one of "
                    "them or the game has changed since that run. If nothing has, and an agent "
                    f"only draws random numbers of its own, {_ADD_SAME_AGENTS}"
                )
            tally.checksum = replayed.checksum

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except SparringError as error:
            raise SparringError(f"cannot resume from {self._source}: {error}") from None
        except (ValueError, LookupError, TypeError, OSError, RecursionError):
            cause = "it is damaged, or Sparring did not write it"
            raise SparringError(f"cannot resume from {self._source}: {cause}") from None


def as_checkpoint(resume: object, same_agents: bool) -> Checkpoint:
    """Make a checkpoint, unless the command line has passed its own as `resume`."""
    return resume if isinstance(resume, Checkpoint) else Checkpoint(resume, same_agents)


def _describe(matches: Sequence[Match]) -> dict[str, Any]:
    first, listed = matches[0], None
    if isinstance(first.openings, ListedOpenings):
        opened = first.openings.all
        hashed = hashlib.sha256(opened.moves.astype("<i4").tobytes())
        for start in [] if opened.starts is None else opened.starts.tolist():
            hashed.update(ascii(start).encode())
        listed = f"{first.openings.count} listed, with digest {hashed.hexdigest()[:16]}"
    return {
        "games": max(match.games for match in matches),
        "seed": first.seed,
        "openings": listed,
        "opening_moves": first.openings.plies,
    }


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
