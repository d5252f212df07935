"""Adds, replaces and removes pieces of a YAML text, and leaves every other character alone.

No comment is ever lost: one inside a piece that goes is moved to a line of its own above it.
"""

import re
from copy import copy
from typing import Any

import yaml

from aismixer.config.yaml_places import last_character, line_end, line_start

Collection = yaml.MappingNode | yaml.SequenceNode


class _Loader(yaml.SafeLoader):
    """Gives an alias the position of its own text, where PyYAML would give that of its anchor."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node: Any = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            node = copy(node)
            node.start_mark, node.end_mark, node.flow_style = event.start_mark, event.end_mark, True
        return node


class YamlText:
    """A parsed YAML text. Each edit returns the new text, or raises YAMLError or ValueError."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root: yaml.Node | None = yaml.compose(text, _Loader)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def comments(self) -> dict[int, str]:
        """Each comment, by the index of its `#`."""
        outside_values = list(self.text)
        for token in yaml.scan(self.text, yaml.SafeLoader):
            if isinstance(token, yaml.ScalarToken):
                start, end = token.start_mark.index, token.end_mark.index
                outside_values[start:end] = self.text[start:end].replace("#", " ")
        return {m.start(): m[0] for m in re.finditer(r"#[^\r\n]*", "".join(outside_values))}

    def with_value(self, key: yaml.Node, old: yaml.Node, new: str) -> str:
        """Replace the value of a mapping's key."""
        start, end = old.start_mark.index, self._end_of(old)
        if new and start < end and old.start_mark.line == key.end_mark.line:
            return self.replaced(start, end, new)
        after_colon = self.text.index(":", key.end_mark.index) + 1
        return self.replaced(after_colon, max(end, after_colon), f" {new}".rstrip())

    def with_item(self, collection: Collection, item: str) -> str:
        """Append an item to a collection. For a mapping, `item` is written as `key: value`."""
        spans = self._spans(collection)
        if collection.flow_style:
            at = spans[-1][1] if spans else collection.end_mark.index - 1
            return self.replaced(at, at, f", {item}" if spans else item)
        end = spans[-1][1]
        rest = self.text[end:].splitlines()
        if collection is self.root and not any(line.startswith("...") for line in rest):
            end = len(self.text)  # The comments at the end of the file are about what is above.
        if isinstance(collection, yaml.SequenceNode):
            item = as_block_entry(item)
        before_first = self.text[line_start(self.text, spans[0][0]) : spans[0][0]]
        return self.with_lines(end - 1, item, len(before_first.lstrip("\ufeff")))

    def with_lines(self, index: int, lines: str, indent: int) -> str:
        """Insert lines below the one that contains `index`."""
        at = line_end(self.text, index)
        before, new = self.text[:at], [" " * indent + line for line in lines.split("\n")]
        if before.lstrip("\ufeff") and not before.endswith("\n"):
            before += self._newline
        return before + "".join(line + self._newline for line in new) + self.text[at:]

    def without_item(self, collection: Collection, index: int) -> str:
        spans = self._spans(collection)
        (start, end), following = spans[index], spans[index + 1 : index + 2]
        first_line = line_start(self.text, start) or int(self.text.startswith("\ufeff"))
        if not collection.flow_style and not self.text[first_line:start].strip():
            return self.replaced(first_line, line_end(self.text, end - 1), "")
        if following:
            return self.replaced(start, following[0][0], "")
        if index:
            return self.replaced(spans[index - 1][1], end, "")
        return self.replaced(start, collection.end_mark.index - 1, "")

    def emptied(self, mapping: yaml.MappingNode) -> str:
        """A block with no keys would read as no value at all, so it becomes `{}`."""
        return self.replaced(mapping.start_mark.index, self._end_of(mapping), "{}")

    def replaced(self, start: int, end: int, new: str) -> str:
        """Replace a range of the text, and move any comments in that range above it."""
        text = self.text
        above = line_start(text, start) or int(text.startswith("\ufeff"))
        comments = self.comments() if "#" in text[start:end] else {}
        kept = "".join(
            self._indent_at(at) + comment + self._newline
            for at, comment in comments.items()
            if start <= at < end
        )
        return text[:above] + kept + text[above:start] + new + text[end:]

    def _indent_at(self, index: int) -> str:
        line = self.text[line_start(self.text, index) : index]
        return line.removesuffix(line.lstrip(" "))

    def _end_of(self, node: yaml.Node) -> int:
        """Return the index just past a node, without the blank lines after a block scalar."""
        return len(self.text[: last_character(node) + 1].rstrip())

    def _spans(self, collection: Collection) -> list[tuple[int, int]]:
        """Where each item starts and ends. An entry of a block list starts at its dash."""
        if isinstance(collection, yaml.MappingNode):
            return [(key.start_mark.index, self._end_of(value)) for key, value in collection.value]
        if collection.flow_style:
            return [(item.start_mark.index, self._end_of(item)) for item in collection.value]
        tokens = yaml.scan(self.text, yaml.SafeLoader)
        dashes = [
            each.start_mark.index for each in tokens if isinstance(each, yaml.BlockEntryToken)
        ]
        return [
            (max(dash for dash in dashes if dash < item.start_mark.index), self._end_of(item))
            for item in collection.value
        ]


def as_block_entry(item: str) -> str:
    return "- " + item.replace("\n", "\n  ")
