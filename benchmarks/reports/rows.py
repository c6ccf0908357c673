"""Results as rows of flat columns, for data frames. The columns follow the fields' annotations."""

import math
from dataclasses import is_dataclass
from typing import Any, get_args, get_origin

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports.plain_data import alternatives, field_types
from sparring.envs.arrays import Floats

Row = dict[str, Any]


def as_row(record: Any) -> Row:
    """A dataclass's fields, without those that are tables themselves or long runs of numbers."""
    return _fields_as_columns(type(record), record)


def listed_tables(result: Any) -> dict[str, list[Row]]:
    """A table for each field that is a tuple of dataclasses."""
    return {
        name: list(map(as_row, getattr(result, name)))
        for name, hint in field_types(type(result)).items()
        if get_origin(hint) is tuple and is_dataclass(get_args(hint)[0])
    }


def _fields_as_columns(kind: Any, record: Any) -> Row:
    """A class's `_PAIR_COLUMNS` say what the two halves of its pairs are called."""
    row, pair = Row(), getattr(kind, "_PAIR_COLUMNS", ("{}_0", "{}_1"))
    for name, hint in field_types(kind).items():
        hint, value = alternatives(hint)[0], getattr(record, name, None)
        # A part that is None by default, as a language model's counts are, is too rare for blanks.
        if not (is_dataclass(hint) and value is None and hasattr(kind, name)):
            row |= _columns(name, hint, value, pair)
    return row


def _columns(name: str, hint: Any, value: Any, pair: tuple[str, str]) -> Row:
    """A part that is None keeps its columns, so that all the rows of a table have the same."""
    origin, inner = get_origin(hint), get_args(hint)
    if is_dataclass(hint):
        return {f"{name}_{key}": cell for key, cell in _fields_as_columns(hint, value).items()}
    if hint is Interval:
        stem, (low, high) = name.removesuffix("interval"), value or (math.nan, math.nan)
        return {f"{stem}low": low, f"{stem}high": high}
    parts: list[tuple[str, Any, Any]] = []
    if origin is tuple and len(inner) == 2 and inner[1] is not ...:
        parts += zip([each.format(name) for each in pair], inner, value or [None] * 2, strict=True)
    elif origin is dict and inner[0] is str and (inner[1] is Any or is_dataclass(inner[1])):
        parts += [(f"{name}_{key}", inner[1], each) for key, each in (value or {}).items()]
    elif value is None and hint in (int, float):
        return {name: math.nan}
    elif isinstance(value, tuple | list) and (hint in (str, Any) or inner[0] is str):
        return {name: ", ".join(map(str, value))}
    elif origin not in (tuple, list, dict) or hint == tuple[str, ...]:
        return {name: value} if hint != Floats and not isinstance(value, dict) else {}
    return {key: cell for part in parts for key, cell in _columns(*part, pair).items()}
