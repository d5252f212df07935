"""The memory, descriptors and disk that the mixers took, against their bounds. It does no I/O."""

from tools.drill.system.books import Books, Findings, Usage
from tools.drill.system.plan import HUBS

SPOOL_SIZE, ARCHIVE_SIZE = 1_000_000, 12_000_000
"""The `max_size` of each, in bytes."""
_BESIDES = 1_000_000
"""For the history, the receipts and SQLite's journals."""
STATION_BOUNDS = Usage(megabytes=64, descriptors=32, disk_bytes=SPOOL_SIZE + _BESIDES)
HUB_BOUNDS = Usage(megabytes=150, descriptors=128, disk_bytes=ARCHIVE_SIZE + 4 * _BESIDES)


def audit_usage(books: Books, findings: Findings) -> None:
    for title, names, bounds in (
        ("hub", HUBS, HUB_BOUNDS),
        ("station", books.stations, STATION_BOUNDS),
    ):
        peaks = {name: _peak(books.usage[name]) for name in names}
        for name, peak in peaks.items():
            for what, used, bound in zip(Usage._fields, peak, bounds, strict=True):
                findings.expect(used <= bound, f"{name} took {used:,.0f} {what}, of {bound:,}")
        megabytes, descriptors, disk_bytes = _peak(peaks.values())
        figure = f"{megabytes:.0f} MB, {descriptors} descriptors, {disk_bytes / 1e6:.1f} MB of disk"
        findings.figures[f"The most that a {title} took"] = figure


def _peak(usage) -> Usage:
    return Usage(*map(max, zip(*usage, strict=True)))
