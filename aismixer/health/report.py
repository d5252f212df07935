"""The health report. Its fields are released: docs/reference/control.md describes each one.

Times are in seconds. Counters appear as they were counted, so a new one needs no field here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from aismixer.health.condition import State
from aismixer.health.image import ImageStatus
from aismixer.health.verdict import Verdict

Counts = Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class PastOutage:
    """An outage that has ended."""

    cause: str
    lasted: float
    ago: float


@dataclass(frozen=True, kw_only=True)
class UplinkFigures:
    """How an uplink stands. Only its station knows the `hub`, and only its hub the `lag`."""

    hub: str | None = None
    version: str | None = None
    lag: float | None = None
    spooled: int
    backlog: int
    progress: float | None
    time_left: float | None
    bytes_today: int
    bytes_this_month: int


@dataclass(frozen=True, kw_only=True)
class Row:
    """An input, feeder, destination or service. A feeder has no figures of its own."""

    name: str
    kind: str
    address: str
    state: State
    code: str
    reason: str
    fix: str
    age: float
    last_outage: PastOutage | None
    total: int | None = None
    per_minute: float | None = None
    last_active: float | None = None
    history: list[int] = field(default_factory=list)
    totals: Counts = field(default_factory=dict)
    drops: Counts = field(default_factory=dict)
    queued: int = 0
    kernel_queued_bytes: int = 0
    uplink: UplinkFigures | None = None
    needs_a_look: bool = False
    recent_drops: Counts = field(default_factory=dict)
    lost_history: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class StationInput:
    """One input of a station, as the station last described it."""

    name: str
    state: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class StationRow(Row):
    """A station, as its hub sees it."""

    last_heard: float | None
    inputs: list[StationInput]
    hub: str | None = None
    """In a cluster, the hub to which it is connected."""
    image: ImageStatus | None = None


@dataclass(frozen=True, kw_only=True)
class HubRow(Row):
    """A hub of the cluster. One of which there is no current news has no figures and no verdict."""

    is_this_hub: bool = False
    verdict: Verdict | None = None
    version: str | None = None
    station_id: str | None = None
    stations: int | None = None
    sends_alerts: bool = False
    differences: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SourceRow:
    """What one source has brought."""

    name: str
    first_share: float | None
    echoes: bool
    stopped: bool
    per_minute: float
    last_active: float | None
    totals: Counts
    drops: Counts
    input: str | None = None
    code: str = ""
    reason: str = ""
    fix: str = ""


@dataclass(frozen=True, kw_only=True)
class RoutingStatus:
    """The routing in force. `target_ids` holds the targets' names."""

    generation: int
    enabled: bool
    zone_names: list[str]
    route_names: list[str]
    target_ids: list[str]


@dataclass(frozen=True, kw_only=True)
class Report:
    """Everything that a running mixer can say about itself."""

    version: str
    engine: str
    station_id: str | None
    uptime: float
    verdict: Verdict
    ok: bool
    summary: str
    problems: list[str]
    losses: list[str]
    warnings: list[str]
    reload_error: str | None
    config_modified: float
    inputs: list[Row]
    stations: list[StationRow]
    destinations: list[Row]
    services: list[Row]
    sources: list[SourceRow]
    routing: RoutingStatus
    queue_limit: int
    log_lines_dropped: int
    assembler: Counts
    deduplicator: Counts
    secure: Counts | None
    hubs: list[HubRow] = field(default_factory=list)
    image: ImageStatus | None = None
