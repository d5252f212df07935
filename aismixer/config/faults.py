"""Describes mistakes in config files: what is wrong, and on which line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NamedTuple

MAX_FAULTS = 50


class Place(NamedTuple):
    """A file name and a line number. Either may be missing, as for a command-line argument."""

    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Fault(NamedTuple):
    """One mistake in a config, and where it is."""

    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place.file else self.message


class ConfigError(Exception):
    """A config cannot be used. `faults` lists the reasons, sorted by file and line."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = sorted(faults[:MAX_FAULTS], key=lambda f: (f.place.file, f.place.line or 0))
        super().__init__("\n".join(map(str, self.faults)))


class Faults(list[Fault]):
    """Collects faults, so that one run can report them all."""

    def add(self, place: Place, message: str) -> None:
        self.append(Fault(place, message))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Catch a ConfigError from the block and keep its faults, so that checking can go on.

        Once `MAX_FAULTS` have been collected, they are raised.
        """
        try:
            yield
        except ConfigError as error:
            self.extend(error.faults)
        if len(self) >= MAX_FAULTS:
            self.raise_any()

    def raise_any(self) -> None:
        """Raise a ConfigError with the collected faults, if there are any."""
        if self:
            raise ConfigError(*self)


def quoted(text: str) -> str:
    """Quote the user's text for a message, shortening it and escaping invisible characters."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def suggest(typed: str, choices: Iterable[str]) -> str:
    """Return advice for a word that is not in `choices`: the closest match, or else a list."""
    known = list(choices)[:200]
    by_lower_case = {word.lower(): word for word in known}
    if close := get_close_matches(typed[:100].lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[close[0]]}'?"
    if longer := [word for word in known if word.endswith(("_" + typed, ":" + typed))]:
        return f"did you mean '{longer[0]}'?"
    return f"use one of: {', '.join(known[:30])}" if known else "none is defined; add it first"
