"""`aismixerctl`'s tables."""

from collections.abc import Iterator, Sequence

from aismixer.cli.terminal import (
    BOLD,
    GREEN,
    RED,
    YELLOW,
    coloured,
    fit_to_width,
    note_line,
    wrapped,
)
from aismixer.health.condition import State
from aismixer.health.drops import Drop
from aismixer.health.report import (
    Counts,
    HubRow,
    Report,
    RoutingStatus,
    Row,
    SourceRow,
    StationRow,
    UplinkFigures,
)
from aismixer.health.verdict import Verdict
from aismixer.operations import Reloaded, SentLine
from aismixer.text import age, byte_size, counted, printable

_MOST_LISTED = 5
_MOST_SOURCES = 20
_OUTAGE_SHOWN_FOR = 3600
_COLOURS = {State.DOWN: RED, State.RECEIVING: GREEN, State.SENDING: GREEN, State.STARTING: YELLOW}


def stats(report: Report) -> Iterator[str]:
    yield from _verdict(report)
    for line in (report.reload_error or "").splitlines():
        yield note_line(f"the last reload was refused: {line}")
    yield from map(note_line, report.warnings[:_MOST_LISTED])
    yield from hubs(report)
    yield from _table("INPUT", report.inputs)
    yield from _table("STATION", report.stations)
    yield from _table("DESTINATION", report.destinations)
    yield from _table("SERVICE", [row for row in report.services if row.fix or row.kind != "http"])
    if sources := [source for source in report.sources if source.first_share is not None]:
        yield ""
        yield from _sources(sources)
    yield ""
    yield from _totals(report)


def hubs(report: Report) -> Iterator[str]:
    return _table("HUB", report.hubs)


def routing(status: RoutingStatus) -> Iterator[str]:
    state = "on" if status.enabled else "off: everything goes everywhere"
    yield f"routing is {state} (generation {status.generation})"
    if status.enabled:
        lists = {
            "zones": status.zone_names,
            "routes": status.route_names,
            "targets": status.target_ids,
        }
        for title, names in lists.items():
            yield wrapped(", ".join(names) or "none", f"{title:<9}")


def reloaded(outcome: Reloaded) -> Iterator[str]:
    yield "reloaded"
    yield from map(note_line, outcome.notes)


def watching(_: object) -> Iterator[str]:
    yield "watching what goes out; Ctrl-C ends this"


def sentence(sent: SentLine) -> str:
    return printable(f"{sent.source} > {','.join(sent.targets) or 'nowhere'}  {sent.line}")


def _verdict(report: Report) -> Iterator[str]:
    label = f"{report.verdict.upper():<7}"
    if report.verdict is Verdict.OK:
        yield coloured(wrapped(report.summary, label), GREEN)
        return
    if report.verdict is Verdict.CHECK:
        yield coloured(wrapped(report.summary, label), YELLOW)
    for problem in report.problems[:_MOST_LISTED]:
        yield coloured(wrapped(problem, label), RED)
    if more := report.problems[_MOST_LISTED:]:
        yield coloured(f"{label}and {len(more)} more, below", RED)
    yield "       `sudo aismixer doctor` says what to do"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def _by_reason(drops: Counts) -> str:
    commonest_first = sorted(drops, key=lambda reason: -drops[reason])
    return ", ".join(f"{reason} {drops[reason]:,}" for reason in commonest_first)


