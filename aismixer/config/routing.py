"""The `routing` section, from a file or from the control socket."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, get_args

from aismixer.config.document import Node
from aismixer.config.faults import ConfigError, Fault, Faults, suggest
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.section import DERIVED, Section
from aismixer.config.values import Name, matching
from aismixer.routing import RouteDefinition, RoutingError, RoutingTable, ZoneDefinition
from aismixer.routing.zones import Operation
from aismixer.transports import source_kinds

MAX_ZONES = MAX_ROUTES = 1000
_OPERATIONS: tuple[Operation, ...] = get_args(Operation)


def _source(node: Node) -> str:
    pattern = rf"\*|({'|'.join(source_kinds())}):.+"
    typed = matching(pattern, 'a source such as udp:roof, udpsec:pier_4, tcp:comar or "*"')(node)
    return re.sub("^uplink:", "udpsec:", typed)  # A station is one source, however it connects.


Source = Annotated[str, _source]


@dataclass(frozen=True, kw_only=True)
class Zone(Section):
    """One entry of `routing.zones`: a list of sources, or a set operation on other zones."""

    include: tuple[Source, ...] = ()
    union: tuple[Name, ...] = ()
    intersection: tuple[Name, ...] = ()
    difference: tuple[Name, ...] = ()

    def check(self, faults: Faults) -> None:
        if sum(map(self.gives, _OPERATIONS)) != 1:
            faults.add(self.place(), f"a zone needs exactly one of: {', '.join(_OPERATIONS)}")

    @property
    def definition(self) -> ZoneDefinition:
        operation = next(operation for operation in _OPERATIONS if self.gives(operation))
        return ZoneDefinition(operation, getattr(self, operation))


@dataclass(frozen=True, kw_only=True)
class Route(Section):
    """One entry of `routing.routes`, which sends the messages from a zone to some targets."""

    name: Name
    from_zone: Name
    to: tuple[str, ...] = ()

    def check(self, faults: Faults) -> None:
        if not self.gives("to"):
            faults.add(self.place(), "a route needs 'to'; list its targets, such as [udp:aishub]")


@dataclass(frozen=True, kw_only=True)
class Routing(Section):
    """The `routing` section, which decides which sources are sent to which forwarders."""

    zones: Mapping[str, Zone] | None = None
    routes: tuple[Route, ...] | None = None
    paused_targets: frozenset[str] = field(default=frozenset(), metadata=DERIVED)

    def check(self, faults: Faults) -> None:
        routes = self.routes or ()
        if len(self.zones or ()) > MAX_ZONES or len(routes) > MAX_ROUTES:
            faults.add(self.place(), f"over {MAX_ZONES} zones or {MAX_ROUTES} routes; merge some")
        first: dict[str, Route] = {}
        for route in routes:
            if first.setdefault(route.name, route) is not route:
                faults.add(route.place("name"), f"two routes are named '{route.name}'; rename one")

    @property
    def is_empty(self) -> bool:
        return self.zones is None and self.routes is None

    def without_targets(self, names: Collection[str]) -> "Routing":
        """Leave out these paused forwarders, which the routes may still name."""
        return replace(self, paused_targets=frozenset(names))

    def compile(self, forwarders: Sequence[ForwarderSettings]) -> RoutingTable | None:
        """Build the routing table, or raise a ConfigError that points to the faulty line.

        Returns None if the section is empty, as it is when all of it is commented out.
        """
        if self.is_empty:
            return None
        zones, routes = self.zones or {}, self.routes or ()
        targets = {forwarder.name: n for n, forwarder in enumerate(forwarders) if forwarder.id}
        known, definitions = targets.keys() | self.paused_targets, []
        for route in routes:
            names = (_present_name(name, known) for name in route.to)
            to = tuple(name for name in names if name not in self.paused_targets)
            definitions.append(RouteDefinition(route.name, route.from_zone, to))
        try:
            return RoutingTable(
                {name: zone.definition for name, zone in zones.items()}, definitions, targets
            )
        except RoutingError as error:
            if error.zone is not None:
                zone = zones[error.zone]
                place = zone.place(zone.definition.operation)
            else:
                route = routes[error.route or 0]
                place = route.place("to" if route.from_zone in zones else "from_zone")
            fix = f"; {suggest(error.unknown, error.known)}" if error.unknown is not None else ""
            raise ConfigError(Fault(place, f"{error}{fix}")) from None


def _present_name(target: str, known: Collection[str]) -> str:
    """A route still finds a forwarder whose type has been changed from udpsec to uplink."""
    as_uplink = re.sub("^udpsec:", "uplink:", target)
    return as_uplink if as_uplink in known and target not in known else target
