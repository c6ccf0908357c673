"""Printing reports, and choosing where output files may go."""

import contextlib
import glob
import importlib.util
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console, Group

from sparring.benchmarks.reports.display import Block, as_text, for_terminal
from sparring.benchmarks.reports.result import Result
from sparring.core import files, options
from sparring.core.errors import SparringError

PLOT_SUFFIXES = (".png", ".svg")


def show(report: Result | Sequence[Block]) -> None:
    blocks = report._blocks() if isinstance(report, Result) else report
    if sys.stdout.isatty():
        Console(highlight=False).print(Group(*for_terminal(blocks)))
    else:
        text, rule = as_text(blocks), "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
        has_rule = rule.encode(sys.stdout.encoding or "ascii", "ignore")
        print(f"\n{text if has_rule else text.replace(rule, '-')}", flush=True)


def check_paths(outputs: Mapping[str, Path], inputs: Iterable[str]) -> None:
    """Refuse, before the work begins, files that could not be written or would destroy another."""
    if (plot := outputs.get("plot")) and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SparringError(f"a plot's name must end in .png or .svg, and {plot} does not")
    taken = [path for text in inputs for path in _files_in(text)]
    for path in outputs.values():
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


def free_path(path: Path, mark: str) -> Path:
    """The path if it is free; otherwise a free one such as `name.partial.json` or `name-2.npz`."""
    place, number = path, int(mark == "-")
    while place.exists() and not files.is_stream(place):
        number += 1
        place = path.with_stem(f"{path.stem}{mark}{number if number > 1 else ''}")
    return place
