"""Text for an 80-column terminal. Names and reasons may come from the network, and stay text."""

import os
import sys
import textwrap

from aismixer.core.text import printable

WIDTH = 80
RED, GREEN, YELLOW, BOLD = 31, 32, 33, 1


def painted(text: str, colour: int | None) -> str:
    if colour is None or not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{colour}m{text}\x1b[0m"


def wrapped(text: str, first: str = "", rest: str | None = None) -> str:
    """Words stay whole, so that a path or a command can be copied."""
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def fitted(text: str, width: int) -> str:
    text = printable(text)
    return text.ljust(width) if len(text) <= width else f"{text[: width - 3]}..."
