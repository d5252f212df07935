"""What is wrong with a file, and where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NamedTuple

MAX_FAULTS = 50


class Place(NamedTuple):
    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Fault(NamedTuple):
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place.file else self.message


class ConfigError(Exception):
    def __init__(self, *faults: Fault) -> None:
        self.faults = sorted(faults[:MAX_FAULTS], key=lambda f: (f.place.file, f.place.line or 0))
        super().__init__("\n".join(map(str, self.faults)))


class Faults(list[Fault]):
    """Gathers faults, so that one run reports them all."""

    def add(self, place: Place, message: str) -> None:
        self.append(Fault(place, message))

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.extend(error.faults)
        if len(self) >= MAX_FAULTS:
            self.raise_any()

    def raise_any(self) -> None:
        if self:
            raise ConfigError(*self)


def quoted(text: str) -> str:
    """Typed text for a message: cut short, with invisible characters spelt out."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def suggest(typed: str, choices: Iterable[str]) -> str:
    """The mend for a word that is not among `choices`."""
    known = list(choices)[:200]
    folded = {word.lower(): word for word in known}
    if close := get_close_matches(typed[:100].lower(), folded, n=1):
        return f"did you mean '{folded[close[0]]}'?"
    if longer := [word for word in known if word.endswith(("_" + typed, ":" + typed))]:
        return f"did you mean '{longer[0]}'?"
    return f"use one of: {', '.join(known[:30])}" if known else "none is defined; add it first"
