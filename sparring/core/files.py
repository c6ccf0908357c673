"""Finding files, and writing them so that neither a failure nor another run destroys any work."""

import codecs
import contextlib
import glob
import hashlib
import importlib.util
import itertools
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from sparring.core import options
from sparring.core.errors import SparringError
from sparring.core.validation import file_path

AGENT, JSON, CSV = "a saved agent", "results as JSON", "results as CSV"
PNG, SVG, GIF = "a PNG picture", "an SVG picture", "a GIF picture"
HTML = "the viewer's page"
PAGE_BEGINNING = rb'(?i)<!doctype html>(?s:.{0,200})<meta name="generator" content="Sparring"'
_SUFFIXES = {
    AGENT: ".npz",
    JSON: ".json",
    CSV: ".csv",
    PNG: ".png",
    SVG: ".svg",
    GIF: ".gif",
    HTML: ".html",
}
"""The kinds of output that are checked here. Files of games are checked by their `Recorder`."""
FORMAT_SUFFIXES = frozenset(
    re.findall(
        r"\S+",
        """.json .jsonl .csv .tsv .parquet .xls .xlsx .ods .db .sqlite .xml .yaml .yml .toml
        .npz .npy .zip .onnx .pt .pt2 .pth .ckpt .safetensors .h5 .pkl .pickle
        .pgn .ggf .sgf .wtb .obf .gam .png .svg .gif .jpg .jpeg .webp .bmp .tif .tiff .eps .mp4
        .py .ipynb .sh .md .html .htm .pdf .doc .docx .gz .tgz .bz2 .xz .zst .7z .tar""",
    )
)
"""Suffixes that promise a format. Any other, such as .txt or .log, may hold anything."""
_BEGINNINGS = {  # The first that matches tells a file's kind.
    AGENT: rb"PK\x03\x04.*sparring_format\.npy",
    PNG: rb"\x89PNG",
    GIF: rb"GIF8[79]a",
    HTML: PAGE_BEGINNING,
    "another web page": rb"(?i)\s*<(!doctype )?html",
    "binary data": rb"PK\x03\x04|.*\x00",
    SVG: rb"\s*<.*<svg\b|\s*<svg\b",
    JSON: rb'\s*\{\s*("format":\s*\d+,\s*"command"|"command":\s*"\w+",\s*"format":\s*\d)',
    CSV: rb"\W*game\W+agent\W+opponent\W+games\W",
    "games": rb'# sparring transcripts|\s*\[\w+ "|\s*\(;',
    "other JSON": rb"\s*[{[]",
    "another table": rb"[^\n]*[,;\t]\S",
}
_HEAD_BYTES = 4096
_DIGEST_OF_NOTHING = hashlib.sha256().hexdigest()


def existing(name: str | os.PathLike[str]) -> Path:
    with contextlib.suppress(OSError, ValueError):  # Too long a name, or no name at all.
        if (path := file_path("a file", name)).is_file():
            return path
    raise SparringError(f"there is no file {name}")


def named_in(text: str) -> Iterator[Path]:
    """The files that an agent's or a game's name refers to, so that none is overwritten."""
    names = [text]
    with contextlib.suppress(ValueError):
        names += [word.rpartition("=")[2] for word in shlex.split(text.partition(":")[2])]
    with contextlib.suppress(ValueError):
        name, given = options.split(text)
        names += [name, source := name.rpartition(":")[0], *map(str, given.values())]
        names += glob.glob(os.path.expanduser(name)) if "*" in name else []  # noqa: PTH111, PTH207
        names.append(f"{source.replace('.', '/')}.py")
        with contextlib.suppress(Exception):
            if not source.endswith(".py") and (spec := importlib.util.find_spec(source)):
                names.append(str(spec.origin))
    for name in names:
        with contextlib.suppress(SparringError):
            yield existing(name)


def is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # One of the two does not exist yet.
        return os.path.realpath(one) == os.path.realpath(other)


