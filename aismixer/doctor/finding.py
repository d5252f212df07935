"""The results that the checks of `aismixer doctor` report."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    """How serious a finding is. A note is advice, while a fault needs fixing."""

    OK = "ok"
    NOTE = "note"
    CHECK = "CHECK"
    FAULT = "FAULT"


class Finding(NamedTuple):
    """One result of a check: what it found and, if something is wrong, how to fix it."""

    level: Level
    text: str
    fix: str = ""


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def note(text: str, fix: str) -> Finding:
    return Finding(Level.NOTE, text, fix)


def fault(text: str, fix: str) -> Finding:
    return Finding(Level.FAULT, text, fix)
