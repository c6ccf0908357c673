"""Names with options, as in `search:depth=4` and `race-to-21:goal=30,moves=1+2+3`."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from sparring.core.errors import SparringError
from sparring.core.validation import brief, one_of

# A folder's name may look like options, so only those of a file or a function may hold a path.
_OF_A_NAME = re.compile(r"(.*):([^:/\\]*=[^:/\\]*)", re.DOTALL)
_OF_A_FILE = re.compile(r"(.+?(?:\.(?i:npz|zip|onnx|pt2)|:[^\W\d][\w.]*)):(\s*\w+\s*=.*)")
_WORDS = {"true": True, "false": False, "none": None}


def split(text: str, literal: bool = False) -> tuple[str, dict[str, Any]]:
    """A name, and its options. Options contain `=`, so `file.py:function` is all name.

    With `literal`, what would lose its spelling as a number stays text: `007`, `2026_01`, `nan`.
    """
    text = text.strip()
    found = _OF_A_FILE.fullmatch(text) or _OF_A_NAME.fullmatch(text)
    if not found:
        return text, {}
    name, written = found.groups()
    options: dict[str, Any] = {}
    for option in written.split(","):
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals or key in options:
            raise SparringError(
                f"cannot read {brief(option)} in {brief(text)}: give each option once, "
                "as name=value, with commas between options and + within a list"
            )
        values = tuple(map(_number, re.split(r"(?<![eE])\+", value)))
        is_list = len(values) > 1 and not any(isinstance(each, str) for each in values)
        options[key] = values if is_list else _WORDS.get(value.lower(), _number(value))
        if literal and re.fullmatch(
            r"0\d+|[+-]?(nan|inf|infinity)|\d+(_\d+)+", value, re.IGNORECASE
        ):
            options[key] = value
    return name.strip(), options


def join(name: str, options: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """The inverse of `split`. Options are sorted, and those at their defaults left out."""
    written = {key: _written(options[key]) for key in sorted(options)}
    changed = [
        f"{k}={v}" for k, v in written.items() if k not in defaults or v != _written(defaults[k])
    ]
    return f"{name}:{','.join(changed)}" if changed else name


def check(name: str, options: Mapping[str, Any], known: Collection[str]) -> None:
    for option in options:
        if not known:
            raise SparringError(f"{name} takes no options, but was given {brief(option)}")
        one_of(f"option of {name},", option, known)


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _written(value: object) -> str:
    return "+".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
