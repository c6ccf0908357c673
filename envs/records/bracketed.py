"""The syntax that SGF and GGF share: games in `(;` and `)`, made of properties such as `B[f5]`."""

import functools
import re
from collections.abc import Callable
from typing import TypeAlias

from sparring.core.validation import brief
from sparring.envs import text_lines
from sparring.envs.notation import Notation
from sparring.envs.records import reply_notes
from sparring.envs.records.record import Draft
from sparring.envs.records.source import Entries, refusal

Properties: TypeAlias = list[tuple[str, str]]
"""Each value of a game's main line, after its property's name if it is that property's first."""

OPENING = re.compile(r"^[ \t\d]*+\(\s*+;(?=[\s;(]{0,99}+[A-Za-z]++\s*+\[)", re.MULTILINE)
VALUE = r"\[(?:[^\]\\(]++|\\(?s:.)?|\((?!;GM\[|;FF\[))*+\]?"  # It never runs on into the next game.
_TOKEN = re.compile(
    rf"(?P<run>(?:[A-Za-z]++\s*+(?:{VALUE}\s*+)++[\s;]*+)++)|(?P<opens>\(\s*+;)"
    rf"|(?P<closes>\))(?:\s*+{reply_notes.NOTE.pattern})?|\w++|[^\s;]",
    re.DOTALL,
)
_PROPERTY = re.compile(r"([A-Za-z]*+)\s*+\[((?:[^\]\\]++|\\.)*+)\]", re.DOTALL)
_STRAY_MOVE = re.compile(r"\b[BW]\[\w\w|(?:[a-h][1-8]){3}", re.IGNORECASE)
_CUT_SHORT = "it has no ) at its end, and may be cut short"


def read(text: str, draft_of: Callable[[Properties], Draft], *, is_flat: bool) -> Entries:
    """The main line takes the first of each set of variations, and so ends at the first `)`."""
    runs, fault, depth, is_main = list[str](), "", 0, False
    for token in _TOKEN.finditer(text):
        if token["opens"]:
            if depth and (is_flat or text.startswith(("GM[", "FF["), token.end())):
                yield None, refusal(_CUT_SHORT)
                depth = 0
            if not depth:
                runs, fault, is_main = [], "", True
            depth += 1
        elif not depth:
            if not fault and _STRAY_MOVE.search(token[0]):
                yield None, refusal(fault := "there are moves with no (; before them")
        elif token["closes"]:
            depth, is_main = depth - 1, False
            if not depth:
                draft = functools.partial(_draft, draft_of, "".join(runs), token[4])
                yield None, refusal(fault) if fault else draft
        elif not token["run"]:
            fault = fault or f"cannot read {brief(text[token.start() : token.end() + 20])}"
        elif is_main:
            runs.append(token[0])
    if depth:
        yield None, refusal(_CUT_SHORT)


def _draft(draft_of: Callable[[Properties], Draft], body: str, replies: str | None) -> Draft:
    draft = draft_of(_PROPERTY.findall(body))
    return draft._replace(replies=reply_notes.read(replies)) if replies else draft


def actions(notation: Notation, turns: Properties, start: str | None) -> list[int]:
    """From pairs of B or W and a move."""
    sides, first = "".join([side for side, _ in turns]).upper(), "BW"[str(start).endswith("O")]
    return notation.read_actions(text_lines.with_passes([m for _, m in turns], sides, first))
