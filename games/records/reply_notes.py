"""A language model's replies in a saved game: a comment that holds them as JSON, on one line."""

import dataclasses
import json
import re
import typing

from sparring.core.errors import PositionError
from sparring.games.records.record import Replies, Reply, Verdict

NOTE = re.compile(r'[#%][^\S\n]*+replies[^\S\n]*+(\[\{"ply"[^\n]*+)')
"""A player's name cannot match it, since every format escapes a quote or a bracket in one."""

_TYPES = {field.name: type(field.default) for field in dataclasses.fields(Reply)}
_OPTIONAL = dict.fromkeys(("prompt", "reasoning", "refusal"), "")  # Written only if not empty.
_NOT_ASCII = re.compile("[^ -~]")


def write(mark: str, replies: Replies) -> str:
    """Write the replies as a comment that begins with `mark`."""

    def escaped(found: re.Match[str]) -> str:
        return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1]

    listed = [
        {name: value for name, value in vars(each).items() if value or name not in _OPTIONAL}
        for each in replies
    ]
    written = json.dumps(listed, ensure_ascii=False)
    return f"{mark} replies {_NOT_ASCII.sub(escaped, written)}"


def read(written: str | None) -> Replies:
    """Read the JSON that `NOTE` captured. None gives no replies."""
    if not written:
        return ()
    try:
        # Unknown keys are ignored, so that fields can be added to `Reply`.
        listed = [
            {name: (_OPTIONAL | each)[name] for name in _TYPES} for each in json.loads(written)
        ]
        if all(map(_is_sound, listed)):
            return tuple(Reply(**each) for each in listed)
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise PositionError("its comment of replies is damaged or cut short: mend it, or delete it")


def _is_sound(fields: dict[str, object]) -> bool:
    is_typed = all(type(fields[name]) is kind for name, kind in _TYPES.items())
    return is_typed and fields["verdict"] in typing.get_args(Verdict)
