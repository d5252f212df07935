"""Turns a tree of nodes into dataclasses. Each key is a field, with a type and a default.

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
"""Marks a field that the program fills in, and that is not a key of the config."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """A mapping in the config. A subclass declares its keys as fields."""

    node: Node | None = field(default=None, compare=False, repr=False, metadata=DERIVED)

    @classmethod
    def read(cls, node: Node) -> Self:
        """Raises ConfigError with every fault in the section."""
        given, faults = node.entries(), Faults()
        keys = cls.keys()
        meant = cls._report_unknown(given, faults)
        found: dict[str, Any] = {}
        for key, (kind, default) in keys.items():
            child = given.get(key)
            if child is not None and child.value not in (None, ""):
                with faults.collecting():
                    found[key] = read_value(kind, child)
            elif child is not None and NoneType in get_args(kind):
                found[key] = None
            elif isinstance(default, Path):
                found[key] = node.folder / default
            elif default is MISSING and key not in meant:
                faults.add((child or node).place, f"{node.name} needs '{key}'; give it a value")
        faults.raise_any()
        section = cls.from_values(node, found)
        section.check(faults)
        faults.raise_any()
        return section

    @classmethod
    def keys(cls) -> Mapping[str, tuple[Any, Any]]:
        """Each key's type and default."""
        return {f.name: (f.type, f.default) for f in fields(cls) if f.metadata != DERIVED}

    @classmethod
    def from_values(cls, node: Node, found: dict[str, Any]) -> Self:
        """Make the section from the values of its keys."""
        return cls(node=node, **found)

    def check(self, faults: Faults) -> None:
        """Report combinations of keys that are wrong, although each key is valid by itself."""

    def gives(self, key: str) -> bool:
        """Whether the file has this key, even with no value."""
        return self.node is not None and key in self.node.entries()

    def place(self, key: str = "") -> Place:
        """Where this key is in the file, or else where the section is."""
        return self.node.entries().get(key, self.node).place if self.node else Place()

    @classmethod
    def _report_unknown(cls, given: Mapping[str, Node], faults: Faults) -> set[str]:
        """Add a fault for each unknown key, and return the keys that were probably meant.

        Those are then not reported as missing too, so that one typo makes only one fault.
        """
        keys, meant = cls.keys(), set()
        for key in [key for key in given if key not in keys]:
            fix = suggest(key, keys)
            meant |= {known for known in keys if f"'{known}'" in fix}
            if ":" in key:
                fix = "put a space after the colon"
            elif not fix.endswith("?"):
                fix = f"check its indentation, or {fix}"
            with faults.collecting():
                given[key].refuse(f"unknown key {quoted(key)}; {fix}")
        return meant


def read_value(kind: Any, node: Node) -> Any:
    """Read a node as the type that a field is annotated with."""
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
    """The one of `choices` that the node names, in upper or lower case."""
    typed = values.text(node)
    for word in choices:
        if word.lower() == typed.lower():
            return word
    node.refuse(f"{node.name} cannot be {quoted(typed)}; {suggest(typed, choices)}")


def _as_entry(item: Node) -> Node:
    """Rename a list's item, so that a fault says "this entry of routes" and not just "routes"."""
    is_section = isinstance(item.value, dict)
    return replace(item, name=f"this entry of {item.name}") if is_section else item


def _read_each(kind: Any, nodes: list[Node]) -> list[Any]:
    found, faults = [], Faults()
    for node in nodes:
        with faults.collecting():
            found.append(read_value(kind, node))
    faults.raise_any()
    return found
