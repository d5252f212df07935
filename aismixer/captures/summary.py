"""Puts into words what was found in the captures, and what was assumed about them."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from aismixer.captures.mixing import Mix
from aismixer.captures.reader import CaptureFile
from aismixer.captures.stamps import Origin
from aismixer.captures.timeline import ASSUMED_RATE, DISORDER, Timing
from aismixer.health.drops import Drop
from aismixer.nmea.lines import MAX_LINE
from aismixer.text import counted

_CLOCKS = {
    Origin.FEED: "the feed's times",
    Origin.LOGGER: "the logger's times",
    Origin.GPS: "RMC or ZDA",
    Origin.LOGGER_WITHOUT_ZONE: "the logger's times, taken as UTC since they name no zone",
}
_LEFT_OUT = {
    Drop.BAD_CHECKSUM: "with a wrong checksum",
    Drop.CONFLICTING_FRAGMENT: "conflicting fragments",
    Drop.INCOMPLETE_GROUP: "with a fragment missing",
    Drop.MALFORMED: "malformed or cut short",
    Drop.OWN_SHIP: "from own ship",
    Drop.REPEATED_FRAGMENT: "repeated fragments",
    Drop.TOO_MANY_FRAGMENTS: "with too many fragments",
}


def summary(mix: Mix, dedup_ttl: float) -> Iterator[str]:
    """The lines to print once the last message has been written."""
    for file, timing in zip(mix.files, mix.timings, strict=True):
        yield from (f"{file.name}: {note}" for note in _file_notes(file, timing, dedup_ttl))
    untimed = [
        file
        for file, timing in zip(mix.files, mix.timings, strict=True)
        if timing.earliest is None and has_ais(file)
    ]
    if untimed and sum(map(has_ais, mix.files)) > 1:
        yield "files with no times cannot be merged by time, so they came first, one after another"
    lines = sum(file.counters.totals["lines"] for file in mix.files)
    written = counted(mix.counters.totals["written"], "message")
    yield f"read {counted(lines, 'line')}, wrote {written}"
    if left_out := _left_out(mix):
        yield f"left out: {left_out}"


def has_ais(file: CaptureFile) -> bool:
    """Whether the file has given at least one whole message, be it a duplicate."""
    return file.counters.totals["messages"] > 0


def reading_notes(file: CaptureFile) -> Iterator[str]:
    """What kept some of a file from being read."""
    if too_long := file.counters.drops.get(Drop.TOO_LONG):
        yield f"skipped {counted(too_long, 'line')} of over {MAX_LINE:,} bytes"
    if file.damage:
        yield f"{file.damage}, so it was read only up to there"


def clock_notes(timing: Timing) -> Iterator[str]:
    """What was wrong with a capture's clock."""
    if timing.stray_times:
        stray = counted(timing.stray_times, "stray time")
        yield f"ignored {stray} for the order, as over {DISORDER} s from the lines around"
    if timing.steps_back:
        steps = counted(timing.steps_back, "time")
        yield f"the clock steps back {steps}; the order of the file was kept there"


def _file_notes(file: CaptureFile, timing: Timing, dedup_ttl: float) -> Iterator[str]:
    lines = counted(file.counters.totals["lines"], "line")
    if not file.counters.totals["lines"]:
        yield "it holds no lines of text"
    elif not has_ais(file):
        yield f"{lines}, but no whole AIS message, such as !AIVDM,1,1,,A,...*5C"
    elif timing.earliest is None or timing.latest is None:
        yield f"{lines}, with no times that can be read, so its messages are written with none"
        yield (
            f"assumed {ASSUMED_RATE} AIS lines a second, so a repeat within "
            f"{dedup_ttl * ASSUMED_RATE:,.0f} lines is a duplicate"
        )
    else:
        clocks = " and ".join(text for origin, text in _CLOCKS.items() if origin in timing.origins)
        yield f"{lines}, {_date(timing.earliest)} to {_date(timing.latest)}, by {clocks}"
        if timing.untimed_lines:
            untimed = counted(timing.untimed_lines, "AIS line")
            yield f"no time is known or written for {untimed}; assumed {ASSUMED_RATE} a second"
        yield from clock_notes(timing)
    yield from reading_notes(file)


def _left_out(mix: Mix) -> str:
    counts: Counter[str] = Counter()
    for counters in (*(file.counters for file in mix.files), mix.counters):
        counts["duplicates"] += counters.totals["duplicates"]
        for reason, count in counters.drops.items():
            if reason.startswith("filter_"):
                counts["by the filter"] += count
            elif reason in _LEFT_OUT:
                counts[_LEFT_OUT[reason]] += count
    return ", ".join(
        f"{count:,} {words.removesuffix('s') if count == 1 else words}"
        for words, count in counts.most_common()
        if count
    )


def _date(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
