"""Dataclasses as JSON and back, for what the control socket and the page carry."""

import json
from dataclasses import fields, is_dataclass
from enum import Enum
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

T = TypeVar("T")


def to_json(value: object) -> bytes:
    """Compact JSON, in which each dataclass is an object of its fields."""
    return json.dumps(value, separators=(",", ":"), default=vars).encode()


def from_json(kind: type[T], data: object) -> T:
    """The dataclass that parsed JSON stands for. Fields that it does not know are passed over.

    Raises TypeError or ValueError if the data has another shape.
    """
    return cast(T, _convert(kind, data))


def _convert(kind: Any, data: Any) -> Any:
    if get_origin(kind) is UnionType:
        return None if data is None else _convert(get_args(kind)[0], data)
    if get_origin(kind) is list:
        return [_convert(get_args(kind)[0], item) for item in data]
    if isinstance(kind, type) and is_dataclass(kind):
        # A mixer that has not been restarted since an upgrade leaves out the newer fields.
        given = (field for field in fields(kind) if field.name in data)
        return kind(**{field.name: _convert(field.type, data[field.name]) for field in given})
    return kind(data) if isinstance(kind, type) and issubclass(kind, Enum) else data
