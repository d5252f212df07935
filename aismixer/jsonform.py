"""Dataclasses as JSON and back, for what the control socket and the page carry."""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from aismixer.text import printable

T = TypeVar("T")
LONGEST_TEXT, LARGEST_NUMBER = 400, 1e12


def to_json(value: object) -> bytes:
    """Compact JSON, in which each dataclass is an object of its fields."""
    return json.dumps(value, separators=(",", ":"), default=vars).encode()


def from_json(kind: type[T], data: object) -> T:
    """The dataclass that parsed JSON stands for. Fields that it does not know are passed over.

    Raises TypeError or ValueError if the data has another shape.
    """
    return cast(T, _convert(kind, data, lambda _, value: value))


def from_untrusted_json(kind: type[T], data: object) -> T:
    """Like `from_json`, for data from another machine.

    Each plain value must have its declared type, and text is made short and printable.
    """
    return cast(T, _convert(kind, data, _checked))


def _convert(kind: Any, data: Any, plain: Callable[[Any, Any], Any]) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if data is None else _convert(arguments[0], data, plain)
    if origin is list:
        return [_convert(arguments[0], item, plain) for item in plain(list, data)]
    if origin is dict:
        items = plain(dict, data).items()
        return {plain(str, key): _convert(arguments[1], value, plain) for key, value in items}
    if isinstance(kind, type) and is_dataclass(kind):
        # A mixer that has not been restarted since an upgrade leaves out the newer fields.
        found = plain(dict, data)
        given = (field for field in fields(kind) if field.name in found)
        return kind(**{each.name: _convert(each.type, found[each.name], plain) for each in given})
    return kind(data) if isinstance(kind, type) and issubclass(kind, Enum) else plain(kind, data)


def _checked(kind: type, value: Any) -> Any:
    if kind is float and type(value) in (int, float) and abs(value) < LARGEST_NUMBER:
        return float(value)
    if type(value) is not kind or kind is float:
        raise TypeError(f"a {kind.__name__} was expected")
    return printable(value[:LONGEST_TEXT]) if isinstance(value, str) else value
