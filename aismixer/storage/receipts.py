"""Receipts record which messages of each station's uplink are in the archive.

They are written in the same transaction as their receptions, so the two agree even if the hub is
killed. The newest file that has a table of receipts holds the complete set.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from aismixer.storage import database
from aismixer.uplink.spans import Span, Spans

MAX_STATIONS = 20_000
_TABLE = """
    CREATE TABLE receipts (station, stream, first, end, age, PRIMARY KEY (station, stream, first))
    WITHOUT ROWID
"""

Receipts = dict[str, Spans]
"""The messages that have been recorded, by station. The most recently heard station comes last."""
Receipt = tuple[str, Span]


def with_receipts(before: Receipts, added: Sequence[Receipt]) -> Receipts:
    """Return `before` with more receipts. It is not changed itself, as the write may yet fail."""
    changed: Receipts = {}
    for name, span in added:
        spans = changed.pop(name, None) or before.get(name, Spans()).copy()
        spans.add(span)
        changed[name] = spans
    others = [(name, spans) for name, spans in before.items() if name not in changed]
    return dict([*others, *changed.items()][-MAX_STATIONS:])


@dataclass(frozen=True)
class Ledger:
    """The archive's receipts. They are never changed, so another thread may read them."""

    receipts: Receipts = field(default_factory=dict)
    _ages: dict[tuple[str, int], float] = field(default_factory=dict)
    """By station and stream: the archive's age when receptions of it were last written."""

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "Ledger":
        """Read the receipts from the newest of these files that has any. Raises Damaged."""
        for path in reversed(paths):
            with database.reporting_damage(path), closing(database.snapshot(path)) as file:
                if file.execute("SELECT 1 FROM sqlite_master WHERE name = 'receipts'").fetchone():
                    rows = file.execute(
                        "SELECT station, stream, first, end, age FROM receipts ORDER BY age"
                    )
                    found = database.checked(path, rows, str, int, int, int, float)
                    receipts = [(name, Span(*span)) for name, *span, _ in found]
                    ages = {(name, stream): age for name, stream, _, _, age in found}
                    return cls(with_receipts({}, [r for r in receipts if r[1].is_valid]), ages)
        return cls()

    def has(self, receipt: Receipt) -> bool:
        name, span = receipt
        return name in self.receipts and not self.receipts[name].missing(span)

    def plus(self, added: Sequence[Receipt]) -> "Ledger":
        return Ledger(with_receipts(self.receipts, added), self._ages)

    def since(self, age: float) -> "Ledger":
        """A ledger of only the streams that have been written to since the archive had this age."""
        kept = [each for each in self._all() if self._age_of(each) >= age]
        ages = {(name, span.stream): self._age_of((name, span)) for name, span in kept}
        return Ledger(with_receipts({}, kept), ages)

    def note_written(self, added: Sequence[Receipt], age: float) -> None:
        self._ages.update(((name, span.stream), age) for name, span in added)

    def write_all(self, file: sqlite3.Connection) -> None:
        """Replace the file's receipts. Call this within a transaction.

        An archive that has never had an uplink gets no table.
        """
        file.execute("DROP TABLE IF EXISTS receipts")
        if self.receipts:
            file.execute(_TABLE)
            self._insert(file, self._all())

    def write_changed(self, file: sqlite3.Connection, added: Sequence[Receipt]) -> None:
        """Add `added` to a file that has all the other receipts. Call this in a transaction."""
        for name, stream in dict.fromkeys((name, span.stream) for name, span in added):
            file.execute("DELETE FROM receipts WHERE station = ? AND stream = ?", (name, stream))
            spans = self.receipts.get(name, Spans()).of_stream(stream)
            self._insert(file, ((name, span) for span in spans))

    def _all(self) -> Iterable[Receipt]:
        return ((name, span) for name, spans in self.receipts.items() for span in spans)

    def _age_of(self, receipt: Receipt) -> float:
        return self._ages.get((receipt[0], receipt[1].stream), 0.0)

    def _insert(self, file: sqlite3.Connection, receipts: Iterable[Receipt]) -> None:
        rows = ((name, *span, float(self._age_of((name, span)))) for name, span in receipts)
        file.executemany("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", rows)