def check_writable(path: Path, kind: str | None = None) -> None:
    """Find out before a long run that its result could not be saved, or not as this `kind`."""
    with _explaining_errors(path):
        if path.is_dir():
            raise SparringError(f"cannot write {path}: it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise SparringError(f"cannot write {path}: it is read-only")
        if not is_stream(path):
            draft = _draft_of(path.resolve())
            draft.touch()
            draft.unlink()
            if kind:
                _check_kind(path, kind)


def _check_kind(path: Path, kind: str) -> None:
    """Refuse another format's suffix, and a file in the way that is not of this kind."""
    suffix, own = path.suffix.lower(), _SUFFIXES[kind]
    if suffix != own and (suffix, own) != (".htm", ".html") and suffix in FORMAT_SUFFIXES:
        raise SparringError(f"cannot write {kind} to {path}: use {own}, not {suffix}")
    is_taken = path.exists() and path.stat().st_size
    if is_taken and (held := _kind_of(path) or "something else") != kind:
        raise SparringError(
            f"cannot write {kind} to {path}: it holds {held}, which would be overwritten. "
            "Choose another name, or delete it"
        )


def _kind_of(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    return next((kind for kind, start in _BEGINNINGS.items() if re.match(start, head, re.S)), None)


@contextlib.contextmanager
def replacing(path: Path, *, text: bool = False) -> Iterator[IO[Any]]:
    """Open a draft that replaces `path` once it is whole, unless the two differ in kind."""
    check_writable(path := file_path("path", path))
    mode: dict[str, Any] = (
        {"mode": "w", "encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
        if text
        else {"mode": "wb"}
    )
    if is_stream(path):
        # A descriptor is written to where it stands, so that `>> log` adds to the log.
        descriptor = _descriptor(path)
        opener = path.open if descriptor is None else partial(os.fdopen, os.dup(descriptor))
        with _explaining_errors(path), opener(**mode) as file:
            yield file
        return
    target = path.resolve()
    draft = _draft_of(target)
    try:
        with _explaining_errors(path):
            with draft.open(**mode) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if (kind := _kind_of(draft)) in _SUFFIXES:
                _check_kind(path, kind)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Reserve the name with an empty file. If two runs try at once, one gets `FileExistsError`."""
    with _explaining_errors(path):
        path.resolve().touch(exist_ok=False)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            if not path.stat().st_size:
                path.resolve().unlink()


def digest(path: Path) -> str | None:
    """A hash of a regular file's contents, or None if there is no such file to read."""
    with contextlib.suppress(OSError):
        if not is_stream(path):
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout, which must not be replaced."""
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """The open file descriptor of this process that the path stands for, if any."""
    if found := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path.absolute())):
        return int(found[1])
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.draft")


@contextlib.contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None or isinstance(error, BrokenPipeError | FileExistsError):
            raise  # The caller has its own answer to a closed pipe, or to a name that is taken.
        cause = error.strerror if path.parent.exists() else f"there is no folder {path.parent}"
        raise SparringError(f"cannot write {path}: {cause}") from None


class RunFile:
    """A file that a run saves, perhaps many times. Make it before the run begins.

    Unfinished work replaces only the run's own earlier saves. Finished work also replaces what
    was at `path` when the run began. Otherwise it goes beside that, as `NAME.partial.json` while
    unfinished and as `NAME-2.json` in the end.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._found = path, digest(path)
        self.place: Path | None = None
        """The file that holds this run's work."""
        if self._found == _DIGEST_OF_NOTHING:
            self.go_on_in(path)

    def go_on_in(self, place: Path) -> None:
        """Treat `place` as this run's own earlier save, which later saves may replace."""
        self.place, self._saved = place, digest(place)

    def save(self, write: Callable[[Path], object], *, is_finished: bool) -> Path:
        """Call `write` with the place for the work as it stands, and return that place."""
        own = self.place if self.place and digest(self.place) == self._saved else None
        if is_stream(self.path) or (
            is_finished and self._found and digest(self.path) == self._found
        ):
            write(place := self.path)
        elif own and (own == self.path or not is_finished):
            write(place := own)
        else:
            place = _write_to_first_free(
                _names(self.path, "-" if is_finished else ".partial"), write
            )
        self.go_on_in(place)
        if own and own != place:
            own.unlink(missing_ok=True)
        return place

    def displacement(self) -> str:
        """The note for the user, if finished work had to be saved under another name."""
        return f"Another run has written {self.path}, so this one is in {self.place}."


def free_path(path: Path) -> Path:
    """The path if no file has it; otherwise the first free one of `NAME-2.npz` and so on."""
    return next(it for it in _names(path, "-") if not it.exists() or is_stream(it))


def _names(path: Path, mark: str) -> Iterator[Path]:
    yield path
    for number in itertools.count(2 if mark == "-" else 1):
        yield path.with_stem(f"{path.stem}{mark}{number if number > 1 else ''}")


def _write_to_first_free(names: Iterator[Path], write: Callable[[Path], object]) -> Path:
    while True:
        with contextlib.suppress(FileExistsError), claimed(place := next(names)):
            write(place)
            return place
