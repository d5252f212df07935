"""The answer of /api/fleet: one row for each station, and for each other source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from aismixer.ais.geography import Position
from aismixer.chart.answers import CoverageSummary
from aismixer.chart.vessel_table import MAX_AGE
from aismixer.health.condition import State
from aismixer.health.history import Availability, Name
from aismixer.health.image import ImageStatus
from aismixer.health.meter import WINDOW
from aismixer.health.report import Counts, PastOutage, Report, SourceRow, StationRow, UplinkFigures
from aismixer.health.verdict import Verdict
from aismixer.web.overview import level_of

_BROKEN_FIRST = [Verdict.FAULT, Verdict.CHECK, Verdict.OK]
MOST_WITH_HISTORY = 100
"""In a larger fleet, the stations' histories would be most of the answer, so they are left out."""


@dataclass(frozen=True)
class Shares:
    """The share of the last day, week and month in which something was not down."""

    day: float | None
    week: float | None
    month: float | None


@dataclass(frozen=True, kw_only=True)
class FleetRow:
    """docs/reference/http-api.md describes each field."""

    name: str
    address: str = ""
    link: str
    hub: str | None = None
    level: Verdict = Verdict.OK
    state: State
    code: str = ""
    reason: str = ""
    fix: str = ""
    age: float | None = None
    last_outage: PastOutage | None = None
    last_heard: float | None
    per_minute: float | None = None
    total: int | None = None
    drops: Counts = field(default_factory=dict)
    recent_drops: Counts | None = None
    history: list[int] | None = None
    lost_history: list[int] | None = None
    uplink: UplinkFigures | None = None
    image: ImageStatus | None = None
    availability: Shares | None = None
    position: Position | None = None
    best_range: float | None = None
    sole_share: float | None = None


@dataclass(frozen=True)
class Fleet:
    """The rows of the fleet, with the broken ones first."""

    rows: list[FleetRow]


def fleet(
    report: Report,
    coverage: Mapping[str, CoverageSummary],
    availability: Mapping[Name, Availability],
) -> Fleet:
    rows = []
    for row, history_name in _rows(report, coverage):
        if up := availability.get(history_name):
            row = replace(row, availability=Shares(up.day, up.week, up.month))
        if heard := coverage.get(row.name):
            row = replace(
                row,
                position=heard.position,
                best_range=heard.best_range,
                sole_share=heard.sole_share,
            )
        rows.append(row)
    return Fleet(sorted(rows, key=lambda row: (_BROKEN_FIRST.index(row.level), row.name)))


def fleet_size(report: Report, coverage: Mapping[str, CoverageSummary]) -> int:
    names = {each.name for each in report.stations} | {each.name for each in _senders(report)}
    return len(names | _beyond_a_hub(report, coverage).keys())


def _rows(
    report: Report, coverage: Mapping[str, CoverageSummary]
) -> Iterator[tuple[FleetRow, Name]]:
    """Each row, and the name under which its history is kept."""
    named = {station.name for station in report.stations}
    with_history = len(report.stations) <= MOST_WITH_HISTORY
    other_hubs = {hub.name for hub in report.hubs if not hub.is_this_hub}
    for station in report.stations:
        row = _station_row(station, station.hub in other_hubs, with_history)
        yield row, Name("station", station.name)
    for source in _senders(report):
        if source.name not in named:
            named.add(source.name)
            yield _source_row(source), Name("input", source.input or "")
    for name, silence in _beyond_a_hub(report, coverage).items():
        if name not in named:
            state = _state_after(silence)
            age = silence if state is State.QUIET else None
            row = FleetRow(name=name, link="relayed", state=state, age=age, last_heard=silence)
            yield row, Name("station", name)


def _senders(report: Report) -> list[SourceRow]:
    """Return the sources that are not stations. This leaves out revoked stations too."""
    return [each for each in report.sources if each.input and not each.name.startswith("udpsec:")]


def _beyond_a_hub(report: Report, coverage: Mapping[str, CoverageSummary]) -> dict[str, float]:
    """Return the seconds of silence of each station that reaches us through another hub.

    Such a station is known only from its messages. One whose last message came straight to us is
    left out, since it is one of our own, or has been revoked.
    """
    direct = {
        each.name: each.last_active for each in report.sources if each.last_active is not None
    }
    return {
        name: heard.last_heard
        for name, heard in coverage.items()
        if name.startswith("udpsec:") and heard.last_heard is not None
        if heard.last_heard < min(direct.get(name, MAX_AGE), MAX_AGE)
    }


def _state_after(silence: float | None) -> State:
    return State.RECEIVING if silence is not None and silence < WINDOW else State.QUIET


def _link_of(station: StationRow, is_elsewhere: bool) -> str:
    if is_elsewhere:
        return "cluster"
    return "uplink" if station.uplink else "udpsec" if station.address else ""


def _station_row(station: StationRow, is_elsewhere: bool, with_history: bool) -> FleetRow:
    return FleetRow(
        name=station.name,
        address=station.address,
        link=_link_of(station, is_elsewhere),
        hub=station.hub,
        level=level_of(station),
        state=station.state,
        code=station.code,
        reason=station.reason,
        fix=station.fix,
        age=station.age,
        last_outage=station.last_outage,
        last_heard=station.last_heard,
        per_minute=station.per_minute,
        total=station.total,
        drops=station.drops,
        recent_drops=station.recent_drops,
        history=station.history if with_history else None,
        lost_history=station.lost_history if with_history else None,
        uplink=station.uplink,
        image=station.image,
    )


def _source_row(source: SourceRow) -> FleetRow:
    state = _state_after(source.last_active)
    return FleetRow(
        name=source.name,
        link=source.name.partition(":")[0],
        level=Verdict.CHECK if source.code else Verdict.OK,
        state=state,
        code=source.code,
        reason=source.reason,
        fix=source.fix,
        age=source.last_active if state is State.QUIET else None,
        last_heard=source.last_active,
        per_minute=source.per_minute,
        total=source.totals.get("messages", 0),
        drops=source.drops,
    )
