"""Compiles zones and routes, so that matching a source is one look-up however many there are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from aismixer.core.contract import EgressTargetId
from aismixer.core.plan import Targets, routing_key
from aismixer.routing.zones import SourceIndex, SourceSet, ZoneDefinition, combine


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
        index = SourceIndex(zones)
        members = _resolve(zones, index)
        for number, route in enumerate(routes):
            _check_route(number, route, zones, targets)
        self.by_source = _targets_by_source(
            index,
            [(members[route.from_zone], [targets[name] for name in route.to]) for route in routes],
        )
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


def _targets_by_source(
    index: SourceIndex, routes: Sequence[tuple[SourceSet, Sequence[EgressTargetId]]]
) -> dict[str, Targets]:
    """Sources that are routed alike share one tuple, and a route visits only those it adds to."""
    by_source: dict[str, Targets] = dict.fromkeys(index.names, ())
    reaching: defaultdict[EgressTargetId, SourceSet] = defaultdict(int)
    for sources, targets in routes:
        gaining = 0
        for target in targets:
            gaining |= sources & ~reaching[target]
            reaching[target] |= sources
        extended: dict[Targets, Targets] = {}
        for name in index.names_in(gaining):
            before = by_source[name]
            if before not in extended:
                extended[before] = tuple(dict.fromkeys([*before, *targets]))
            by_source[name] = extended[before]
    return by_source


def _resolve(zones: Mapping[str, ZoneDefinition], index: SourceIndex) -> dict[str, SourceSet]:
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

    resolved: dict[str, SourceSet] = {}
    for name in order:
        operation, members = zones[name]
        if operation == "include":
            resolved[name] = index.include(members)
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
