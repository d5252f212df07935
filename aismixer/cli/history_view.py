"""The tables of `aismixerctl history`."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

from aismixer.cli.terminal import BOLD, coloured, fit_to_width, note_line, wrapped
from aismixer.health.history import History
from aismixer.text import age

_MOST_OUTAGES = 20
_MOST_HOURS = 48
_MOST_CLOCK_NOTES = 3


def history(found: History) -> Iterator[str]:
    if found.unsaved:
        yield note_line(found.unsaved)
    if not (found.availability or found.outages or found.hours):
        yield "Nothing is recorded under that name. Give it whole, such as udp:roof."
        return
    for doubt in found.clock[:_MOST_CLOCK_NOTES]:
        until = f" to {_utc(doubt.ended)}" if doubt.ended > doubt.began else ""
        yield note_line(f"{_utc(doubt.began)}{until} UTC: {doubt.cause}")
    yield coloured(f"{'AVAILABLE':<39} {'ROLE':<12}{'DAY':>9}{'WEEK':>9}{'MONTH':>9}", BOLD)
    for each in found.availability:
        shares = "".join(f"{_percent(share):>9}" for share in (each.day, each.week, each.month))
        yield f"{fit_to_width(each.name, 39)} {each.role:<12}{shares}"
    if found.outages:
        yield ""
        yield coloured(f"{'OUTAGE':<39} {'BEGAN (UTC)':<21}{'LASTED':>18}", BOLD)
    for outage in found.outages[:_MOST_OUTAGES]:
        lasted = ("" if outage.is_over else "at least ") + age(outage.ended - outage.began)
        yield f"{fit_to_width(outage.name, 39)} {_utc(outage.began):<21}{lasted:>18}"
        yield wrapped(outage.cause, "    ")
    if found.hours:
        yield ""
        yield coloured(f"{'HOUR (UTC)':<39} {'ROLE':<12}{'MESSAGES':>15}{'LOST':>12}", BOLD)
    for hour in found.hours[:_MOST_HOURS]:
        yield f"{_utc(hour.hour):<39} {hour.role:<12}{hour.messages:>15,}{hour.lost:>12,}"
    if found.outages[_MOST_OUTAGES:] or found.hours[_MOST_HOURS:]:
        yield "--json has earlier entries too"


def _percent(share: float | None) -> str:
    """It is rounded down, so that a short outage does not read as 100%."""
    return "-" if share is None else f"{math.floor(round(share * 10_000, 3)) / 100:.2f}%"


def _utc(unix: float) -> str:
    return datetime.fromtimestamp(unix, UTC).strftime("%Y-%m-%d %H:%M:%S")
