"""The health report as Prometheus metrics. Whatever is counted appears here by itself."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from aismixer.health.condition import State
from aismixer.health.image import ImageStatus
from aismixer.health.report import Counts, HubRow, Report, Row, SourceRow
from aismixer.health.verdict import Verdict

_UPLINK_GAUGES = {
    "lag": ("lag_seconds", "The age of the oldest message in its latest live batch."),
    "spooled": ("spooled", "Messages that the station holds, and the hub has not acknowledged."),
    "backlog": ("backlog", "Messages that are still to be sent late."),
    "time_left": ("backlog_seconds", "An estimate of the time that the backlog will take."),
    "bytes_today": ("used_today_bytes", "The uplink's traffic in this day, in UTC."),
    "bytes_this_month": ("used_this_month_bytes", "The uplink's traffic in this month, in UTC."),
}


def render(report: Report) -> bytes:
    registry = CollectorRegistry()
    registry.register(_ReportCollector(report))
    return generate_latest(registry)


class _ReportCollector(Collector):
    def __init__(self, report: Report) -> None:
        self._families: dict[str, Metric] = {}
        self._gauge("info", "The running version.", 1, version=report.version)
        self._image("image", report.image)
        self._gauge("healthy", "1 unless something is down.", report.ok)
        for verdict in Verdict:
            self._gauge(
                "verdict", "1 for the present verdict.", report.verdict is verdict, verdict=verdict
            )
        self._counter(
            "log_lines_dropped", "Lines that the log did not take.", report.log_lines_dropped
        )
        self._gauge("uptime_seconds", "Time since the start.", report.uptime)
        self._gauge("reload_refused", "1 if the last reload was.", bool(report.reload_error))
        self._gauge("routing_generation", "Changes of routing.", report.routing.generation)
        self._rows("input", report.inputs)
        self._rows("station", report.stations)
        self._rows("destination", report.destinations)
        self._rows("service", report.services)
        self._rows("hub", report.hubs)
        for station in report.stations:
            if station.hub:
                text = "1 for the hub to which it is connected."
                self._gauge("station_hub", text, 1, station=station.name, hub=station.hub)
            self._image("station_image", station.image, station=station.name)
        self._rows("source", report.sources)
        self._statistics("assembler", report.assembler)
        self._statistics("deduplicator", report.deduplicator)
        self._statistics("secure", report.secure or {})

    def collect(self) -> Iterator[Metric]:
        return iter(self._families.values())

    def _rows(self, kind: str, rows: Sequence[Row | SourceRow]) -> None:
        seen: Counter[str] = Counter()
        for row in rows:
            seen[row.name] += 1  # Two forwarders with no id can share an address.
            suffix = f"#{seen[row.name]}" if seen[row.name] > 1 else ""
            self._row(kind, row, {kind: row.name + suffix})

    def _row(self, kind: str, row: Row | SourceRow, labels: dict[str, str]) -> None:
        if isinstance(row, Row):
            self._gauge(f"{kind}_up", "0 while it is down.", row.state is not State.DOWN, **labels)
            self._gauge(f"{kind}_state", "Its state.", 1, state=row.state, **labels)
            if row.kind not in ("feeder", "station", "hub"):
                self._gauge(f"{kind}_queued", "Frames or messages waiting.", row.queued, **labels)
            for field, (name, text) in _UPLINK_GAUGES.items() if row.uplink else ():
                if (figure := getattr(row.uplink, field)) is not None:
                    self._gauge(f"{kind}_{name}", text, figure, **labels)
        if isinstance(row, HubRow):
            self._hub(row, labels)
        for name, value in row.totals.items():
            self._counter(f"{kind}_{name}", f"For each {kind}: {name}.", value, **labels)
        for reason, value in row.drops.items():
            self._counter(f"{kind}_dropped", "Drops, by reason.", value, reason=reason, **labels)

    def _image(self, kind: str, image: ImageStatus | None, **labels: str) -> None:
        if image:
            facts = {"version": image.version, "board": image.board, "slot": image.slot}
            self._gauge(f"{kind}_info", "The Pi image that it runs.", 1, **facts, **labels)
        if image and (update := image.last_update):
            facts = {"version": update.version, "outcome": update.outcome, "code": update.code}
            text = "The Unix time at which its last update came to this outcome."
            self._gauge(f"{kind}_last_update_seconds", text, update.time, **facts, **labels)

    def _hub(self, hub: HubRow, labels: dict[str, str]) -> None:
        text = "1 if its forwarders, keys or dedup settings differ from this hub's."
        self._gauge("hub_differs", text, bool(hub.differences), **labels)
        self._gauge("hub_sends_alerts", "1 if it sends the alerts.", hub.sends_alerts, **labels)
        if hub.verdict:
            self._gauge("hub_verdict", "Its own verdict.", 1, verdict=hub.verdict, **labels)
        if hub.stations is not None:
            self._gauge("hub_stations", "The stations connected to it.", hub.stations, **labels)

    def _statistics(self, owner: str, counts: Counts) -> None:
        for name, value in counts.items():
            add = self._gauge if name.startswith(("current_", "peak_")) else self._counter
            add(f"{owner}_{name}", f"{owner.title()}: {name.replace('_', ' ')}.", value)

    def _gauge(self, name: str, text: str, value: float, /, **labels: str) -> None:
        self._family(name, text, "gauge").add_sample(f"aismixer_{name}", labels, value)

    def _counter(self, name: str, text: str, value: float, /, **labels: str) -> None:
        self._family(name, text, "counter").add_sample(f"aismixer_{name}_total", labels, value)

    def _family(self, name: str, text: str, kind: str) -> Metric:
        if name not in self._families:
            self._families[name] = Metric(f"aismixer_{name}", text, kind)
        return self._families[name]
