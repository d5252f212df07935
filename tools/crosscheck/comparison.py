"""Compares our fields with those of another decoder, and keeps count of how each came out."""

from collections import Counter
from collections.abc import Callable, Container
from typing import NamedTuple

from aismixer.ais.decoder import decode
from tools.crosscheck.messages import Message

ABSENT = "(absent)"
"""Stands for our value of a field that only the other decoder gives."""


class Difference(NamedTuple):
    """A field on which the two decoders do not agree."""

    message: Message
    field: str
    ours: object
    theirs: object


class Quirk(NamedTuple):
    """A known way in which the other decoder differs. `explains` is as strict as it can be."""

    description: str
    types: Container[int]
    fields: str
    """Their names, with spaces between. If it is empty, the quirk can affect any field."""
    explains: Callable[[Difference], bool]
    confirms: bool = False
    """Whether a difference that it explains is still good evidence that our value is right."""

    def covers(self, difference):
        return (
            difference.message.type in self.types
            and (not self.fields or difference.field in self.fields.split())
            and self.explains(difference)
        )


class Comparison:
    """How some messages compared with a reference: a module with `decode_all` and `QUIRKS`.

    `confirmed` holds pairs of a type and a field. A field is confirmed once both decoders have
    given it the same value, other than null.
    """

    def __init__(self, reference, messages):
        self.refused = 0
        self.agreed = 0
        self.explained = Counter()
        self.unexplained = []
        self.confirmed = set()
        self._quirks = reference.QUIRKS
        for message, theirs in zip(messages, reference.decode_all(messages), strict=True):
            ours = decode(*message)
            if theirs is None:
                self.refused += 1
                continue
            for field, value in theirs.items():
                self._compare(message, field, ours.get(field, ABSENT), value)

    def _compare(self, message, field, ours, theirs):
        if ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool):
            self.agreed += 1
            if ours is not None:
                self.confirmed.add((message.type, field))
            return
        difference = Difference(message, field, ours, theirs)
        quirk = next((quirk for quirk in self._quirks if quirk.covers(difference)), None)
        if quirk is None:
            self.unexplained.append(difference)
            return
        self.explained[quirk.description] += 1
        if quirk.confirms and ours is not None:
            self.confirmed.add((message.type, field))
