"""Keeps the conditions of a running service up to date, and gathers them into its verdict."""

from typing import Any

from aismixer.health.condition import InputStatus, Reason, State
from aismixer.health.status import Status
from aismixer.health.verdict import Assessment, Subject, Traffic, assess
from aismixer.ingress.input import InputContext
from aismixer.net.component import Component, record_condition
from aismixer.runtime.components import Components
from aismixer.runtime.other_hubs import OtherHubs
from aismixer.runtime.sources import Source, Sources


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
            source = self._sources[station.source_id]
            trouble = troubles.pop(station.source_id, None)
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
        """The sources whose input is still configured. This sets each one's `silence_limit`."""
        silence_limit = {each.counters: each.silence_limit for each in self._components.inputs}
        watched = []
        for source in self._sources.values():
            if source.counters.parent in silence_limit:
                source.silence_limit = silence_limit[source.counters.parent]
                watched.append(source)
        return watched

    def subjects(self) -> list[Subject]:
        """Everything that has a condition, in order from the antenna, as root causes come first."""
        components, context = self._components, self._context
        return [
            *(self.other_hubs.subjects() if self.other_hubs else ()),
            *(_subject(name, each.status) for name, each in context.feeders.items()),
            *map(_subject_of_component, components.inputs),
            *(
                _subject(each.title, each.status, each.shown_address)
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
        # A loss is sent as its code. Its text holds a count, and each change of that would cost a
        # ping.
        return [
            InputStatus(name, state, reason.text, loss.code if loss else "")
            for name, (state, reason, loss, _) in conditions
        ]


def _subject(title: str, status: Status, address: str = "") -> Subject:
    return Subject(title, status.condition, status.since, address)


def _subject_of_component(component: Component[Any]) -> Subject:
    return _subject(component.title, component.status, component.settings.address)
