"""`aismixerctl`'s tables."""

from collections.abc import Iterator

from aismixer.cli.terminal import BOLD, GREEN, RED, YELLOW, fitted, painted, wrapped
from aismixer.control.protocol import Json
from aismixer.core.text import age, counted, printable

_MOST_SOURCES = 20
_OUTAGE_SHOWN_FOR = 3600
_COLOURS = {"down": RED, "receiving": GREEN, "sending": GREEN, "starting": YELLOW}


def stats(report: Json) -> Iterator[str]:
    for problem in report["problems"][:5]:
        yield painted(wrapped(problem, "FAULT  "), RED)
    if more := report["problems"][5:]:
        yield painted(f"FAULT  and {len(more)} more, below", RED)
    if not report["ok"]:
        yield "       `sudo aismixer doctor` says what to do"
    elif report["losses"]:
        yield painted(wrapped(report["summary"], "CHECK  "), YELLOW)
    else:
        yield painted(wrapped(report["summary"], "OK     "), GREEN)
    for line in (report["reload_error"] or "").splitlines():
        yield painted(wrapped(f"the last reload was refused: {line}", "NOTE   "), YELLOW)
    for warning in report["warnings"][:5]:
        yield painted(wrapped(warning, "NOTE   "), YELLOW)
    for group in ("inputs", "stations", "destinations"):
        if report[group]:
            yield ""
            yield from _parts(group[:-1].upper(), report[group])
    if sources := [source for source in report["sources"] if source["first_share"] is not None]:
        yield ""
        yield from _sources(sources)
    yield ""
    yield from _totals(report)


def routing(result: Json) -> Iterator[str]:
    state = "on" if result["enabled"] else "off: everything goes everywhere"
    yield f"routing is {state} (generation {result['generation']})"
    if result["enabled"]:
        for title, key in (
            ("zones", "zone_names"),
            ("routes", "route_names"),
            ("targets", "target_ids"),
        ):
            yield wrapped(", ".join(result[key]) or "none", f"{title:<9}")


def reloaded(result: Json) -> Iterator[str]:
    yield "reloaded"
    for note in result["notes"]:
        yield painted(wrapped(note, "NOTE   "), YELLOW)


def watching(_: Json) -> Iterator[str]:
    yield "watching what goes out; Ctrl-C ends this"


def sentence(event: Json) -> str:
    return printable(
        f"{event['source']} > {','.join(event['targets']) or 'nowhere'}  {event['line']}"
    )


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def _by_reason(drops: dict[str, int]) -> str:
    return ", ".join(
        f"{reason} {drops[reason]:,}" for reason in sorted(drops, key=lambda r: -drops[r])
    )


def _parts(title: str, rows: list[Json]) -> Iterator[str]:
    yield painted(f"{title:<31} {'STATE':<10}{'FOR':>8}{'PER MIN':>12}{'TOTAL':>16}", BOLD)
    for row in rows:
        state = painted(fitted(row["state"], 10), _COLOURS.get(row["state"]))
        figures = f"{age(row['age']):>8}{_number(row['per_minute']):>12}{_number(row['total']):>16}"
        yield f"{fitted(row['name'], 31)} {state}{figures}"
        details = [row["reason"]]
        if (outage := row["last_outage"]) and outage["ago"] < _OUTAGE_SHOWN_FOR:
            when = f"for {age(outage['lasted'])}, until {age(outage['ago'])} ago"
            details.append(f"was down {when}: {outage['cause']}")
        if row["drops"]:
            details.append(f"dropped: {_by_reason(row['drops'])}")
        if row.get("queued"):
            details.append(f"waiting: {row['queued']:,}")
        yield from (wrapped(detail, "    ") for detail in details if detail)


def _sources(sources: list[Json]) -> Iterator[str]:
    yield painted(f"{'SOURCE':<31} {'FIRST':>6}{'NO ROUTE':>12}{'PER MIN':>12}{'TOTAL':>16}", BOLD)
    sources.sort(key=lambda source: -source["totals"]["messages"])
    for source in sources[:_MOST_SOURCES]:
        yield (
            f"{fitted(source['name'], 31)} {source['first_share']:>6.0%}"
            f"{source['drops'].get('no_route', 0):>12,}{_number(source['per_minute']):>12}"
            f"{source['totals']['messages']:>16,}"
        )
        if source["echoes"]:
            yield "    repeats all that the others bring: it overlaps them, or closes a loop"
    if more := sources[_MOST_SOURCES:]:
        yield f"and {len(more)} more; --json has them all"


def _totals(report: Json) -> Iterator[str]:
    assembler, deduplicator, secure = report["assembler"], report["deduplicator"], report["secure"]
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
    routed = "on" if report["routing"]["enabled"] else "off"
    yield f"aismixer    {report['version']}, up {age(report['uptime'])}, routing {routed}"