def _table(title: str, rows: Sequence[Row]) -> Iterator[str]:
    if not rows:
        return
    yield ""
    yield coloured(f"{title:<31} {'STATE':<10}{'FOR':>8}{'PER MIN':>12}{'TOTAL':>16}", BOLD)
    for row in rows:
        state = coloured(fit_to_width(row.state, 10), _COLOURS.get(row.state))
        figures = f"{age(row.age):>8}{_number(row.per_minute):>12}{_number(row.total):>16}"
        yield f"{fit_to_width(row.name, 31)} {state}{figures}"
        details = [_about_hub(row), row.reason] if isinstance(row, HubRow) else [row.reason]
        if (outage := row.last_outage) and outage.ago < _OUTAGE_SHOWN_FOR:
            when = f"for {age(outage.lasted)}, until {age(outage.ago)} ago"
            details.append(f"was down {when}: {outage.cause}")
        if row.drops:
            details.append(f"dropped: {_by_reason(row.drops)}")
        if row.uplink:
            details += _about_uplink(row, row.uplink)
        elif row.queued:
            details.append(f"waiting: {row.queued:,}")
        if isinstance(row, StationRow) and row.image:
            details.append(f"image {row.image.in_words()}")
        yield from (wrapped(detail, "    ") for detail in details if detail)


def _about_hub(hub: HubRow) -> str:
    facts = [
        hub.is_this_hub and "this hub",
        hub.verdict and f"verdict {hub.verdict}",
        hub.stations is not None and counted(hub.stations, "station"),
        hub.sends_alerts and "sends the alerts",
        hub.version and f"version {hub.version}",
    ]
    return ", ".join(fact for fact in facts if fact)


def _about_uplink(row: Row, uplink: UplinkFigures) -> list[str]:
    """Once a station is down, its hub knows only what its lag and its spool were before."""
    is_up, late = row.state is not State.DOWN, row.totals.get("late")
    flow = [
        is_up and uplink.lag is not None and f"lag {uplink.lag:.1f} s",
        is_up and f"backlog {uplink.backlog:,}",
        is_up and f"spooled {uplink.spooled:,}",
        late and f"{late:,} came late",
    ]
    used = f"{byte_size(uplink.bytes_today)} today, {byte_size(uplink.bytes_this_month)} this month"
    version = f"; version {uplink.version}" if uplink.version else ""
    return [", ".join(part for part in flow if part), f"data used: {used}{version}"]


def _sources(sources: list[SourceRow]) -> Iterator[str]:
    yield coloured(f"{'SOURCE':<31} {'FIRST':>6}{'NO ROUTE':>12}{'PER MIN':>12}{'TOTAL':>16}", BOLD)
    sources.sort(key=lambda source: -source.totals["messages"])
    for source in sources[:_MOST_SOURCES]:
        yield (
            f"{fit_to_width(source.name, 31)} {source.first_share:>6.0%}"
            f"{source.drops.get(Drop.NO_ROUTE, 0):>12,}{_number(source.per_minute):>12}"
            f"{source.totals['messages']:>16,}"
        )
        if source.stopped:
            yield "    was busy, and has stopped"
        if source.echoes:
            yield "    repeats all that the others bring: it overlaps them, or closes a loop"
    if more := sources[_MOST_SOURCES:]:
        yield f"and {len(more)} more; --json has them all"


def _totals(report: Report) -> Iterator[str]:
    assembler, deduplicator, secure = report.assembler, report.deduplicator, report.secure
    lost = assembler["expired"] + assembler["conflict"] + assembler["capacity_evicted"]
    yield wrapped(
        f"{assembler['complete']:,} joined, {lost:,} lost, {assembler['current_groups']:,} waiting",
        "multipart   ",
    )
    yield wrapped(
        f"{deduplicator['duplicates']:,} removed, {deduplicator['current_entries']:,} remembered, "
        f"{deduplicator['capacity_evicted']:,} forgotten early",
        "duplicates  ",
    )
    if secure:
        sessions = counted(secure["current_active"], "session")
        yield f"udpsec      {sessions}, {secure['current_pending']:,} pending"
    if report.log_lines_dropped:
        lines = counted(report.log_lines_dropped, "line")
        yield f"log         {lines} dropped, as the log did not take them in time"
    routed = "on" if report.routing.enabled else "off"
    yield f"aismixer    {report.version}, up {age(report.uptime)}, routing {routed}"
    if report.image:
        yield wrapped(report.image.in_words(), "image       ")
