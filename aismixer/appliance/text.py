"""Splits a small text file into lines, whichever editor saved it."""

import re
from collections.abc import Iterator

from aismixer.config.faults import ConfigError, Fault, Place

_LINE_END = re.compile(r"\r\n|\r|\n")


def decode(data: bytes, name: str) -> str:
    """Decode UTF-8, with or without a byte order mark. Raises ConfigError for anything else."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(name, data[: error.start].count(b"\n") + 1)
        message = "this is not UTF-8 text; in Save As, set the encoding to UTF-8"
        raise ConfigError(Fault(place, message)) from None


def split(data: bytes, name: str) -> list[str]:
    return _LINE_END.split(decode(data, name))


def content_lines(data: bytes, name: str) -> Iterator[tuple[Place, str]]:
    """Yield each line that is neither blank nor a comment, with its place in the file."""
    for number, line in enumerate(split(data, name), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield Place(name, number), line.strip()
