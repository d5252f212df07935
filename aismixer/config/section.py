"""Turns a tree into dataclasses. A key is declared once, as a field with a type and a default.

An empty value is None where the type allows that, and otherwise the default. That is how a section
whose entries are all commented out reads as one that is not there.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.faults import Faults, Place, quoted, suggest

DERIVED = {"derived": True}
"""Metadata of a field that is worked out, and is no key."""


@dataclass(frozen=True, kw_only=True)
class Section:
    node: Node | None = field(default=None, compare=False, repr=False, metadata=DERIVED)

    @classmethod
    def read(cls, node: Node) -> Self:
        given, faults = node.entries(), Faults()
        keys = cls.keys()
        meant = cls._report_unknown(given, faults)
        found: dict[str, Any] = {}
        for key, (kind, default) in keys.items():
            child = given.get(key)
            if child is not None and child.value not in (None, ""):
                with faults.gathering():
                    found[key] = read_value(kind, child)
            elif child is not None and NoneType in get_args(kind):
                found[key] = None
            elif isinstance(default, Path):
                found[key] = node.folder / default
            elif default is MISSING and key not in meant:
                faults.add((child or node).place, f"{node.name} needs '{key}'; give it a value")
        faults.raise_any()
        section = cls(node=node, **found)
        section.check(faults)
        faults.raise_any()
        return section

    @classmethod
    def keys(cls) -> Mapping[str, tuple[Any, Any]]:
        """Each key's type and default."""
        return {f.name: (f.type, f.default) for f in fields(cls) if f.metadata != DERIVED}

    def check(self, faults: Faults) -> None:
        """Report what is wrong between keys that are each right."""

    def gives(self, key: str) -> bool:
        return self.node is not None and key in self.node.entries()

    def place(self, key: str = "") -> Place:
        return self.node.entries().get(key, self.node).place if self.node else Place()

    @classmethod
    def _report_unknown(cls, given: Mapping[str, Node], faults: Faults) -> set[str]:
        """Gives the keys that were probably meant, so that one slip makes one fault."""
        keys, meant = cls.keys(), set()
        for key in [key for key in given if key not in keys]:
            mend = suggest(key, keys)
            meant |= {known for known in keys if f"'{known}'" in mend}
            if ":" in key:
                mend = "put a space after the colon"
            elif not mend.endswith("?"):
                mend = f"check its indentation, or {mend}"
            with faults.gathering():
                given[key].refuse(f"unknown key {quoted(key)}; {mend}")
        return meant


def read_value(kind: Any, node: Node) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return arguments[1](node)
    if origin in (Union, UnionType):
        return read_value(arguments[0], node)
    if origin is Literal:
        return choice(node, arguments)
    if origin is tuple:
        return tuple(_read_each(arguments[0], [_as_entry(item) for item in node.items()]))
    if origin is Mapping:
        entries = node.entries()
        return dict(zip(entries, _read_each(arguments[1], list(entries.values())), strict=True))
    if kind is Node:
        return node
    plain: dict[type, Callable[[Node], object]] = {
        bool: values.boolean,
        str: values.text,
        Path: values.path,
    }
    return plain[kind](node) if kind in plain else kind.read(node)


def choice(node: Node, choices: tuple[str, ...]) -> str:
    typed = values.text(node)
    for word in choices:
        if word.lower() == typed.lower():
            return word
    node.refuse(f"{node.name} cannot be {quoted(typed)}; {suggest(typed, choices)}")


def _as_entry(item: Node) -> Node:
    """So that a fault reads "this entry of routes needs", and not "routes needs" alone."""
    is_section = isinstance(item.value, dict)
    return replace(item, name=f"this entry of {item.name}") if is_section else item


def _read_each(kind: Any, nodes: list[Node]) -> list[Any]:
    found, faults = [], Faults()
    for node in nodes:
        with faults.gathering():
            found.append(read_value(kind, node))
    faults.raise_any()
    return found
