"""Formats text for an 80-column terminal.

Names and error messages may come from the network, so `wrapped` and `fit_to_width` escape control
characters.
"""

import os
import sys
import textwrap

from aismixer.text import printable

WIDTH = 80
RED, GREEN, YELLOW, BOLD = 31, 32, 33, 1


def coloured(text: str, colour: int | None) -> str:
    """Colour the text, unless standard output is not a terminal or NO_COLOR is set."""
    if colour is None or not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{colour}m{text}\x1b[0m"


def wrapped(text: str, first: str = "") -> str:
    """Wrap the text, with `first` before its first line, and indent the others to match.

    Words are never split, so that a path or a command can be copied.
    """
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )


def fit_to_width(text: str, width: int) -> str:
    """Pad or truncate the text to exactly `width` characters."""
    text = printable(text)
    return text.ljust(width) if len(text) <= width else f"{text[: width - 3]}..."


def note_line(text: str) -> str:
    return coloured(wrapped(text, "NOTE   "), YELLOW)
