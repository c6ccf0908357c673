"""Tables for papers and spreadsheets. Every cell is escaped, so that it shows literally."""

import re
from collections.abc import Callable

from sparring.benchmarks.report.display import Table, printable

_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$@]|:(?=//|\w+:)|(?<=www)\.")  # Links and emoji too.
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[*"},  # A rule or a \\ would swallow them.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


def spreadsheet_text(name: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" + name if name.lstrip().startswith(_FORMULA_STARTS) else name


def as_markdown(table: Table) -> str:
    head, *rows = _aligned(table, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    rule = [
        ":".ljust(len(cell), "-") if number in table.words else ":".rjust(len(cell), "-")
        for number, cell in enumerate(head)
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (head, rule, *rows))


def as_latex(table: Table) -> str:
    head, *rows = (" & ".join(cells) + r" \\" for cells in _aligned(table, _latex_text))
    sides = "".join("l" if number in table.words else "r" for number in range(len(table.columns)))
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _latex_text(text: str) -> str:
    text = text.translate(str.maketrans(_LATEX))
    text = re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)  # A minus sign is longer than a hyphen.
    return re.sub(r"([-'])(?=\1)", r"\1{}", text)  # Two would join into a dash or a quote.


def _aligned(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    """Escape the headings and the rows, and pad them so that the source's columns line up."""
    rows = [[escape(printable(cell)) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [
            cell.ljust(widths[number]) if number in table.words else cell.rjust(widths[number])
            for number, cell in enumerate(row)
        ]
        for row in rows
    ]
