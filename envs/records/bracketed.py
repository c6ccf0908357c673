"""The syntax that SGF and GGF share: games in `(;` and `)`, made of properties such as `B[f5]`."""

import functools
import re
from collections.abc import Callable

from sparring.core.validation import brief
from sparring.envs.records import reply_notes
from sparring.envs.records.record import Draft
from sparring.envs.records.source import Entries, refusal

OPENING = re.compile(r"^[ \t\d]*+\(\s*+;(?=[\s;(]{0,99}+[A-Za-z]++\s*+\[)", re.MULTILINE)
# It never runs on into the next game. The first branch is only for speed.
VALUE = r"\[(?:[^\]\\(]*+\]|(?:[^\]\\(]++|\\(?s:.)?|\((?!;GM\[|;FF\[))*+\]?)"
_TOKEN = re.compile(
    rf"(?P<run>(?:[A-Za-z]++\s*+(?:{VALUE}\s*+)++[\s;]*+)++)|(?P<opens>\(\s*+;)"
    rf"|(?P<closes>\))(?:\s*+{reply_notes.NOTE.pattern})?|\w++|[^\s;]",
    re.DOTALL,
)
_STRAY_MOVE = re.compile(r"\b[BW]\[\w\w|(?:[a-h][1-8]){3}", re.IGNORECASE)
_CUT_SHORT = "it has no ) at its end, and may be cut short"


def read(text: str, draft_of: Callable[[str, str | None], Draft], *, is_flat: bool) -> Entries:
    """`draft_of` gets the properties of a game's main line, and any replies that follow the game.

    The main line takes the first of each set of variations, and so ends at the first `)`.
    """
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
                draft = functools.partial(draft_of, "".join(runs), token[4])
                yield None, refusal(fault) if fault else draft
        elif not token["run"]:
            fault = fault or f"cannot read {brief(text[token.start() : token.end() + 20])}"
        elif is_main:
            runs.append(token[0])
    if depth:
        yield None, refusal(_CUT_SHORT)
