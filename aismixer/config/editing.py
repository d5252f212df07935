"""Changes one value or one list entry in the text of a config, and leaves all the rest as it is.

People edit the same file by hand, so only the characters that must change are replaced. ruamel.yaml
formats each new value. Every edit is read back, and is refused unless it means exactly what was
asked for and has every comment that was there before.
"""

import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from itertools import count
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from aismixer.config.document import MAX_NODES
from aismixer.config.yaml_text import YamlText, as_block_entry

Value = str | int | float | bool | Sequence["Value"] | Mapping[str, "Value"] | None
"""In a change, None removes its key, and a mapping changes only the keys that it names."""
Plain = str | list["Plain"] | dict[str, "Plain"] | None
"""A value as the config's reader sees it: all text, until a key gives it a type."""

_WIDEST_ON_ONE_LINE = 96
_NEEDS_NO_QUOTES = re.compile(r"[\w./][\w./+=-]*")
"""Any other text is quoted, as ruamel.yaml would leave bare some that PyYAML refuses, like ::1."""
_UNREADABLE = (yaml.YAMLError, RecursionError, ValueError, OverflowError)
_Path = tuple[str | int, ...]
"""The keys and indexes that lead from the top of the file to a value."""


class CannotEdit(Exception):
    """The text is not valid YAML, or is laid out in a way that cannot be edited safely."""

    def __init__(self) -> None:
        super().__init__(
            "the config is laid out in a way that cannot be edited safely; edit its text"
        )


