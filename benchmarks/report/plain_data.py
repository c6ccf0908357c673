"""Converting results to JSON's plain data and back, and to flat rows, by their annotations.

JSON has no NaN and no infinity. NaN is written as null, and infinity as the string "Infinity".
"""

import dataclasses
import functools
import math
import typing
from collections.abc import Callable
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.games.arrays import Floats

_NOT_FINITE = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}

_type_hints = functools.cache(lambda it: typing.get_type_hints(it, localns={it.__name__: it}))

Row = dict[str, Any]
Complete = Callable[[Any, dict[str, Any]], dict[str, Any]]
"""A function that takes a class and its stored fields, and adds the missing ones if it can."""


def field_types(kind: Any) -> dict[str, Any]:
    hints = _type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def required_fields(kind: Any) -> list[str]:
    fields, missing = dataclasses.fields(kind), dataclasses.MISSING
    return [f.name for f in fields if f.default is missing and f.default_factory is missing]


def alternatives(hint: Any) -> list[Any]:
    """The types that an annotation allows, other than None."""
    is_union = get_origin(hint) in (typing.Union, UnionType)
    return [each for each in get_args(hint) if each is not NoneType] if is_union else [hint]


def to_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, dict):
        return {str(key): to_plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(to_plain, value))
    if dataclasses.is_dataclass(value):
        kind = {"kind": type(value).__name__} if hasattr(value, "to_dict") else {}
        return kind | {f.name: to_plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return value


def from_plain(hint: Any, data: Any, complete: Complete, where: str = "") -> Any:
    """Convert `data` to the type `hint`. `where` is its path in the document, for messages."""

    def part(hint: Any, key: Any) -> Any:
        place = f"{where}[{key}]" if isinstance(key, int) else f"{where}.{key}".lstrip(".")
        return from_plain(hint, data[key], complete, place)

    if hint is Any or (data is None and NoneType in get_args(hint)):
        return data
    hint, *others = alternatives(hint)
    hint = next((each for each in others if isinstance(data, get_origin(each) or each)), hint)
    origin, inner = get_origin(hint), get_args(hint)
    if dataclasses.is_dataclass(hint) and isinstance(data, dict):
        # Other keys are passed over: a later version may have added them.
        fields = {name: part(it, name) for name, it in field_types(hint).items() if name in data}
        return _build(hint, fields, complete, where)
    if origin is dict and isinstance(data, dict):
        return {_key(inner[0], key, where): part(inner[1], key) for key in data}
    if hint is Interval:
        return Interval(*from_plain(tuple[float, float], data, complete, where))
    if hint == Floats:
        array = np.array(from_plain(list[float], data, complete, where))
        array.flags.writeable = False
        return array
    if origin in (tuple, list) and isinstance(data, list):
        hints = inner[:1] * len(data) if origin is list or inner[-1] is ... else inner
        if len(hints) == len(data):
            return origin(part(each, number) for number, each in enumerate(hints))
        raise SparringError(f"{where} should have {len(hints)} entries, not {len(data):,}")
    if type(data) is hint or (origin is Literal and data in inner):
        return data
    if hint is float and isinstance(data, str | None) and data in _NOT_FINITE:
        return _NOT_FINITE[data]
    if {hint, type(data)} == {int, float} and data % 1 == 0:  # Other programs write 1.0 as 1.
        return hint(data)
    wanted = " or ".join(map(repr, inner)) if origin is Literal else _TYPE_NAMES.get(hint)
    wanted = wanted or ("a list" if origin in (tuple, list) else "an object")
    raise SparringError(f"{where} should be {wanted}, not {brief(data)}")


def _build(kind: Any, fields: dict[str, Any], complete: Complete, where: str) -> Any:
    fields = complete(kind, fields)
    if missing := [name for name in required_fields(kind) if name not in fields]:
        raise SparringError(f"{where or 'it'} lacks {', '.join(missing)}")
    made = kind(**fields)
    return dataclasses.replace(made, **made._reloaded()) if hasattr(made, "_reloaded") else made


def _key(hint: Any, key: str, where: str) -> Any:
    try:
        return hint(key)
    except ValueError:
        raise SparringError(f"{where} should have numbers as keys, not {brief(key)}") from None


def as_row(record: Any) -> Row:
    """Flatten a dataclass's fields, except those that are tables or long runs of numbers."""
    return _fields_as_columns(type(record), record)


def listed_tables(result: Any) -> dict[str, list[Row]]:
    """Make a table for each field that is a tuple of dataclasses."""
    return {
        name: list(map(as_row, getattr(result, name)))
        for name, hint in field_types(type(result)).items()
        if get_origin(hint) is tuple and is_dataclass(get_args(hint)[0])
    }


def _fields_as_columns(kind: Any, record: Any) -> Row:
    """Flatten a record, or None. The class's `_PAIR_COLUMNS` name the halves of pairs."""
    row, pair = Row(), getattr(kind, "_PAIR_COLUMNS", ("{}_0", "{}_1"))
    for name, hint in field_types(kind).items():
        hint, value = alternatives(hint)[0], getattr(record, name, None)
        # An optional part, such as a language model's counts, gets no columns when it is absent.
        if not (is_dataclass(hint) and value is None and hasattr(kind, name)):
            row |= _columns(name, hint, value, pair)
    return row


def _columns(name: str, hint: Any, value: Any, pair: tuple[str, str]) -> Row:
    """Flatten one field. A value of None keeps its columns, so that a table's rows are alike."""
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
