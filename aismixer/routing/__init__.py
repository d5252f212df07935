"""Which sources reach which destinations. Like the core, this does no I/O."""

from aismixer.routing.state import RoutingSnapshot, RoutingState, StaleGenerationError
from aismixer.routing.table import RouteDefinition, RoutingError, RoutingTable
from aismixer.routing.zones import ZoneDefinition

__all__ = [
    "RouteDefinition",
    "RoutingError",
    "RoutingSnapshot",
    "RoutingState",
    "RoutingTable",
    "StaleGenerationError",
    "ZoneDefinition",
]
