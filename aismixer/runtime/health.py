"""Gathers the conditions and counters of a running service into its verdict and its rows."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from aismixer.clock import Instant
from aismixer.config.endpoints import Endpoint
from aismixer.health.condition import InputStatus, Reason, State
from aismixer.health.counters import Counters
from aismixer.health.drops import DropClass
from aismixer.health.losses import RecentDrops
from aismixer.health.meter import Meter
from aismixer.health.report import PastOutage, Row, SourceRow, StationInput, StationRow
from aismixer.health.status import Status
from aismixer.health.verdict import Assessment, Subject, Traffic, assess
from aismixer.ingress.input import InputContext
from aismixer.net.component import Component, record_condition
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


class HealthMonitor:
    """Sees everything that has a condition: feeders, inputs, stations and destinations."""

    def __init__(self, components: Components, context: InputContext, sources: Sources) -> None:
        self._components, self._context, self._sources = components, context, sources
        self.other_hubs: OtherHubs | None = None
        self.reload_error: str | None = None

    def refresh(self, now: float) -> None:
        """Bring every rate and state up to date."""
        self._context.feeders.refresh(now)
        self._sources.sample(now)
        troubles = self._source_troubles(now)
        if self.other_hubs:
            self.other_hubs.locate_stations(now)
        for station in self._context.known_stations():
            source, trouble = (
                self._sources[station.source_id],
                troubles.pop(station.source_id, None),
            )
            condition = station.assess(now, source.meter.is_active(now))
            if station.elsewhere:
                source.excused_until = source.meter.active_at
            elif condition.state is not State.DOWN:
                since = source.meter.active_at if condition.state is State.QUIET else None
                condition = condition._replace(since=since, loss=trouble or condition.loss)
            record_condition(station.title, station.status, condition, now)
        by_input = {self._sources[name].counters.parent: each for name, each in troubles.items()}
        for each in self._components.inputs:
            each.source_trouble = by_input.get(each.counters)
        for component in self._components:
            component.refresh()

    def _source_troubles(self, now: float) -> dict[str, Reason]:
        found = ((source, source.trouble(now)) for source in self._watched_sources())
        return {source.name: trouble for source, trouble in found if trouble}

    def _watched_sources(self) -> list[Source]:
        """The sources whose input is still configured, each given that input's patience."""
        patience = {each.counters: each.patience for each in self._components.inputs}
        watched = []
        for source in self._sources.values():
            if source.counters.parent in patience:
                source.patience = patience[source.counters.parent]
                watched.append(source)
        return watched

    def subjects(self) -> list[Subject]:
        """The nearer to the antenna something is, the likelier it is to be the root cause."""
        components, context = self._components, self._context
        return [
            *(self.other_hubs.subjects() if self.other_hubs else ()),
            *(_subject(name, each.status) for name, each in context.feeders.items()),
            *map(_subject_of_component, components.inputs),
            *(
                _subject(each.title, each.status, _address(each))
                for each in context.known_stations()
            ),
            *map(_subject_of_component, [*components.destinations, *components.services]),
        ]

    def assess(self, now: float) -> Assessment:
        return assess(self.subjects(), self.traffic(now), self.reload_error is not None)

    def traffic(self, now: float) -> Traffic:
        inputs, destinations = self._components.inputs, self._components.destinations
        is_hearing = any(each.meter.is_active(now) for each in inputs)
        return Traffic(
            sum(each.meter.per_minute(now) for each in inputs) if is_hearing else None,
            any(each.status.condition.loss for each in inputs),
            sum(each.meter.is_active(now) for each in destinations),
            len(destinations),
        )

    def input_statuses(self) -> list[InputStatus]:
        """How our inputs and feeders are, in the form in which another process is told."""
        conditions = [
            (each.settings.name, each.status.condition) for each in self._components.inputs
        ]
        conditions += [
            (name, each.status.condition) for name, each in self._context.feeders.items()
        ]
        # A loss goes by its code. Its words hold a count, and each change would cost a ping.
        return [
            InputStatus(name, state, reason.text, loss.code if loss else "")
            for name, (state, reason, loss, _) in conditions
        ]

    def rows(self, now: float) -> Rows:
        feeders = [
            Row(name=name, kind="feeder", address="", **state_fields(feeder.status, now))
            for name, feeder in self._context.feeders.items()
        ]
        inputs = {each.counters: each.settings.name for each in self._components.inputs}
        return Rows(
            [_component_row(each, now) for each in self._components.inputs] + feeders,
            self._station_rows(now),
            [_component_row(each, now) for each in self._components.destinations],
            [_component_row(each, now) for each in self._components.services],
            _source_rows(self._sources.values(), inputs, now),
        )

    def _station_rows(self, now: float) -> list[StationRow]:
        instant = Instant(now, self._context.clock.time())
        return [self._station_row(each, instant) for each in self._context.known_stations()]

    def _station_row(self, station: "KnownStation", instant: Instant) -> StationRow:
        """Of a station on another hub, the rate is that hub's, and the totals are our own."""
        now, source = instant.monotonic, self._sources[station.source_id]
        figures = _figures(station.counters, source.meter, source.drops, now)
        uplink, inputs = station.uplink, station.inputs
        if station.elsewhere:
            figures["per_minute"], uplink, inputs = station.elsewhere.per_minute, None, []
        return StationRow(
            name=station.source_id,
            kind="station",
            address=_address(station),
            hub=self.other_hubs.hub_of(station, now) if self.other_hubs else None,
            uplink=uplink.figures(instant) if uplink else None,
            image=None if station.elsewhere else station.image,
            last_heard=_age(station.heard_anywhere_at, now),
            inputs=[StationInput(name=s.name, state=s.state, reason=s.reason) for s in inputs],
            **state_fields(station.status, now),
            **figures,
        )


def _address(station: "KnownStation") -> str:
    return station.elsewhere.address if station.elsewhere else station.address


def _subject(title: str, status: Status, address: str = "") -> Subject:
    return Subject(title, status.condition, status.since, address)


def _subject_of_component(component: Component[Any]) -> Subject:
    return _subject(component.title, component.status, component.settings.address)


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
    """A source `echoes` if its duplicates are about as many as all that the others bring first."""
    measured = [
        (each, round(each.meter.per_minute(now), 1), _first_share(each)) for each in sources
    ]
    all_firsts = sum(rate * (share or 0) for _, rate, share in measured)
    rows = []
    for source, rate, share in measured:
        totals, own_firsts = source.counters.totals, rate * (share or 0)
        is_telling = totals.get("duplicates", 0) >= _ECHO_MESSAGES
        its_input = inputs.get(source.counters.parent) if source.counters.parent else None
        trouble = (source.trouble(now) if its_input else None) or Reason("")
        rows.append(
            SourceRow(
                name=source.name,
                first_share=share,
                echoes=is_telling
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
