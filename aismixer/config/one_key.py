"""Reads one key from a config, for commands that must work whatever else is wrong with it."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aismixer.config import values
from aismixer.config.document import Node, may_exist, parse_document, read_file
from aismixer.config.faults import ConfigError

_STARTS_A_KEY = re.compile(rb"[^\s#}\]]")


def configured_path(config: Path, *keys: str) -> Path | None:
    """The path that the config gives under the first of these top-level keys that it has."""
    given = top_level_entries(read_file(config), config, keys) if may_exist(config) else {}
    nodes = [given[key] for key in keys if key in given and given[key].value]
    return values.path(nodes[0]) if nodes else None


def top_level_entries(data: bytes, config: Path, keys: Sequence[str]) -> dict[str, Node]:
    """Return the config's top-level entries.

    If the file as a whole cannot be parsed, only the lines that belong to `keys` are.
    """
    with suppress(ConfigError):
        return parse_document(data, config).entries()
    starts = tuple(f"{key}:".encode() for key in keys)
    lines, is_wanted = [], False
    for line in data.removeprefix(BOM_UTF8).splitlines():
        if _STARTS_A_KEY.match(line):
            is_wanted = line.startswith(starts)
        lines.append(line if is_wanted else b"")  # Each line keeps its number.
    return parse_document(b"\n".join(lines), config).entries()
