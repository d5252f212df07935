"""The demo's output. On a terminal, the last alert and the page's address stay at the bottom."""

import os
from typing import TextIO

from aismixer.text import printable

_CLEAR_BELOW = "\r\x1b[J"
_UP = "\x1b[A"
_USUAL_WIDTH = 80


class Screen:
    """The cursor rests at the footer's start, so the next line is written over it."""

    def __init__(self, out: TextIO, address: str) -> None:
        self._out, self._address, self._alert = out, address, ""
        self._has_footer = out.isatty() and os.environ.get("TERM") != "dumb"

    def show(self, *lines: str) -> None:
        text = "".join(f"{printable(line)}\n" for line in lines)
        if self._has_footer:
            # A line that wrapped would leave the cursor in the middle of the footer.
            width = (os.get_terminal_size(self._out.fileno()).columns or _USUAL_WIDTH) - 1
            footer = [line[:width] for line in ("-" * width, self._alert, self._address) if line]
            text = _CLEAR_BELOW + text + "\n".join(footer) + "\r" + _UP * (len(footer) - 1)
        self._out.write(text)
        self._out.flush()

    def show_alert(self, title: str, body: str) -> None:
        self._alert = f"Alert received: {printable(title)}"
        self.show("", self._alert, *(f"    {line}".rstrip() for line in body.splitlines()), "")

    def close(self) -> None:
        if self._has_footer:
            self._out.write(_CLEAR_BELOW)
