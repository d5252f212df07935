"""Ties a cluster to the running service: what this hub says of itself, and what it shows of others.

This module is imported only when there is a cluster.
"""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from aismixer import __version__
from aismixer.cluster.record import Record, SubjectRecord, fingerprint
from aismixer.cluster.service import Cluster
from aismixer.cluster.view import Presence, condition_of
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.load import Setup
from aismixer.config.section import Section
from aismixer.health import cluster_reasons, reasons
from aismixer.health.condition import Condition, State
from aismixer.health.report import HubRow
from aismixer.health.status import Status
from aismixer.health.verdict import Assessment, Subject
from aismixer.ingress.elsewhere import Elsewhere
from aismixer.ingress.input import InputContext
from aismixer.runtime.health import HealthMonitor
from aismixer.runtime.pipeline import Pipeline
from aismixer.runtime.report_rows import state_fields

if TYPE_CHECKING:  # It needs cryptography, which a hub with no stations does without.
    from aismixer.ingress.stations import KnownStation

_UNPUBLISHED_TITLES = ("cluster", "alerts")
"""The titles of the subjects that are not published, because they concern only the hub itself."""


class Clustering:
    """The health monitor's view of the other hubs. `configure` it at each change of setup."""

    def __init__(
        self,
        cluster: Cluster,
        context: InputContext,
        pipeline: Pipeline,
        health: HealthMonitor,
        started_at: float,
    ) -> None:
        self.cluster, self.membership = cluster, cluster.membership
        self._context, self._pipeline, self._health = context, pipeline, health
        self._view, self._started_at = cluster.membership.view, started_at
        self._own_status = Status(started_at)
        self._settings = Record()

    def configure(self, setup: Setup) -> None:
        config, pipeline = setup.config, self._pipeline
        self._settings = Record(
            version=__version__,
            station_id=config.station_id,
            station_keys={name: fingerprint(key) for name, key in setup.stations.items()},
            destinations={
                each.name: _settings_fingerprint(each)
                for each in config.forwarders
                if each.is_shared
            },
            dedup=f"{config.dedup.key} {config.dedup.ttl:g}",
        )
        self.cluster.claims.configure(config, pipeline.destinations, pipeline.send_parcels)
        self.membership.publish(self._describe)
        pipeline.claims, self._health.other_hubs = self.cluster.claims, self

    def detach(self) -> None:
        """A reload has taken this hub out of the cluster."""
        self.cluster.leave()
        self._pipeline.claims = self._health.other_hubs = None
        for station in self._context.known_stations():
            station.elsewhere = None

    def locate_stations(self, now: float) -> None:
        found = self._view.station_locations()
        anywhere = None
        if not self._view.has_seen_store:
            unknown = Condition(State.STARTING, cluster_reasons.station_unknown(None))
            anywhere = Elsewhere(None, unknown, self._started_at)
        for station in self._context.known_stations():
            station.note_elsewhere(found.get(station.title, anywhere), now)

    def hub_of(self, station: "KnownStation", now: float) -> str | None:
        if station.elsewhere:
            return station.elsewhere.hub
        return self._view.hub if station.is_present(now) else None

    def subjects(self) -> list[Subject]:
        return [
            Subject(each.title, each.status.condition, each.status.since)
            for each in self._view.peers
        ]

    def all_hubs_subjects(self) -> list[Subject]:
        """The subjects of every hub. Each reason names its hub, as any hub may send the alert."""
        stations = {each.title for each in self._context.known_stations()}
        hubs = {each.title for each in self._view.peers}
        own = [
            each if each.title in stations or each.title in hubs else self._on_this_hub(each)
            for each in self._health.subjects()
        ]
        # Another hub may have told people that this one is down.
        itself = Subject(f"hub {self._view.hub}", Condition(State.QUIET, reasons.WORKING))
        return self._view.merged_with([itself, *own], stations)

    def warnings(self) -> list[str]:
        return [
            f"hub {peer.name} differs from this one: {'; '.join(peer.differences)}"
            for peer in self._view.peers
            if peer.differences
        ]

    def rows(self, assessment: Assessment, now: float) -> list[HubRow]:
        own = replace(self._summary(assessment, now), sends_alerts=self._view.own.sends_alerts)
        self._own_status.update(condition_of(own, []), now)
        rows = [_row(self._view.hub, self._own_status, own, now, is_this_hub=True)]
        for peer in self._view.peers:
            is_current = peer.presence is Presence.ALIVE and peer.is_readable
            record = peer.record if is_current else None
            rows.append(_row(peer.name, peer.status, record, now, differences=peer.differences))
        return rows

    def _describe(self) -> Record:
        now = self._context.clock.monotonic()
        left_out = {
            *_UNPUBLISHED_TITLES,
            *(each.title for each in self._view.peers),
            *(each.title for each in self._context.known_stations() if each.elsewhere),
        }
        parts = [
            SubjectRecord.of(s, now) for s in self._health.subjects() if s.title not in left_out
        ]
        return replace(self._summary(self._health.assess(now), now), parts=parts)

    def _summary(self, assessment: Assessment, now: float) -> Record:
        sources = self._pipeline.sources
        return replace(
            self._settings,
            uptime=round(now - self._started_at, 3),
            verdict=assessment.verdict,
            summary=assessment.summary,
            per_minute=round(self._health.traffic(now).heard_per_minute or 0.0, 1),
            present={
                each.title: round(sources[each.source_id].meter.per_minute(now), 1)
                for each in self._context.known_stations()
                if each.is_present(now) and not each.elsewhere
            },
        )

    def _on_this_hub(self, subject: Subject) -> Subject:
        hub, (state, reason, loss, since) = self._view.hub, subject.condition
        loss = loss and cluster_reasons.on_hub(hub, loss)
        condition = Condition(state, cluster_reasons.on_hub(hub, reason), loss, since)
        return subject._replace(condition=condition)


def _settings_fingerprint(settings: ForwarderSettings) -> str:
    """A fingerprint of the settings that decide what a shared destination is sent.

    Hubs of different releases compare these, so a new key must not change it until it is used.
    """
    alike = settings.address, settings.format, settings.tags, settings.own_ship, settings.filter
    return fingerprint(json.dumps(alike, sort_keys=True, default=_without_defaults).encode())


def _without_defaults(section: Section) -> dict[str, object]:
    return {
        key: value
        for key, (_, default) in section.keys().items()
        if (value := getattr(section, key)) != default
    }


def _row(name: str, status: Status, record: Record | None, now: float, **more: Any) -> HubRow:
    """A hub's row in the report. It has figures only if there is a current record."""
    if record:
        more |= {
            "per_minute": record.per_minute,
            "verdict": record.verdict,
            "version": record.version,
            "station_id": record.station_id,
            "stations": len(record.present),
            "sends_alerts": record.sends_alerts,
        }
    return HubRow(name=name, kind="hub", address="", **state_fields(status, now), **more)
