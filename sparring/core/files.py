"""Finding files, and writing them so that a failure never damages what was there."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from sparring.core.errors import SparringError


def existing(name: str | os.PathLike[str]) -> Path:
    with contextlib.suppress(
        OSError, RuntimeError, ValueError
    ):  # Too long a name, or an unknown ~user.
        if (path := Path(name).expanduser()).is_file():
            return path
    raise SparringError(f"there is no file {name}")


def check_writable(path: Path) -> None:
    """Find out before a long run that its result could not be saved."""
    with _reporting(path):
        if path.is_dir():
            raise SparringError(f"cannot write {path}: it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise SparringError(f"cannot write {path}: it is read-only")
        if not is_stream(path):
            draft = _draft_of(path.resolve())
            draft.touch()
            draft.unlink()


@contextlib.contextmanager
def replacing(path: Path, *, text: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is whole."""
    check_writable(path)
    options: dict[str, Any] = (
        {"mode": "w", "encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
        if text
        else {"mode": "wb"}
    )
    if is_stream(path):
        # A descriptor is written to where it stands, so that `>> log` adds to the log.
        descriptor = _descriptor(path)
        opener = path.open if descriptor is None else partial(os.fdopen, os.dup(descriptor))
        with _reporting(path), opener(**options) as file:
            yield file
        return
    target = path.resolve()
    draft = _draft_of(target)
    try:
        with _reporting(path):
            with draft.open(**options) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout, which must not be replaced."""
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """The descriptor of ours that the path stands for, if any."""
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
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None or isinstance(error, BrokenPipeError):  # As in `... | head`.
            raise
        cause = error.strerror if path.parent.exists() else f"there is no folder {path.parent}"
        raise SparringError(f"cannot write {path}: {cause}") from None
