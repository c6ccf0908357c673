r"""Names with options, as in `search:depth=4`, and hiding the secrets among those options.

A value runs to the next comma, so it may hold colons, spaces and backslashes. In quotes it may hold
commas too, and stays text: `model=llama3:8b,path=C:\runs\a.pt,prompt="a,b"`. Nothing is escaped.
"""

import glob
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from sparring.core.errors import SparringError
from sparring.core.validation import brief, one_of

_OPTIONS_BEGIN = re.compile(r":(?=\s*[\w.-]+\s*=)")
_OPTION = re.compile(
    r"""\s*([\w.-]+)\s*=\s*+(?:(["'])(.*?)\2\s*(?=,\s*[\w.-]+\s*=|$)|([^,]*))(,|$)""", re.DOTALL
)
_NUMBER_LIKE_NAME = re.compile(r"0\d+|[+-]?(nan|inf|infinity)|\d+(_\d+)+", re.IGNORECASE)
_REST_OF_A_PATH = re.compile(r"[^/\\]*[/\\]|[^/\\]*?\.[a-zA-Z]\w*(?=:|$)")
_WORDS = {"true": True, "false": False, "none": None}


_HIDDEN = "[hidden]"
_NAME = r"(?:key|token|secret|passw(?:or)?d|pwd|passphrase|auth|authorization|credentials?)"
_VALUE = r"""(?!\[hidden])("[^"]*"|'[^']*'|{})"""
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<=\s)--?[\w-]*{_NAME}[ =]+{_VALUE.format('[^ ]+')}",  # In a command line.
        rf"(?<=[?&])\w*{_NAME}=(?!\[hidden])([^&,\s\"']+)",  # In a URL's query.
        rf"(?<=[:,])\s*[\w.-]*{_NAME}\s*=\s*+{_VALUE.format('[^,]+')}",  # As an option.
        r"(?<=://)([^/@\s,]+)(?=@)",  # A URL's user and password.
        r"(?<![\w/.-])((?:sk-[\w-]{20,}|hf_[a-z0-9]{20,}))",  # OpenAI's or Hugging Face's form.
    )
]
_SHORTEST_SECRET = 4  # A shorter secret could be part of any word.


def split(text: str, literal: bool = False) -> tuple[str, dict[str, Any]]:
    """A name, and its options. Options contain `=`, so `file.py:function` is all name.

    With `literal`, what would lose its spelling as a number stays text: `007`, `2026_01`, `nan`.
    """
    text, options = text.strip(), dict[str, Any]()
    begins = (colon.end() for colon in _OPTIONS_BEGIN.finditer(text))
    if (first := next((at for at in begins if not _is_in_a_path(text, at)), None)) is None:
        return text, options
    at, more = first, ","
    while more:
        if not (found := _OPTION.match(text, at)) or found[1] in options:
            raise SparringError(
                f"cannot read {brief(text[at:])} in {brief(text)}: give each option once, as "
                "name=value, with commas between options, + within a list, and quotes round a "
                "value that holds a comma"
            )
        key, quote, quoted, bare, more = found.groups()
        options[key], at = quoted if quote else _value(bare.strip(), literal), found.end()
    return text[: first - 1].strip(), options


def _is_in_a_path(text: str, at: int) -> bool:
    """A folder or a file may be named like options, as `runs/ppo:lr=3/model.zip` is."""
    rest = _REST_OF_A_PATH.match(text, at)
    if not rest or "\0" in text:
        return False
    pattern = glob.escape(os.path.expanduser(text[: rest.end()])).replace("[*]", "*")  # noqa: PTH111
    return bool(glob.glob(pattern))  # noqa: PTH207


def _value(written: str, literal: bool) -> Any:
    if literal and _NUMBER_LIKE_NAME.fullmatch(written):
        return written
    values = tuple(map(_number, re.split(r"(?<![eE])\+", written)))
    is_list = len(values) > 1 and not any(isinstance(each, str) for each in values)
    return values if is_list else _WORDS.get(written.lower(), _number(written))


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


def without_secrets(text: str, source: str = "") -> str:
    """Hide keys and passwords, since agents' names are printed, saved and shared.

    A secret that is found in `source` is hidden too, wherever the text repeats it.
    """
    for pattern in _SECRETS:
        for secret in (found.strip("\"' ") for found in pattern.findall(source)):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, _HIDDEN)
        text = pattern.sub(lambda found: found[0].removesuffix(found[1]) + _HIDDEN, text)
    return text
