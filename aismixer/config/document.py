"""Reads YAML into a tree of nodes that record their line numbers and keep each scalar as text.

The schema decides what a scalar means, so `002320123` is never octal and `no` can be a name.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml

from aismixer.config.faults import ConfigError, Fault, Faults, Place, quoted

MAX_FILE_BYTES = 1 << 20
MAX_NODES = 100_000
MAX_DEPTH = 16
_BARE_IPV6 = re.compile(r"(?:^|[\s\[{,])([0-9a-fA-F:]*::[0-9a-fA-F:/]*)(?=$|[\s\]},])")
_BARE_STAR = re.compile(r"[\s\[,]\*(?=$|[\s\],])")
# The ids of sources and targets, such as udp:roof, are excluded: they have no space by design.
_NO_SPACE_AFTER_KEY = re.compile(
    r"[ -]*(?!(udp|udpsec|uplink|tcp|tcp_server|mqtt|http|serial):)\w+:[^ \t]"
)
_TOO_LARGE = f"over {MAX_NODES} values or {MAX_DEPTH} levels; make it smaller"
_NO_BREAK_SPACE = "this line has a no-break space, as pasted from a web page; use plain spaces"


@dataclass(frozen=True, slots=True)
class Node:
    """One value in a config file, with its place for error messages.

    `name` is the key that the value belongs to. Relative paths are resolved against `folder`.
    """

    value: "str | list[Node] | dict[str, Node] | None"
    name: str
    place: Place
    folder: Path

    def refuse(self, message: str) -> NoReturn:
        """Raise a ConfigError that points to this value's line."""
        raise ConfigError(Fault(self.place, message))

    def expected(self, what: str) -> NoReturn:
        """Raise a ConfigError which says that this value must be `what`."""
        if isinstance(self.value, str):
            found = quoted(self.value)
        elif isinstance(self.value, dict) and any(":" in key for key in self.value):
            self.refuse(f'{self.name} must be {what}; put an IPv6 address in quotes, like "::"')
        else:
            found = {"list": "a list", "dict": "a section"}.get(type(self.value).__name__, "empty")
        self.refuse(f"{self.name} is {found}, but must be {what}")

    def entries(self) -> "dict[str, Node]":
        """Return this value as a mapping. An empty value counts as an empty mapping."""
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            self.expected("a section of 'key: value' lines, with a space after each colon")
        return self.value

    def items(self) -> "list[Node]":
        """Return this value as a list. A scalar counts as one item; empty items are skipped."""
        if isinstance(self.value, dict):
            self.expected("a list; start each entry with '- '")
        if isinstance(self.value, str) and "," in self.value:
            self.expected("a list; put square brackets around it")
        items = self.value if isinstance(self.value, list) else [self]
        return [item for item in items if item.value is not None]


def read_file(path: Path, named_at: Place | None = None) -> bytes:
    """Read a file of at most `MAX_FILE_BYTES`, or raise ConfigError.

    `named_at` is the config line that names the file. If it is given, errors point to that line.
    """
    place, subject = (named_at, str(path)) if named_at else (Place(str(path)), "the file")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        denied = isinstance(error, PermissionError)
        fix = "check its owner and mode, or use sudo" if denied else "check the path"
        message = f"cannot read {subject}: {error.strerror}; {fix}"
        raise ConfigError(Fault(place, message)) from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(Fault(place, f"{subject} is over 1 MiB; check that it is the right one"))
    return data


def may_exist(path: Path) -> bool:
    """Return whether the file exists.

    If that cannot be checked, the result is True, so that the caller reads it and reports the
    error.
    """
    try:
        return path.exists()
    except OSError:
        return True


def read_document(path: Path, folder: Path | None = None) -> Node:
    return parse_document(read_file(path), path, folder)


def parse_document(data: bytes, path: Path, folder: Path | None = None) -> Node:
    """Parse YAML that was read from `path`. `folder` defaults to the folder of that file."""
    builder = _TreeBuilder(str(path), folder or path.parent)
    try:
        root = yaml.compose(data, _BoundedLoader)
    except yaml.reader.ReaderError as error:
        # PyYAML gives a byte offset if decoding failed, but a character offset if it decoded a
        # forbidden character. In the second case, search for that character's bytes instead.
        decoded = error.encoding == "unicode"
        end = data.find(chr(error.character).encode()) if decoded else error.position
        place = Place(str(path), data[:end].count(b"\n") + 1)
        message = "this is not plain UTF-8 text; retype the line, or save the file as UTF-8"
        raise ConfigError(Fault(place, message)) from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_explain_yaml_error(error, str(path))) from None
    except _TooManyNodes as error:
        builder.refuse(error.args[0], _TOO_LARGE)
    except (RecursionError, ValueError, OverflowError):
        builder.refuse(1, "this cannot be read as YAML; check its brackets and backslashes")
    return builder.finish(builder.from_yaml(root, "the file", 1, 0))


def from_json(data: object, name: str) -> Node:
    """Build a tree of nodes from decoded JSON, for settings that arrive over the control socket."""
    builder = _TreeBuilder("", Path())
    return builder.finish(builder.from_json(data, name, 0))