class ConfigText:
    """The immutable text of a config. Each edit returns a new one, or raises CannotEdit."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._yaml = YamlText(text)
            plain = _plain(self._yaml.root, budget=[MAX_NODES]) or {}
        except _UNREADABLE:
            raise CannotEdit from None
        if not isinstance(plain, dict):
            raise CannotEdit
        self.values: dict[str, Plain] = plain

    def entries(self, key: str) -> list[dict[str, Plain]]:
        """The entries of a top-level list, such as `forwarders`."""
        return [entry if isinstance(entry, dict) else {} for entry in self._items(key)]

    def unused_id(self, key: str, wanted: str) -> str:
        """Return `wanted`, with a number after it if an entry of this list has that id already."""
        taken = [entry.get("id") for entry in self.entries(key)]
        ids = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
        return next(each for each in ids if each not in taken)

    def with_value(self, key: str, value: Value) -> "ConfigText":
        """Return the config with a top-level key set, changed or removed."""
        wanted = _changed(self.values, {key: value})
        return self._checked(lambda: _with_changes(self.text, (), {key: value}), wanted)

    def with_new_entry(self, key: str, entry: Mapping[str, Value]) -> "ConfigText":
        """Append an entry to a top-level list, which is created if it is missing."""
        entries = [*self._items(key), as_plain(entry)]
        return self._checked(
            lambda: _with_new_entry(self.text, key, entry), {**self.values, key: entries}
        )

    def with_entry_changed(
        self, key: str, index: int, changes: Mapping[str, Value]
    ) -> "ConfigText":
        entries, entry = self._items(key), self._entry(key, index)
        entries[index] = _changed(entry, changes)
        return self._checked(
            lambda: _with_changes(self.text, (key, index), changes), {**self.values, key: entries}
        )

    def without_entry(self, key: str, index: int) -> "ConfigText":
        self._entry(key, index)
        entries, node = self._items(key), _node_at(self._yaml, (key,))
        del entries[index]
        wanted = {**self.values, key: entries if entries or node.flow_style else None}
        return self._checked(lambda: self._yaml.without_item(node, index), wanted)

    def _items(self, key: str) -> list[Plain]:
        found = self.values.get(key) or []
        if not isinstance(found, list):
            raise CannotEdit
        return list(found)

    def _entry(self, key: str, index: int) -> dict[str, Plain]:
        entries = self._items(key)
        entry = entries[index] if 0 <= index < len(entries) else None
        if not isinstance(entry, dict):
            raise CannotEdit
        return entry

    def _checked(self, edit: Callable[[], str], wanted: Mapping[str, Plain]) -> "ConfigText":
        try:
            edited = ConfigText(edit())
        except _UNREADABLE:
            raise CannotEdit from None
        old, new = (Counter(each._yaml.comments().values()) for each in (self, edited))
        if edited.values != wanted or old != new:
            raise CannotEdit
        return edited


def _plain(node: yaml.Node | None, budget: list[int]) -> Plain:
    """Convert a node to plain values. `budget` holds the number of nodes that may still be read.

    The budget is needed because aliases can make a small text stand for a huge value.
    """
    budget[0] -= 1
    if budget[0] < 0:
        raise CannotEdit
    if isinstance(node, yaml.MappingNode):
        return {str(name.value): _plain(value, budget) for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, budget) for item in node.value]
    return None if node is None or node.tag.endswith(":null") else str(node.value)


def _changed(before: Mapping[str, Plain], changes: Mapping[str, Value]) -> dict[str, Plain]:
    after = deepcopy(dict(before))
    for key, value in changes.items():
        old = after.get(key)
        if value is None:
            after.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(old, dict):
            after[key] = _changed(old, value)
        else:
            after[key] = as_plain(value)
    return after


def as_plain(value: Value) -> Plain:
    if isinstance(value, Mapping):
        return _changed({}, value)
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [as_plain(item) for item in value]
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def is_true(value: Plain) -> bool:
    return str(value).lower() in ("true", "yes", "on")


def _pair(mapping: Any, key: str | int) -> tuple[yaml.Node, Any] | None:
    """Return the key node and the value node of `key`. If it is given twice, the last counts."""
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), None)


def _node_at(document: YamlText, path: _Path) -> Any:
    node: Any = document.root
    for step in path:
        if isinstance(step, int):
            node = node.value[step]
        elif pair := _pair(node, step):
            node = pair[1]
        else:
            raise CannotEdit
    return node


def _with_changes(text: str, path: _Path, changes: Mapping[str, Value]) -> str:
    """Keys are removed last, so that a mapping is not left empty on the way."""
    for key in sorted(changes, key=lambda key: changes[key] is None):
        text = _with_change(YamlText(text), path, key, changes[key])
    return text


def _with_change(document: YamlText, path: _Path, key: str, value: Value) -> str:
    mapping = _node_at(document, path)
    pair = _pair(mapping, key)
    if pair is None:
        return document.text if value is None else _with_new_key(document, mapping, key, value)
    if value is None:
        if path and len(mapping.value) == 1 and not mapping.flow_style:
            return document.emptied(mapping)
        return document.without_item(mapping, mapping.value.index(pair))
    if isinstance(value, Mapping) and isinstance(pair[1], yaml.MappingNode):
        return _with_changes(document.text, (*path, key), value)
    if _plain(pair[1], budget=[MAX_NODES]) == as_plain(value):
        return document.text
    return document.with_value(*pair, _to_yaml(value))


def _with_new_key(document: YamlText, mapping: Any, key: str, value: Value) -> str:
    item = f"{_to_yaml(key)}: {_to_yaml(value)}"
    if mapping is not document.root or (isinstance(mapping, yaml.MappingNode) and mapping.value):
        return document.with_item(mapping, item)
    if mapping is not None:  # The whole config is `{}`, which must make way for the key.
        document = YamlText(document.replaced(mapping.start_mark.index, mapping.end_mark.index, ""))
    if not document.text.strip():
        document = YamlText("")
    return document.with_lines(len(document.text), item, 0)


def _with_new_entry(text: str, key: str, entry: Mapping[str, Value]) -> str:
    document = YamlText(text)
    if _pair(document.root, key) is None:
        document = YamlText(_with_change(document, (), key, []))
    root = _node_at(document, ())
    name, entries = next(pair for pair in reversed(root.value) if pair[0].value == key)
    if isinstance(entries, yaml.SequenceNode) and entries.value:
        return document.with_item(
            entries, _to_yaml(entry) if entries.flow_style else _entry_to_yaml(entry)
        )
    if root.flow_style:
        return document.with_value(name, entries, _to_yaml([entry]))
    document = YamlText(document.with_value(name, entries, ""))
    name = next(each for each, _ in reversed(_node_at(document, ()).value) if each.value == key)
    item = as_block_entry(_entry_to_yaml(entry))
    return document.with_lines(name.start_mark.index, item, name.start_mark.column + 2)


def _entry_to_yaml(entry: Mapping[str, Value]) -> str:
    """An entry is written on one line if it fits, as the packaged config's are."""
    if len(one_line := _to_yaml(entry)) <= _WIDEST_ON_ONE_LINE:
        return one_line
    return "\n".join(f"{_to_yaml(k)}: {_to_yaml(v)}" for k, v in entry.items() if v is not None)


def _to_yaml(value: Value) -> str:
    """Format a value as one line of YAML that is valid in both flow and block style."""
    if isinstance(value, Mapping):
        pairs = (f"{_to_yaml(k)}: {_to_yaml(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, Sequence) and not isinstance(value, str):
        return f"[{', '.join(map(_to_yaml, value))}]"
    if isinstance(value, str) and not _NEEDS_NO_QUOTES.fullmatch(value):
        value = DoubleQuotedScalarString(value)
    writer, text = YAML(), io.StringIO()
    writer.width = sys.maxsize
    writer.dump([value], text)
    return text.getvalue().removeprefix("- ").removesuffix("\n") or "null"
