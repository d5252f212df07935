"""Zones: named sets of sources, which wildcards can make endless."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

SOURCE_KINDS = ("udp", "udpsec", "tcp")
Operation = Literal["include", "union", "intersection", "difference"]


class ZoneDefinition(NamedTuple):
    """`include` lists sources. The others list zones; `difference` is the first minus the rest."""

    operation: Operation
    members: tuple[str, ...]


def stand_in(source_id: str, named: Collection[str]) -> str:
    """Sources that no zone names all behave like the others of their kind, so one stands for all.

    This makes every zone a finite set: of named sources, `<kind>:*`, and `*` for any other kind.
    """
    if source_id in named:
        return source_id
    kind = source_id.partition(":")[0]
    return f"{kind}:*" if kind in SOURCE_KINDS else "*"


def universe(zones: Mapping[str, ZoneDefinition]) -> frozenset[str]:
    """Every source that a zone names, and the stand-ins."""
    named = (m for zone in zones.values() if zone.operation == "include" for m in zone.members)
    return frozenset([*named, "*", *(f"{kind}:*" for kind in SOURCE_KINDS)])


def include(members: Sequence[str], sources: frozenset[str]) -> frozenset[str]:
    if "*" in members:
        return sources
    kinds = tuple(f"{kind}:" for kind in SOURCE_KINDS if f"{kind}:*" in members)
    matched = [source for source in sources if source.startswith(kinds)] if kinds else []
    return frozenset([*members, *matched])


def combine(operation: Operation, sets: Sequence[frozenset[str]]) -> frozenset[str]:
    if not sets:
        return frozenset()
    first, *rest = sets
    if operation == "union":
        return first.union(*rest)
    return first.intersection(*rest) if operation == "intersection" else first.difference(*rest)
