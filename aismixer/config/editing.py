"""Changes one value or one list entry in the text of a config, and leaves all the rest as it is.

People edit the same file by hand. ruamel.yaml rewrites only the piece that changes, with its own
comments and order, and the piece is then put back between the untouched text before and after it.
Every edit is read back, and is refused unless it means exactly what was asked for.
"""

import io
import re
from collections.abc import Mapping, MutableMapping, Sequence
from copy import deepcopy
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from aismixer.config.yaml_places import last_character, line_end, line_start

Value = str | int | float | bool | Sequence["Value"] | Mapping[str, "Value"] | None
"""In a change, None removes its key, and a mapping changes only the keys that it names."""
Plain = str | list["Plain"] | dict[str, "Plain"] | None
"""A value as the config's reader sees it: all text, until a key gives it a type."""

_WIDEST_ON_ONE_LINE = 96
_NEEDS_NO_QUOTES = re.compile(r"[\w./][\w./+=-]*")
"""ruamel.yaml leaves bare some text that our reader's YAML 1.1 does not take, such as ::1."""
_BOM = "\ufeff"


class CannotEdit(Exception):
    """The text is not valid YAML, or is laid out in a way that cannot be edited safely."""

    def __init__(self) -> None:
        super().__init__(
            "the config is laid out in a way that cannot be edited safely; edit its text"
        )


