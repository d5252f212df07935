"""Forms as data: their fields, and how what is typed becomes a change to the config."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from aismixer.config.editing import Plain, Value, is_true

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
STORED = "(stored)"
"""What a form shows in place of a secret."""


@dataclass(frozen=True)
class Field:
    """One key of the config. A dot in `key` goes down into a section.

    A `secret` is kept in a file of its own, and `key` is the one that names that file. A `flag` and
    a `choice` are left out of the config while they have their `default`.
    """

    key: str
    label: str
    help: str = ""
    kind: Literal["text", "number", "list", "choice", "flag", "secret"] = "text"
    default: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    is_required: bool = False
    is_folded: bool = False
    """Whether it is among the further settings, which most people leave as they are."""
    when_empty: Value = None
    """What an emptied field writes, for a key that means something else when it is left out."""

    def shown(self, values: Mapping[str, Plain]) -> str | None:
        """What the form shows of the config. None if that is more than this field can hold."""
        value: Plain = dict(values)
        for part in self.key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        if value is None:
            return self.default
        if self.kind == "secret":
            return STORED
        if value == []:  # An empty field would say the opposite of `allow_from: []`.
            return None
        if isinstance(value, str):
            return str(is_true(value)).lower() if self.kind == "flag" else value
        is_list = self.kind == "list" and isinstance(value, list)
        return ", ".join(map(str, value)) if is_list else None

    def typed(self, form: Mapping[str, str]) -> str:
        if self.kind == "flag":
            return str(self.key in form).lower()
        text = form.get(self.key, "")
        return text if self.kind == "secret" else text.strip()

    def value_of(self, text: str) -> Value:
        if not text or (text == self.default and self.kind in ("flag", "choice")):
            return self.when_empty
        if self.kind == "flag":
            return text == "true"
        if self.kind == "list":
            return re.findall(r"[^\s,]+", text)
        return _as_number(text) if self.kind in ("number", "choice") else text


@dataclass(frozen=True)
class Form:
    """A form for one entry of the list `list_key`, or else for some of the top-level keys."""

    title: str
    about: str
    list_key: str | None
    fields: tuple[Field, ...]
    given: Mapping[str, Value] = field(default_factory=dict)
    """What a new entry starts with. Its fields show these, and the rest is not asked for."""


def nested(changes: Mapping[str, Value]) -> dict[str, Value]:
    """Turn keys with dots into sections."""
    tree: dict[str, Any] = {}
    for key, value in changes.items():
        *sections, last = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[last] = value
    return tree


def _as_number(text: str) -> Value:
    """Text that is no number stays as it is, and the config's own check then says so."""
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    decimal = text.replace(",", ".")
    if not re.fullmatch(r"-?[0-9]{1,9}\.[0-9]+", decimal):
        return text
    return decimal if "e" in repr(float(decimal)) else float(decimal)
