"""Evaluates zones, which are named sets of sources. A wildcard matches any number of sources."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from aismixer.transports import source_kinds

Operation = Literal["include", "union", "intersection", "difference"]


class ZoneDefinition(NamedTuple):
    """A zone, defined as an operation on its members.

    The members of `include` are sources. The members of the other operations are zones, and
    `difference` is the first zone minus the rest.
    """

    operation: Operation
    members: tuple[str, ...]


def all_sources(zones: Mapping[str, ZoneDefinition]) -> frozenset[str]:
    """Return every source that a zone names, and the wildcard ids that represent all others.

    All the sources of one kind that no zone names are routed alike, so `<kind>:*` can represent
    them, and `*` any other kind. This makes every zone a finite set.
    """
    named = (m for zone in zones.values() if zone.operation == "include" for m in zone.members)
    return frozenset([*named, "*", *(f"{kind}:*" for kind in source_kinds())])


def include(members: Sequence[str], sources: frozenset[str]) -> frozenset[str]:
    """Return `members`, together with those of `sources` that their wildcards match."""
    if "*" in members:
        return sources
    kinds = tuple(f"{kind}:" for kind in source_kinds() if f"{kind}:*" in members)
    matched = [source for source in sources if source.startswith(kinds)] if kinds else []
    return frozenset([*members, *matched])


def combine(operation: Operation, sets: Sequence[frozenset[str]]) -> frozenset[str]:
    """Return the union, intersection or difference of the sets."""
    if not sets:
        return frozenset()
    first, *rest = sets
    if operation == "union":
        return first.union(*rest)
    return first.intersection(*rest) if operation == "intersection" else first.difference(*rest)
