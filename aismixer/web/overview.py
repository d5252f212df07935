"""The answer of /api/overview: the report without its many stations, and what needs a look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aismixer.ais.geography import Position
from aismixer.health.condition import State
from aismixer.health.image import ImageStatus
from aismixer.health.report import HubRow, Report, Row
from aismixer.health.verdict import Verdict

_RELOAD_FIX = "correct the config, check it with `sudo aismixer check`, and reload"


@dataclass(frozen=True, kw_only=True)
class Attention:
    """Something that is down, or is losing messages."""

    level: Verdict
    group: str
    name: str
    address: str = ""
    code: str
    reason: str
    fix: str
    age: float | None = None


@dataclass(frozen=True)
class Tiles:
    """Where the map's background comes from."""

    url: str
    attribution: str


@dataclass(frozen=True, kw_only=True)
class Overview:
    """The answer's fields. Only stations that are in trouble add to its size."""

    version: str
    station_id: str | None
    uptime: float
    verdict: Verdict
    summary: str
    warnings: list[str]
    attention: list[Attention]
    hubs: list[HubRow]
    inputs: list[Row]
    destinations: list[Row]
    services: list[Row]
    fleet_size: int
    antenna: Position | None
    has_archive: bool
    tiles: Tiles | None
    image: ImageStatus | None


def level_of(row: Row) -> Verdict:
    if row.state is State.DOWN:
        return Verdict.FAULT
    return Verdict.CHECK if row.needs_a_look else Verdict.OK


def overview(
    report: Report, fleet_size: int, antenna: Position | None, tiles: Tiles | None
) -> Overview:
    return Overview(
        version=report.version,
        station_id=report.station_id,
        uptime=report.uptime,
        verdict=report.verdict,
        summary=report.summary,
        warnings=report.warnings,
        attention=sorted(_attention(report), key=lambda each: each.level is not Verdict.FAULT),
        hubs=report.hubs,
        inputs=report.inputs,
        destinations=report.destinations,
        services=report.services,
        fleet_size=fleet_size,
        antenna=antenna,
        has_archive=any(row.kind == "archive" for row in report.services),
        tiles=tiles,
        image=report.image,
    )


def _attention(report: Report) -> Iterator[Attention]:
    if report.reload_error:
        yield Attention(
            level=Verdict.CHECK,
            group="config",
            name="reload",
            code="reload_refused",
            reason=f"the last reload was refused: {report.reload_error}",
            fix=_RELOAD_FIX,
        )
    named = {row.name for row in (*report.inputs, *report.stations)}
    senders = [each for each in report.sources if each.code and each.name not in named]
    # An input that only repeats one of its senders' trouble is left out, as the sender's says more.
    repeats = {(each.input, each.code) for each in senders}
    yield from _troubled("hub", report.hubs)
    yield from _troubled("input", [r for r in report.inputs if (r.name, r.code) not in repeats])
    yield from _troubled("station", report.stations)
    for each in senders:
        yield Attention(
            level=Verdict.CHECK,
            group="source",
            name=each.name,
            code=each.code,
            reason=each.reason,
            fix=each.fix,
        )
    yield from _troubled("destination", report.destinations)
    yield from _troubled("service", report.services)


def _troubled(group: str, rows: Sequence[Row]) -> Iterator[Attention]:
    for row in rows:
        if (level := level_of(row)) is not Verdict.OK:
            yield Attention(
                level=level,
                group=group,
                name=row.name,
                address=row.address,
                code=row.code,
                reason=row.reason,
                fix=row.fix,
                age=row.age if level is Verdict.FAULT else None,
            )
