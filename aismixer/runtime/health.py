"""The one health model. `aismixerctl`, `doctor`, systemd's status and the web all read this.

A report is plain JSON data. Counters go in as they were counted, so a new one needs no line here.
"""

import time
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from aismixer import __version__
from aismixer.config.endpoints import Endpoint
from aismixer.core.condition import State
from aismixer.core.meter import Meter
from aismixer.core.tally import Tally
from aismixer.core.text import counted
from aismixer.ingress.fan_in import BATCH_FRAMES, LANE_BATCHES
from aismixer.net.part import Outage, Part, Status
from aismixer.net.sockets import kernel_queue
from aismixer.runtime.service import Service
from aismixer.runtime.sources import Source

if TYPE_CHECKING:
    from aismixer.runtime.mixer import Mixer

Json = dict[str, Any]
_ECHO_SHARE = 0.9
_ECHO_MESSAGES = 50


def problems(service: Service[Any]) -> list[str]:
    """Everything that is down, nearest the antenna first."""
    intake, roster = service.intake, service.roster
    stations = intake.stations.known.values() if intake.stations else ()
    statuses = [
        *((name, feeder.status) for name, feeder in intake.feeders.items()),
        *((part.title, part.status) for part in roster.inputs),
        *((f"station {station.source_id}", station.status) for station in stations),
        *((part.title, part.status) for part in roster.destinations),
    ]
    return [
        f"{name} is down: {status.condition.reason}"
        for name, status in statuses
        if status.condition.state is State.DOWN
    ]


def losses(service: Service[Any]) -> list[str]:
    """What is up, yet loses messages. It must not pass for an empty sea."""
    now, roster = time.monotonic(), service.roster
    found = ((part.title, part.loss(now)) for part in (*roster.inputs, *roster.destinations))
    return [f"{title}: {loss}" for title, loss in found if loss]


def summary(service: Service[Any]) -> str:
    """One line that answers "is it working?"."""
    now, roster = time.monotonic(), service.roster
    if found := problems(service):
        return found[0] + (f" (and {len(found) - 1} more down)" if found[1:] else "")
    lost = losses(service)
    if any(part.meter.is_active(now) for part in roster.inputs):
        heard = sum(part.meter.per_minute(now) for part in roster.inputs)
        line = f"working: {heard:,.0f} messages a minute in"
    elif any(part.loss(now) for part in roster.inputs):
        line = "running, but nothing usable is arriving"
    else:
        line = "working, but quiet: no ships heard in the last minute"
    sending = sum(part.meter.is_active(now) for part in roster.destinations)
    if not roster.destinations:
        line += "; no forwarder is configured"
    else:
        line += f"; sending to {sending} of {counted(len(roster.destinations), 'destination')}"
    line += f"; {lost[0]}" if lost else ""
    return line + ("; the last reload was refused" if service.reload_error else "")


def report(mixer: "Mixer") -> Json:
    now = time.monotonic()
    mixer.refresh(now)
    intake, pipeline, found = mixer.intake, mixer.pipeline, problems(mixer)
    feeders = [
        _row(name, "feeder", "", feeder.status, now) for name, feeder in intake.feeders.items()
    ]
    return {
        "version": __version__,
        "station_id": mixer.setup.config.station_id,
        "uptime": round(now - mixer.started_at, 1),
        "ok": not found,
        "summary": summary(mixer),
        "problems": found,
        "losses": losses(mixer),
        "warnings": [str(warning) for warning in mixer.setup.warnings],
        "reload_error": mixer.reload_error,
        "config_modified": mixer.setup.modified,
        "inputs": [_part(part, now) for part in mixer.roster.inputs] + feeders,
        "stations": _stations(mixer, now),
        "destinations": [_part(part, now) for part in mixer.roster.destinations],
        "sources": _sources(pipeline.sources.values(), now),
        "routing": routing_status(mixer),
        "queue_limit": LANE_BATCHES * BATCH_FRAMES,
        "assembler": asdict(pipeline.processor.assembler.stats()),
        "deduplicator": asdict(pipeline.processor.deduplicator.stats()),
        "secure": asdict(intake.stations.hub.state.stats()) if intake.stations else None,
    }


def routing_status(mixer: "Mixer") -> Json:
    generation, table = mixer.pipeline.routing.snapshot()
    return {
        "generation": generation,
        "enabled": table is not None,
        "zone_names": list(table.zone_names if table else ()),
        "route_names": list(table.route_names if table else ()),
        "target_ids": list(table.target_names if table else ()),
    }


def _row(name: str, kind: str, address: str, status: Status, now: float) -> Json:
    return {
        "name": name,
        "kind": kind,
        "address": address,
        "state": status.condition.state.value,
        "reason": status.condition.reason,
        "age": round(max(0.0, now - status.since), 1),
        "last_outage": _outage(status.last_outage, now) if status.last_outage else None,
        "per_minute": None,
        "last_active": None,
        "total": None,
        "history": [],
        "totals": {},
        "drops": {},
    }


def _outage(outage: Outage, now: float) -> Json:
    cause, began, ended = outage
    return {"cause": cause, "lasted": round(ended - began, 1), "ago": round(max(0, now - ended), 1)}


def _counts(tally: Tally, meter: Meter, now: float) -> Json:
    return {
        "per_minute": round(meter.per_minute(now), 1),
        "last_active": None if meter.active_at is None else round(max(0, now - meter.active_at), 1),
        "totals": dict(tally.totals),
        "drops": dict(tally.drops),
    }


def _part(part: Part[Endpoint], now: float) -> Json:
    settings = part.settings
    return {
        **_row(settings.name, settings.kind, settings.address, part.status, now),
        **_counts(part.tally, part.meter, now),
        "total": part.tally.totals[part.counter],
        "history": list(part.meter.history),
        "queued": part.queued(),
        "kernel_queued_bytes": kernel_queue(part.listener)[0] if part.listener else 0,
    }


def _stations(mixer: "Mixer", now: float) -> list[Json]:
    rows = []
    for station in mixer.intake.stations.known.values() if mixer.intake.stations else ():
        source = mixer.pipeline.sources[station.source_id]
        heard = station.heard_at
        rows.append(
            {
                **_row(station.source_id, "station", station.address, station.status, now),
                **_counts(source.tally, source.meter, now),
                "total": source.tally.totals["messages"],
                "history": list(source.meter.history),
                "last_heard": None if heard is None else round(now - heard, 1),
                "inputs": [each._asdict() for each in station.inputs],
            }
        )
    return rows


def _sources(sources: Iterable[Source], now: float) -> list[Json]:
    """A source `echoes` if its repeats are about as many as all that the others bring first."""
    rows = [_source(source, now) for source in sources]
    firsts = [row["per_minute"] * (row["first_share"] or 0) for row in rows]
    total = sum(firsts)
    for row, own in zip(rows, firsts, strict=True):
        is_telling = row["totals"].get("duplicates", 0) >= _ECHO_MESSAGES
        row["echoes"] = is_telling and 0 < _ECHO_SHARE * (total - own) <= row["per_minute"] - own
    return rows


def _source(source: Source, now: float) -> Json:
    totals = source.tally.totals
    share = round(totals["first"] / totals["messages"], 4) if totals["messages"] else None
    return {"name": source.name, "first_share": share, **_counts(source.tally, source.meter, now)}
