"""A report is a list of blocks, which can be shown in a terminal, as plain text or as HTML.

Blocks hold plain strings only, so a name that a user chose is never read as markup.
"""

import html
import io
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.text import Text

from sparring.benchmarks.intervals import Interval

_UNLIMITED_WIDTH, _FOLDED_WIDTH = 10_000, 22
_IN_ASCII = (("─", "-"), ("→", "->"), ("≥", ">="), ("≤", "<="))
# Newlines, tabs and colour codes are allowed in a board.
_CONTROL_CHARACTERS = re.compile(r"(?!\n|\t|\x1b\[[\d;]*m)[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Heading:
    """A line in bold, after a blank one."""

    text: str


@dataclass(frozen=True)
class Board:
    """Lines that are shown as they are, in a font of fixed width."""

    text: str


@dataclass(frozen=True)
class Table:
    """A row of one cell is a subheading. Columns hold numbers, except the `words` ones."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Sequence[int] = (0,)


Block: TypeAlias = Heading | Board | Table | str


def for_terminal(blocks: Sequence[Block]) -> list[RenderableType]:
    return list(map(_for_terminal, blocks))


def as_text(blocks: Sequence[Block]) -> str:
    """Render the blocks as plain text. Nothing is wrapped, so that a line can be searched for.

    It can always be printed, even on Windows, where a file or a pipe takes few signs.
    """
    text = io.StringIO()
    console = Console(file=text, width=_UNLIMITED_WIDTH, color_system=None, force_jupyter=False)
    console.print(Group(*for_terminal(blocks)))
    shown = "\n".join(line.rstrip() for line in text.getvalue().strip("\n").splitlines())
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(sign): it for sign, it in _IN_ASCII if not sign.encode(encoding, "ignore")}
    return shown.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)


def as_html(blocks: Sequence[Block]) -> str:
    # The classes stop Jupyter from reading a name between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_as_html, blocks))}</div>'


def printable(text: str) -> str:
    """Escape control characters, so that the text cannot send commands to a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listing(items: Iterable[object], separator: str = " ", most: int = 100) -> str:
    """Join the items, leaving out the middle if there are more than `most`."""
    words = list(map(str, items))
    if len(words) > most:
        words[most // 2 : -most // 2] = ["..."]
    return separator.join(words)


def percent(share: float, interval: Interval | None = None) -> str:
    """Format a share as a percentage without the % sign, with its interval rounded outwards."""
    if math.isnan(share):
        return "-"
    # Only a clean sweep is shown as 100.0 or 0.0.
    shown = 100 * share if share in (0, 1) else min(max(100 * share, 0.1), 99.9)
    if interval is None:
        return f"{shown:.1f}"
    low, high = math.floor(1000 * interval.low) / 10, math.ceil(1000 * interval.high) / 10
    return f"{shown:.1f} ({low:.1f}-{'100' if high == 100 else f'{high:.1f}'})"


def outcome(margin: int, unit: str | None) -> str:
    """Say win, draw or loss, with the margin if the game counts one."""
    result = "win" if margin > 0 else "loss" if margin < 0 else "draw"
    return f"{margin:+} ({result})" if unit else result


def skipped_notes(skipped: Iterable[str]) -> list[Block]:
    return [f"Skipped {what}." for what in skipped]


def _for_terminal(block: Block) -> RenderableType:
    match block:
        case Heading(text):
            return Text("\n" + printable(text), style="bold")
        case Board(text):
            return Text(_CONTROL_CHARACTERS.sub(lambda found: printable(found[0]), text))
        case Table():
            return _FittedTable(block)
    return Text(printable(block))


@dataclass
class _FittedTable:
    """A table too wide for the terminal is shown in parts, so that no number is ever broken."""

    table: Table

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        columns, rows, words = self.table.columns, self.table.rows, self.table.words
        widths = [
            2 + max(cell_len(row[number]) for row in [columns, *rows] if number < len(row))
            for number in range(len(columns))
        ]
        needs = [
            min(width, _FOLDED_WIDTH) if n in words else width for n, width in enumerate(widths)
        ]
        parts = [[0]]
        for number in range(1, len(columns)):
            width = sum(needs[n] for n in [*parts[-1], number]) - 2
            if len(parts[-1]) > 1 and width > options.max_width:
                parts.append([0])
            parts[-1].append(number)
        for part in parts:
            table = rich.table.Table(
                box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
            )
            for number in part:
                is_words = number in words
                table.add_column(
                    Text(printable(columns[number])),
                    justify="left" if is_words else "right",
                    overflow="fold",
                    no_wrap=not is_words,
                )
            for row in rows:
                cells = (Text(printable(row[number])) for number in part if number < len(row))
                table.add_row(*cells, style="bold" if len(row) == 1 else None)
            yield table


def _as_html(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h4>{html.escape(text)}</h4>"
        case Board(text):
            return f"<pre>{html.escape(text)}</pre>"
        case Table(columns, rows, words):
            head = _html_row(columns, "th", words)
            body = "".join(_html_row(row, "th" if len(row) == 1 else "td", words) for row in rows)
            return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f"<p>{html.escape(block)}</p>"


def _html_row(cells: Sequence[str], tag: str, words: Sequence[int]) -> str:
    row = ""
    for number, cell in enumerate(cells):
        side = "left" if number in words else "right"
        row += f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
    return f"<tr>{row}</tr>"
