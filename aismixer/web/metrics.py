"""The health report as Prometheus metrics. Whatever is counted appears here by itself."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from aismixer.web.views import Json

_GROUPS = {
    "inputs": "input",
    "stations": "station",
    "destinations": "destination",
    "sources": "source",
}


def render(report: Json) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Report(report))
    return generate_latest(registry)


class _Report(Collector):
    def __init__(self, report: Json) -> None:
        self._families: dict[str, Metric] = {}
        self._gauge("info", "The running version.", 1, version=report["version"])
        self._gauge("healthy", "1 unless something is down.", report["ok"])
        self._gauge("uptime_seconds", "Time since the start.", report["uptime"])
        self._gauge("reload_refused", "1 if the last reload was.", bool(report["reload_error"]))
        self._gauge("routing_generation", "Changes of routing.", report["routing"]["generation"])
        for group, label in _GROUPS.items():
            seen: Counter[str] = Counter()
            for row in report[group]:
                seen[row["name"]] += 1  # Two forwarders with no id can share an address.
                suffix = f"#{seen[row['name']]}" if seen[row["name"]] > 1 else ""
                self._row(label, row, {label: row["name"] + suffix})
        for owner in ("assembler", "deduplicator", "secure"):
            for name, value in (report[owner] or {}).items():
                add = self._gauge if name.startswith(("current_", "peak_")) else self._counter
                add(f"{owner}_{name}", f"{owner.title()}: {name.replace('_', ' ')}.", value)

    def collect(self) -> Iterator[Metric]:
        return iter(self._families.values())

    def _row(self, kind: str, row: Json, labels: dict[str, str]) -> None:
        if "state" in row:
            self._gauge(f"{kind}_up", "0 while it is down.", row["state"] != "down", **labels)
            self._gauge(f"{kind}_state", "Its state.", 1, state=row["state"], **labels)
        if "queued" in row:
            self._gauge(f"{kind}_queued", "Frames or messages waiting.", row["queued"], **labels)
        for name, value in row["totals"].items():
            self._counter(f"{kind}_{name}", f"For each {kind}: {name}.", value, **labels)
        for reason, value in row["drops"].items():
            self._counter(f"{kind}_dropped", "Drops, by reason.", value, reason=reason, **labels)

    def _gauge(self, name: str, text: str, value: float, /, **labels: str) -> None:
        self._family(name, text, "gauge").add_sample(f"aismixer_{name}", labels, value)

    def _counter(self, name: str, text: str, value: float, /, **labels: str) -> None:
        self._family(name, text, "counter").add_sample(f"aismixer_{name}_total", labels, value)

    def _family(self, name: str, text: str, kind: str) -> Metric:
        if name not in self._families:
            self._families[name] = Metric(f"aismixer_{name}", text, kind)
        return self._families[name]
