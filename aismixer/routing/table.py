"""Compiles zones and routes, so that matching a source is one look-up however many there are."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from aismixer.core.contract import EgressTargetId
from aismixer.core.plan import routing_key
from aismixer.routing.zones import ZoneDefinition, all_sources, combine, include


class RouteDefinition(NamedTuple):
    """Sends the sources of one zone to some targets, given by name."""

    name: str
    from_zone: str
    to: tuple[str, ...]


class RoutingError(ValueError):
    """A name is unknown, or zones form a cycle.

    `zone`, or the index `route`, says where. For an `unknown` name, `known` lists the choices.
    """

    def __init__(
        self,
        message: str,
        *,
        zone: str | None = None,
        route: int | None = None,
        unknown: str | None = None,
        known: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.zone, self.route, self.unknown, self.known = zone, route, unknown, known


class RoutingTable:
    """Compiled routing, which never changes. `targets` maps destinations' names to their ids."""

    def __init__(
        self,
        zones: Mapping[str, ZoneDefinition],
        routes: Sequence[RouteDefinition],
        targets: Mapping[str, EgressTargetId],
    ) -> None:
        sources = all_sources(zones)
        members = _resolve(zones, sources)
        reached: dict[str, dict[EgressTargetId, None]] = {source: {} for source in sources}
        for index, route in enumerate(routes):
            _check_route(index, route, zones, targets)
            ids = dict.fromkeys(targets[name] for name in route.to)
            for source in members[route.from_zone]:
                reached[source].update(ids)
        self.by_source = {source: tuple(ids) for source, ids in reached.items()}
        self.zone_names = tuple(sorted(zones))
        self.route_names = tuple(route.name for route in routes)
        self.target_names = tuple(dict.fromkeys(name for route in routes for name in route.to))

    def match_target_ids(self, source_id: str) -> tuple[EgressTargetId, ...]:
        """In the order of the routes and their targets, each target once."""
        return self.by_source[routing_key(source_id, self.by_source)]

    def reached_from(self, prefix: str = "") -> set[EgressTargetId]:
        """The targets of every source whose name starts with `prefix`."""
        return {
            t for source, ids in self.by_source.items() if source.startswith(prefix) for t in ids
        }


def _resolve(
    zones: Mapping[str, ZoneDefinition], sources: frozenset[str]
) -> dict[str, frozenset[str]]:
    needs = {name: z.members if z.operation != "include" else () for name, z in zones.items()}
    for name, others in needs.items():
        for other in others:
            if other not in zones:
                message = f"zone '{name}' uses the unknown zone '{other}'"
                raise RoutingError(message, zone=name, unknown=other, known=list(zones))
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"zones form a cycle ({' -> '.join(cycle)}); take one out of the other's list"
        raise RoutingError(message, zone=cycle[0]) from None

    resolved: dict[str, frozenset[str]] = {}
    for name in order:
        operation, members = zones[name]
        if operation == "include":
            resolved[name] = include(members, sources)
        else:
            resolved[name] = combine(operation, [resolved[member] for member in members])
    return resolved


def _check_route(
    index: int,
    route: RouteDefinition,
    zones: Mapping[str, ZoneDefinition],
    targets: Mapping[str, EgressTargetId],
) -> None:
    if route.from_zone not in zones:
        message = f"route '{route.name}' starts from the unknown zone '{route.from_zone}'"
        raise RoutingError(message, route=index, unknown=route.from_zone, known=list(zones))
    for name in route.to:
        if name not in targets:
            message = f"route '{route.name}' leads to the unknown target '{name}'"
            raise RoutingError(message, route=index, unknown=name, known=list(targets))
