"""Printing reports, and choosing where output files may go."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console, Group

from sparring.benchmarks.reports.display import Block, as_text, for_terminal
from sparring.benchmarks.reports.result import Result
from sparring.core import files
from sparring.core.errors import SparringError

_KINDS = {
    "json": files.JSON,
    "csv": files.CSV,
    "gif": files.GIF,
    "html": files.HTML,
    "out": files.AGENT,
}
_PLOT_KINDS = {".png": files.PNG, ".svg": files.SVG}


def show(report: Result | Sequence[Block]) -> None:
    blocks = report._blocks() if isinstance(report, Result) else report
    if sys.stdout.isatty():
        Console(highlight=False).print(Group(*for_terminal(blocks)))
    else:
        text, rule = as_text(blocks), "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
        has_rule = rule.encode(sys.stdout.encoding or "ascii", "ignore")
        print(f"\n{text if has_rule else text.replace(rule, '-')}", flush=True)


def check_paths(outputs: Mapping[str, Path], inputs: Iterable[str], resumed: Path | None) -> None:
    """Refuse, before the work begins, files that could not be written or would destroy another.

    `outputs` has them by flag. Only --json or --out may replace the file that is `resumed`.
    """
    kinds = dict(_KINDS)
    if plot := outputs.get("plot"):
        if plot.suffix.lower() not in _PLOT_KINDS:
            raise SparringError(f"a plot's name must end in .png or .svg, and {plot} does not")
        kinds["plot"] = _PLOT_KINDS[plot.suffix.lower()]
    taken = [path for text in inputs for path in files.named_in(text)]
    taken += [resumed] if resumed else []
    for flag, path in outputs.items():
        files.check_writable(path)
        goes_on = flag in ("json", "out") and resumed and files.is_same(path, resumed)
        if not (goes_on or files.is_stream(path)) and any(files.is_same(path, p) for p in taken):
            raise SparringError(f"{path} is named twice, and would be overwritten")
        files.check_writable(path, kinds.get(flag))
        taken.append(path)
