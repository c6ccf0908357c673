"""Where a run's output goes, so that it never destroys the work of another run."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from sparring.core import files

_EMPTY = hashlib.sha256().hexdigest()


class RunFile:
    """A file that a run saves, perhaps many times. Make it before the run begins.

    Unfinished work replaces only the run's own earlier saves. Finished work also replaces what
    was at `path` when the run began. Otherwise it goes beside that, as `NAME.partial.json` while
    unfinished and as `NAME-2.json` in the end.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._found = path, files.digest(path)
        self.place: Path | None = None
        """The file that holds this run's work."""
        if self._found == _EMPTY:
            self.go_on_in(path)

    def go_on_in(self, place: Path) -> None:
        """Take that file for an earlier save of this run."""
        self.place, self._saved = place, files.digest(place)

    def save(self, write: Callable[[Path], object], *, is_finished: bool) -> Path:
        """Call `write` with the place for the work as it stands, and return that place."""
        own = self.place if self.place and files.digest(self.place) == self._saved else None
        if files.is_stream(self.path) or (
            is_finished and self._found and files.digest(self.path) == self._found
        ):
            write(place := self.path)
        elif own and (own == self.path or not is_finished):
            write(place := own)
        else:
            place = _write_anew(_names(self.path, "-" if is_finished else ".partial"), write)
        self.go_on_in(place)
        if own and own != place:
            own.unlink(missing_ok=True)
        return place

    def displacement(self) -> str:
        """What to say of finished work that is not where it was asked for."""
        return f"Another run has written {self.path}, so this one is in {self.place}."


def free_path(path: Path) -> Path:
    """The path if no file has it; otherwise the first free one of `NAME-2.npz` and so on."""
    return next(it for it in _names(path, "-") if not it.exists() or files.is_stream(it))


def _names(path: Path, mark: str) -> Iterator[Path]:
    yield path
    for number in itertools.count(2 if mark == "-" else 1):
        yield path.with_stem(f"{path.stem}{mark}{number if number > 1 else ''}")


def _write_anew(names: Iterator[Path], write: Callable[[Path], object]) -> Path:
    while True:
        with contextlib.suppress(FileExistsError), files.claimed(place := next(names)):
            write(place)
            return place
