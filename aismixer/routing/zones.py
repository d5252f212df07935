"""Evaluates zones, which are named sets of sources. A wildcard matches any number of sources.

A set of sources is held as an integer with one bit for each source. A thousand zones of ten
thousand sources then take about a megabyte, where Python's sets would take hundreds.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import Literal, NamedTuple

from aismixer.transports import source_kinds

Operation = Literal["include", "union", "intersection", "difference"]
SourceSet = int


class ZoneDefinition(NamedTuple):
    """A zone, defined as an operation on its members.

    The members of `include` are sources. The members of the other operations are zones, and
    `difference` is the first zone minus the rest.
    """

    operation: Operation
    members: tuple[str, ...]


class SourceIndex:
    """Gives a bit to every source that a zone names, and to the wildcards that stand for the rest.

    All the sources of one kind that no zone names are routed alike, so `<kind>:*` can represent
    them, and `*` any other kind. This makes every zone a finite set.
    """

    def __init__(self, zones: Mapping[str, ZoneDefinition]) -> None:
        kinds = [f"{kind}:" for kind in source_kinds()]
        named = (m for zone in zones.values() if zone.operation == "include" for m in zone.members)
        self.names = list(dict.fromkeys(["*", *(f"{kind}*" for kind in kinds), *named]))
        self._bits = {name: bit for bit, name in enumerate(self.names)}
        self._wildcards = {
            f"{kind}*": self._set_of([name for name in self.names if name.startswith(kind)])
            for kind in kinds
        }
        self._wildcards["*"] = (1 << len(self.names)) - 1

    def include(self, members: Sequence[str]) -> SourceSet:
        """Return `members`, together with the sources that their wildcards match."""
        matched = (sources for name, sources in self._wildcards.items() if name in members)
        return reduce(or_, matched, self._set_of(members))

    def names_in(self, sources: SourceSet) -> Iterator[str]:
        digits = f"{sources:b}"[::-1]
        bit = digits.find("1")
        while bit >= 0:
            yield self.names[bit]
            bit = digits.find("1", bit + 1)

    def _set_of(self, names: Sequence[str]) -> SourceSet:
        packed = bytearray(len(self.names) // 8 + 1)
        for name in names:
            byte, bit = divmod(self._bits[name], 8)
            packed[byte] |= 1 << bit
        return int.from_bytes(packed, "little")


def combine(operation: Operation, sets: Sequence[SourceSet]) -> SourceSet:
    """Return the union, intersection or difference of the sets."""
    if not sets:
        return 0
    if operation == "difference":
        return sets[0] & ~reduce(or_, sets[1:], 0)
    return reduce(or_ if operation == "union" else and_, sets)