class ConfigText:
    """A config's text, which never changes. Each edit gives a new one. Raises CannotEdit."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._body = text.removeprefix(_BOM).replace("\r\n", "\n")
        if self._body and not self._body.endswith("\n"):
            self._body += "\n"
        try:
            self._root = yaml.compose(self._body, yaml.SafeLoader)
            plain = _plain(self._root, budget=[100_000]) or {}
        except (yaml.YAMLError, RecursionError, ValueError):
            raise CannotEdit from None
        if not isinstance(plain, dict):
            raise CannotEdit
        self.values: dict[str, Plain] = plain

    def entries(self, key: str) -> list[dict[str, Plain]]:
        """The entries of a top-level list, such as `forwarders`."""
        found = self.values.get(key) or []
        if not isinstance(found, list):
            raise CannotEdit
        return [entry if isinstance(entry, dict) else {} for entry in found]

    def with_value(self, key: str, value: Value) -> "ConfigText":
        """With a top-level key set, changed or removed."""
        body, wanted = self._body, _changed(self.values, {key: value})
        if pair := self._pair(key):
            start, end = line_start(body, pair[0].start_mark.index), self._end_of(*pair)
            piece = _rewritten(body[start:end], {key: value}) if key in wanted else ""
            return self._checked(
                body[:start] + (piece or _comments_in(body[start:end])) + body[end:], wanted
            )
        if key not in wanted:
            return self
        return self._checked(self._open_ended() + _rewritten("", {key: value}), wanted)

    def with_new_entry(self, key: str, entry: Mapping[str, Value]) -> "ConfigText":
        """With an entry added at the end of a top-level list, which is made if need be."""
        wanted: dict[str, Plain] = {**self.values, key: [*self.entries(key), _changed({}, entry)]}
        body, pair = self._body, self._pair(key)
        if pair is None:
            return self._checked(f"{self._open_ended()}{key}:\n{_new_entry(entry, 2)}", wanted)
        entries = pair[1]
        if not self.entries(key):  # The key has no value, or `[]`.
            before = body[: entries.start_mark.index].rstrip(" ")
            body, indent = before + body[entries.end_mark.index :], 2
            at = line_end(body, len(before))
        elif isinstance(entries, yaml.SequenceNode) and entries.flow_style:
            at = entries.value[-1].end_mark.index
            return self._checked(
                f"{body[:at]}, {_dumped(_styled(entry)).strip()}{body[at:]}", wanted
            )
        else:
            at, indent = (
                line_end(body, last_character(entries.value[-1])),
                entries.start_mark.column,
            )
        return self._checked(body[:at] + _new_entry(entry, indent) + body[at:], wanted)

    def with_entry_changed(
        self, key: str, index: int, changes: Mapping[str, Value]
    ) -> "ConfigText":
        entries, entry, body = self.entries(key), self._entry(key, index), self._body
        entries[index] = _changed(entries[index], changes)
        start, column = entry.start_mark.index, entry.start_mark.column
        if entry.flow_style:
            end = entry.end_mark.index
            piece = _rewritten(body[start:end], changes).rstrip("\n")
        else:
            end = line_end(body, last_character(entry))
            lines = body[start:end].splitlines(keepends=True)
            piece = _rewritten("".join(line.removeprefix(" " * column) for line in lines), changes)
        piece = piece.rstrip("\n").replace("\n", "\n" + " " * column) + "\n" * (
            not entry.flow_style
        )
        return self._checked(body[:start] + piece + body[end:], {**self.values, key: [*entries]})

    def without_entry(self, key: str, index: int) -> "ConfigText":
        """The comment lines within the entry are kept."""
        entries, entry, body = self.entries(key), self._entry(key, index), self._body
        del entries[index]
        start, pair = entry.start_mark.index, self._pair(key)
        if pair and isinstance(pair[1], yaml.SequenceNode) and pair[1].flow_style:
            before, after = body[:start], body[entry.end_mark.index :].lstrip(" ")
            if after.startswith(","):
                body = before + after[1:].lstrip(" ")
            else:
                body = before.rstrip(" ").removesuffix(",") + after
            return self._checked(body, {**self.values, key: [*entries]})
        start, end = (
            line_start(body, body.rindex("-", 0, start)),
            line_end(body, last_character(entry)),
        )
        body = body[:start] + _comments_in(body[start:end]) + body[end:]
        return self._checked(body, {**self.values, key: [*entries] or None})

    def _pair(self, key: str) -> tuple[yaml.Node, yaml.Node] | None:
        pairs = self._root.value if isinstance(self._root, yaml.MappingNode) else []
        return next(((name, value) for name, value in pairs if name.value == key), None)

    def _entry(self, key: str, index: int) -> yaml.MappingNode:
        pair = self._pair(key)
        entries = pair[1].value if pair and isinstance(pair[1], yaml.SequenceNode) else []
        entry = entries[index] if 0 <= index < len(entries) else None
        if not isinstance(entry, yaml.MappingNode):
            raise CannotEdit
        return entry

    def _end_of(self, name: yaml.Node, value: yaml.Node) -> int:
        return line_end(self._body, max(name.end_mark.index, last_character(value)))

    def _open_ended(self) -> str:
        """The text, ready for another top-level key. A config that is only `{}` loses that."""
        if self._root is None or self.values:
            return self._body
        rest = self._body[: self._root.start_mark.index] + self._body[self._root.end_mark.index :]
        return rest.lstrip("\n")

    def _checked(self, body: str, wanted: Mapping[str, Plain]) -> "ConfigText":
        newline = "\r\n" if "\r\n" in self.text else "\n"
        edited = ConfigText(_BOM * self.text.startswith(_BOM) + body.replace("\n", newline))
        if edited.values != wanted:
            raise CannotEdit
        return edited


def _plain(node: yaml.Node | None, budget: list[int]) -> Plain:
    """Aliases can make a small text stand for a huge value, hence the budget of nodes."""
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


def _rewritten(piece: str, changes: Mapping[str, Value]) -> str:
    try:
        mapping = _round_trip().load(piece) or CommentedMap()
        _apply(mapping, changes)
        return _dumped(mapping)
    except YAMLError:
        raise CannotEdit from None


def _apply(mapping: MutableMapping[str, Any], changes: Mapping[str, Value]) -> None:
    for key, value in changes.items():
        if value is None:
            mapping.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(mapping.get(key), MutableMapping):
            _apply(mapping[key], value)
        else:
            mapping[key] = _styled(value)


def _styled(value: Value) -> Any:
    """New lists and sections are written on one line, as the packaged config's are."""
    styled: CommentedMap | CommentedSeq
    if isinstance(value, Mapping):
        styled = CommentedMap({k: _styled(v) for k, v in value.items() if v is not None})
    elif isinstance(value, Sequence) and not isinstance(value, str):
        styled = CommentedSeq([_styled(item) for item in value])
    elif isinstance(value, str) and not _NEEDS_NO_QUOTES.fullmatch(value):
        return DoubleQuotedScalarString(value)
    else:
        return value
    styled.fa.set_flow_style()
    return styled


def _new_entry(entry: Mapping[str, Value], indent: int) -> str:
    text = _dumped(_styled(entry))
    if len(text) + indent > _WIDEST_ON_ONE_LINE:
        text = _rewritten("", entry)
    return f"{' ' * indent}- " + text.rstrip("\n").replace("\n", f"\n{' ' * indent}  ") + "\n"


def _comments_in(text: str) -> str:
    return "".join(line for line in text.splitlines(True) if line.lstrip().startswith("#"))


def _dumped(value: object) -> str:
    text = io.StringIO()
    _round_trip().dump(value, text)
    return text.getvalue()


def _round_trip() -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 4096
    editor.indent(mapping=2, sequence=4, offset=2)
    return editor
