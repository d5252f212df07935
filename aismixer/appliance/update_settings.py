"""Where a station gets its updates, and when it may install one with nobody there."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from aismixer.config import values
from aismixer.config.document import Node

SHORTEST_WINDOW = 30
"""Minutes. aismixer-update.timer leaves up to 20 between two looks."""
_DAY = 24 * 60
_TIME = r"([01]?[0-9]|2[0-3]|24(?=[:.]00))[:.]([0-5][0-9])"
_WINDOW = re.compile(rf"(?i){_TIME}\s*(?:[-\u2013]|to)\s*{_TIME}(?:\s*UTC)?")


@dataclass(frozen=True)
class Window:
    """A time of day in minutes after midnight, in UTC. It may run past midnight."""

    start: int
    end: int

    @property
    def minutes(self) -> int:
        """00:00-24:00 is the whole day."""
        return self.end - self.start + (_DAY if self.end < self.start else 0)

    def contains(self, unix_time: float) -> bool:
        return (unix_time // 60 - self.start) % _DAY < self.minutes

    def __str__(self) -> str:
        return "-".join(f"{time // 60:02}:{time % 60:02}" for time in (self.start, self.end))


@dataclass(frozen=True)
class UpdateSettings:
    url: str | None = None
    window: Window | None = None

    def as_files(self) -> dict[str, str]:
        """Each value as it is typed. With an empty window, the timer starts nothing."""
        return {"update_url": self.url or "", "update_window": str(self.window or "")}


def load(settings_dir: Path) -> UpdateSettings:
    def stored(name: str) -> str:
        with suppress(FileNotFoundError):
            return (settings_dir / "system" / name).read_text("utf-8", "replace").strip()
        return ""

    return UpdateSettings(stored("update_url") or None, _window_in(stored("update_window")))


def read_url(node: Node) -> str:
    """No message quotes the URL, which may hold a token."""
    typed = str(node.value).strip()
    with suppress(ValueError):
        parts = urlsplit(typed)
        is_plain = re.fullmatch(r"[!-~]{1,1000}", typed) and parts.port != 0
        if is_plain and parts.scheme in ("http", "https") and parts.hostname:
            return parts.scheme + typed[len(parts.scheme) :]
    node.refuse(f"{node.name} must be a bundle's address, such as https://example.net/NAME.raucb")


def read_window(node: Node) -> Window:
    window = _window_in(values.text(node))
    if window is None:
        node.expected("two times of day in UTC, such as 02:00-04:00")
    if window.minutes < SHORTEST_WINDOW:
        node.expected(f"at least {SHORTEST_WINDOW} minutes long")
    return window


def _window_in(typed: str) -> Window | None:
    if not (found := _WINDOW.fullmatch(typed)):
        return None
    start_hour, start_minute, end_hour, end_minute = map(int, found.groups())
    return Window(start_hour * 60 + start_minute, end_hour * 60 + end_minute)
