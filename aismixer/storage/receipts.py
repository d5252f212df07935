"""Which messages of each station's uplink are in the archive.

Receipts are written in the same transaction as their receptions, so whenever the hub is killed, the
two agree. The newest file that has any has them all.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from aismixer.storage import database
from aismixer.uplink.spans import Span, Spans

MAX_STATIONS = 20_000
_TABLE = "CREATE TABLE IF NOT EXISTS receipts (station, stream, first, end)"
_INDEX = "CREATE INDEX IF NOT EXISTS receipts_by_stream ON receipts (stream)"

Receipts = dict[str, Spans]
"""By station. The one that was heard last comes last."""
Receipt = tuple[str, Span]


def read_receipts(paths: Sequence[Path]) -> Receipts:
    """From the newest of these files that has any. Raises Damaged."""
    for path in reversed(paths):
        with database.reporting_damage(path), closing(database.snapshot(path)) as file:
            if file.execute("SELECT 1 FROM sqlite_master WHERE name = 'receipts'").fetchone():
                rows = file.execute("SELECT * FROM receipts ORDER BY rowid")
                found = database.checked(path, rows, str, int, int, int)
                return with_receipts({}, [(name, Span(*span)) for name, *span in found])
    return {}


def with_receipts(before: Receipts, added: Sequence[Receipt]) -> Receipts:
    """A new table. `before` is not changed, as the write may yet fail."""
    changed = {name: before[name].copy() if name in before else Spans() for name, _ in added}
    for name, span in added:
        changed[name].add(span)
    others = [(name, spans) for name, spans in before.items() if name not in changed]
    return dict([*others, *changed.items()][-MAX_STATIONS:])


def write_all(file: sqlite3.Connection, receipts: Mapping[str, Spans]) -> None:
    """Within a transaction. An archive that has never had an uplink gets no table."""
    file.execute("DROP TABLE IF EXISTS receipts")
    if receipts:
        file.execute(_TABLE)
        file.execute(_INDEX)
        _insert(file, ((name, span) for name, spans in receipts.items() for span in spans))


def write_changed(file: sqlite3.Connection, receipts: Receipts, added: Sequence[Receipt]) -> None:
    """Within a transaction, in a file that has all the receipts but those `added`."""
    streams = list(dict.fromkeys((name, span.stream) for name, span in added))
    file.executemany("DELETE FROM receipts WHERE station = ? AND stream = ?", streams)
    _insert(file, ((name, s) for name, stream in streams for s in receipts[name].of_stream(stream)))


def _insert(file: sqlite3.Connection, receipts: Iterable[Receipt]) -> None:
    rows = ((name, *span) for name, span in receipts)
    file.executemany("INSERT INTO receipts VALUES (?, ?, ?, ?)", rows)
