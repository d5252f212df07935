"""Lists the parts of a running service that have a history."""

from collections.abc import Iterator

from aismixer.health.history import Name
from aismixer.health.tracker import Tracked
from aismixer.ingress.input import InputContext
from aismixer.runtime.components import Components
from aismixer.runtime.sources import Sources

_ROLES_IN_HISTORY = {"input": "input", "forwarder": "destination", "archive": "service"}


def tracked(components: Components, context: InputContext, sources: Sources) -> Iterator[Tracked]:
    for name, feeder in context.feeders.items():
        yield Tracked(Name("feeder", name), feeder.status)
    for each in components.still_open():
        if role := _ROLES_IN_HISTORY.get(each.settings.role):
            yield Tracked(Name(role, each.settings.name), each.status, each.meter, each.counters)
    for station in context.known_stations():
        meter = sources[station.source_id].meter
        yield Tracked(Name("station", station.source_id), station.status, meter, station.counters)