def from_text(value: str, name: str) -> Node:
    """Wrap one value that is not from a file, so that the config's readers can validate it."""
    return Node(value, name, Place(), Path())


class _TooManyNodes(Exception):
    pass


class _BoundedLoader(yaml.SafeLoader):
    """Stops as soon as there are too many values. A megabyte of short ones would take 400 MB."""

    _nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._nodes += 1
        if self._nodes > 2 * MAX_NODES:  # Here keys count as well as values.
            raise _TooManyNodes(self.line + 1)
        node = super().compose_node(parent, index)
        if node is not None:
            node.end_mark = node.start_mark  # Nothing reads this, and it is a third of the size.
        return node


class _TreeBuilder:
    """Builds a tree of nodes, limiting its size and depth because YAML aliases can recurse."""

    def __init__(self, file: str, folder: Path) -> None:
        self._file, self._folder = file, folder
        self._faults = Faults()
        self._nodes = 0

    def refuse(self, line: int | None, message: str) -> NoReturn:
        raise ConfigError(Fault(Place(self._file, line), message))

    def finish(self, root: Node) -> Node:
        self._faults.raise_any()
        return root

    def from_yaml(self, node: yaml.Node | None, name: str, line: int, depth: int) -> Node:
        self._check_limits(line, depth)
        if node is not None and node.tag.startswith("!"):
            self.refuse(line, "YAML drops a word that starts with '!'; put the value in quotes")
        value: str | list[Node] | dict[str, Node] | None = None
        if isinstance(node, yaml.MappingNode):
            value = self._mapping(node, depth + 1)
        elif isinstance(node, yaml.SequenceNode):
            value = [self.from_yaml(n, name, n.start_mark.line + 1, depth + 1) for n in node.value]
        elif node is not None and not node.tag.endswith(":null"):
            value = node.value
        return Node(value, name, Place(self._file, line), self._folder)

    def from_json(self, data: object, name: str, depth: int) -> Node:
        self._check_limits(None, depth)
        value: str | list[Node] | dict[str, Node] | None
        if isinstance(data, dict):
            value = {key: self.from_json(item, key, depth + 1) for key, item in data.items()}
        elif isinstance(data, list):
            value = [self.from_json(item, name, depth + 1) for item in data]
        else:
            value = None if data is None else str(data)
        return Node(value, name, Place(), self._folder)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                self.refuse(line, "a key must be a plain word; check the brackets on this line")
            if "\xa0" in key.value:
                self.refuse(line, _NO_BREAK_SPACE)
            child = self.from_yaml(value, key.value, line, depth)
            if key.tag.endswith(":merge"):
                for part in child.value if isinstance(child.value, list) else [child]:
                    merged = part.entries() | merged
            elif first := own.get(key.value):
                self._faults.add(
                    child.place,
                    f"{quoted(key.value)} is given twice, first on line {first.place.line}; "
                    "keep one, or start a new list entry with '- '",
                )
            else:
                own[key.value] = child
        return merged | own

    def _check_limits(self, line: int | None, depth: int) -> None:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            self.refuse(line, _TOO_LARGE)


def _explain_yaml_error(error: yaml.MarkedYAMLError, file: str) -> Fault:
    """Turn PyYAML's error into a fault that names the likely mistake and how to fix it."""
    problem = error.problem or ""
    unclosed = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    if mark is None or mark.buffer is None:
        return Fault(Place(file), problem)
    lines = mark.buffer.rstrip("\0").splitlines() or [""]
    number = min(mark.line, len(lines) - 1)
    # If a key has no space after its colon, YAML reports the error on the following line.
    above = next((n for n in reversed(range(number)) if lines[n].partition("#")[0].strip()), number)
    runs_on = "mapping values" in problem or "document start" in problem
    if runs_on and _NO_SPACE_AFTER_KEY.match(lines[above]):
        number = above
    text = lines[number].partition(" #")[0]
    if "'\\t'" in problem:
        message = "this line has a tab, which YAML forbids; use spaces"
    elif "\xa0" in text:
        message = _NO_BREAK_SPACE
    elif text.startswith("```"):
        message = "this line is a Markdown fence, copied along with an example; remove it"
    elif _BARE_STAR.search(text):
        message = 'YAML cannot read a bare *; quote it, like "*"'
    elif "cannot start any token" in problem:
        message = f"{problem}; put the value in quotes"
    elif "escape" in problem:
        message = "a backslash is special inside double quotes; use single quotes"
    elif address := _BARE_IPV6.search(text):
        message = f'YAML cannot read a bare IPv6 address; quote it, like "{address[1]}"'
    elif "another document" in problem:
        message = "a second YAML document starts here; remove the '---'"
    elif _NO_SPACE_AFTER_KEY.match(text):
        message = "this key runs into its value; put a space after the colon"
    elif unclosed:
        message = f"{problem}; close each quote and bracket, and put a space after each colon"
    else:
        message = (
            f"{problem}; line this up with its neighbours, and check that it and the line above "
            "read 'key: value'"
        )
    return Fault(Place(file, number + 1), message)
