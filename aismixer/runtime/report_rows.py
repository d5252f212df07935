"""Turns the conditions and counters of a running service into the rows of its health report."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from aismixer.clock import Instant
from aismixer.config.endpoints import Endpoint
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import DropClass
from aismixer.health.losses import RecentDrops
from aismixer.health.meter import Meter
from aismixer.health.report import PastOutage, Row, SourceRow, StationInput, StationRow
from aismixer.health.status import Status
from aismixer.ingress.input import InputContext
from aismixer.net.component import Component
from aismixer.net.sockets import kernel_queue
from aismixer.runtime.components import Components
from aismixer.runtime.other_hubs import OtherHubs
from aismixer.runtime.sources import Source, Sources

if TYPE_CHECKING:
    from aismixer.ingress.stations import KnownStation

_ECHO_SHARE = 0.9
_ECHO_MESSAGES = 50


class Rows(NamedTuple):
    """The rows of the health report. Feeders stand among the inputs."""

    inputs: list[Row]
    stations: list[StationRow]
    destinations: list[Row]
    services: list[Row]
    sources: list[SourceRow]


def make_rows(
    components: Components,
    context: InputContext,
    sources: Sources,
    other_hubs: OtherHubs | None,
    now: float,
) -> Rows:
    feeders = [
        Row(name=name, kind="feeder", address="", **state_fields(feeder.status, now))
        for name, feeder in context.feeders.items()
    ]
    inputs = {each.counters: each.settings.name for each in components.inputs}
    instant = Instant(now, context.clock.time())
    return Rows(
        [_component_row(each, now) for each in components.inputs] + feeders,
        [
            _station_row(each, sources[each.source_id], other_hubs, instant)
            for each in context.known_stations()
        ],
        [_component_row(each, now) for each in components.destinations],
        [_component_row(each, now) for each in components.services],
        _source_rows(sources.values(), inputs, now),
    )


def _station_row(
    station: "KnownStation", source: Source, other_hubs: OtherHubs | None, instant: Instant
) -> StationRow:
    """For a station on another hub, the rate is that hub's, and the totals are our own."""
    now = instant.monotonic
    figures = _figures(station.counters, source.meter, source.drops, now)
    uplink, inputs = station.uplink, station.inputs
    if station.elsewhere:
        figures["per_minute"], uplink, inputs = station.elsewhere.per_minute, None, []
    return StationRow(
        name=station.source_id,
        kind="station",
        address=station.shown_address,
        hub=other_hubs.hub_of(station, now) if other_hubs else None,
        uplink=uplink.figures(instant) if uplink else None,
        image=None if station.elsewhere else station.image,
        last_heard=_age(station.heard_anywhere_at, now),
        inputs=[StationInput(name=s.name, state=s.state, reason=s.reason) for s in inputs],
        **state_fields(station.status, now),
        **figures,
    )


def _age(then: float | None, now: float) -> float | None:
    return None if then is None else round(max(0.0, now - then), 1)


def state_fields(status: Status, now: float) -> dict[str, Any]:
    """The fields of a row that come from a status."""
    reason, outage = status.condition.shown, status.last_outage
    return {
        "state": status.condition.state,
        "code": reason.code,
        "reason": reason.text,
        "fix": reason.fix,
        "needs_a_look": status.condition.loss is not None,
        "age": _age(status.since, now),
        "last_outage": outage
        and PastOutage(
            cause=outage.cause.text,
            lasted=round(outage.ended - outage.began, 1),
            ago=_age(outage.ended, now) or 0.0,
        ),
    }


def _figures(counters: Counters, meter: Meter, recent: RecentDrops, now: float) -> dict[str, Any]:
    """The fields of a row that come from counting."""
    return {
        "total": meter.total,
        "per_minute": round(meter.per_minute(now), 1),
        "last_active": _age(meter.active_at, now),
        "history": list(meter.history),
        "totals": dict(counters.totals),
        "drops": dict(counters.drops),
        "recent_drops": dict(recent.of_class(*DropClass)),
        "lost_history": recent.lost_history(len(meter.history), meter.history_ends_at),
    }


def _component_row(component: Component[Endpoint], now: float) -> Row:
    settings, listener = component.settings, component.listener
    return Row(
        name=settings.name,
        kind=settings.kind,
        address=settings.address,
        queued=component.queued(),
        uplink=component.uplink_figures(),
        kernel_queued_bytes=kernel_queue(listener)[0] if listener else 0,
        **state_fields(component.status, now),
        **_figures(component.counters, component.meter, component.recent_drops, now),
    )


def _source_rows(
    sources: Iterable[Source], inputs: Mapping[Counters, str], now: float
) -> list[SourceRow]:
    """The row of each source.

    A source `echoes` if it repeats nearly every message that the other sources bring first, which
    suggests that our own output is being fed back to us.
    """
    measured = [
        (each, round(each.meter.per_minute(now), 1), _first_share(each)) for each in sources
    ]
    all_firsts = sum(rate * (share or 0) for _, rate, share in measured)
    rows = []
    for source, rate, share in measured:
        totals, own_firsts = source.counters.totals, rate * (share or 0)
        has_enough_duplicates = totals.get("duplicates", 0) >= _ECHO_MESSAGES
        its_input = inputs.get(source.counters.parent) if source.counters.parent else None
        trouble = (source.trouble(now) if its_input else None) or Reason("")
        rows.append(
            SourceRow(
                name=source.name,
                first_share=share,
                echoes=has_enough_duplicates
                and 0 < _ECHO_SHARE * (all_firsts - own_firsts) <= rate - own_firsts,
                stopped=its_input is not None and source.has_stopped(now),
                input=its_input,
                code=trouble.code,
                reason=trouble.text,
                fix=trouble.fix,
                per_minute=rate,
                last_active=_age(source.meter.active_at, now),
                totals=dict(totals),
                drops={str(drop): count for drop, count in source.counters.drops.items()},
            )
        )
    return rows


def _first_share(source: Source) -> float | None:
    totals = source.counters.totals
    return round(totals["first"] / totals["messages"], 4) if totals["messages"] else None
