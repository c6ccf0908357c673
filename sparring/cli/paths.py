"""Where commands may write: never over an input, and not over earlier work unasked."""

import contextlib
import glob
import importlib.util
import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from sparring.core import files, options
from sparring.core.errors import SparringError

PLOT_SUFFIXES = (".png", ".svg")


def check(*outputs: Path | None, plot: Path | None = None, inputs: Iterable[object] = ()) -> None:
    """Refuse, before the work begins, files that could not be written or would destroy another."""
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SparringError(f"a plot's name must end in .png or .svg, and {plot} does not")
    taken = [path for each in inputs if each for path in _files_in(str(each))]
    for path in filter(None, (*outputs, plot)):
        files.check_writable(path)
        if not files.is_stream(path) and any(_is_same(path, other) for other in taken):
            raise SparringError(f"{path} is named twice, and would be overwritten")
        taken.append(path)


def _files_in(text: str) -> Iterator[Path]:
    """Whatever the name of an agent or a game may stand for: files, modules and options' values."""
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
            yield files.existing(name)


def _is_same(one: Path, other: Path) -> bool:
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )


def beside(path: Path) -> Path:
    """The path if it is free; otherwise a free one for a part, such as `name.partial.json`."""
    place, number = path, 0
    while place.exists() and not files.is_stream(place):
        number += 1
        place = path.with_stem(f"{path.stem}.partial{number if number > 1 else ''}")
    return place


def unused(path: Path) -> Path:
    """The path if it is free; otherwise a free one such as `name-2.npz`."""
    place, number = path, 1
    while place.exists():
        number += 1
        place = path.with_stem(f"{path.stem}-{number}")
    return place
