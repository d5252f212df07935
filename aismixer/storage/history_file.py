"""The history: outages, and counts by the hour.

It is bounded by counts of rows and not by age, so no jump of the clock can empty it.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from aismixer.health.history import HOUR, Availability, History, HourlyCount, Name, StoredOutage
from aismixer.storage import database

FORMAT = database.Format(
    b"AISh",
    1,
    """
    CREATE TABLE hours (
        role, name, hour, messages, lost, watched, PRIMARY KEY (hour, role, name)
    ) WITHOUT ROWID;
    CREATE TABLE outages (
        role, name, began, ended, is_over, code, cause, UNIQUE (began, role, name)
    );
    """,
)
FILE_NAME = "history.sqlite"
MAX_HOURS = 92 * 24
MAX_FEEDER_ROWS = 500_000
"""Feeders name themselves, so the number of hours alone would not bound their counts."""
MAX_OUTAGES = 100_000
OUTAGES_SHOWN = 100
_SPANS = (24 * HOUR, 7 * 24 * HOUR, 30 * 24 * HOUR)
_Number = int | float


class HistoryFile:
    """Each call opens the file afresh, and makes it if it is missing. Make one call at a time."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self._trimmed_for: int | None = None

    def add(
        self, counts: Iterable[HourlyCount], outages: Iterable[StoredOutage], now: float
    ) -> None:
        """Add counts to their hours. An outage replaces an earlier record of itself."""
        day = int(now // (24 * HOUR))
        with self._opened() as file:
            file.executemany(
                "INSERT INTO hours VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " messages = messages + excluded.messages, lost = lost + excluded.lost,"
                " watched = watched + excluded.watched",
                map(astuple, counts),
            )
            file.executemany(
                "REPLACE INTO outages VALUES (?, ?, ?, ?, ?, ?, ?)", map(astuple, outages)
            )
            if self._trimmed_for != day:
                _trim(file)
        self._trimmed_for = day

    def read(self, now: float, name: str | None = None) -> History:
        """Everything's availability and latest outages or, given a name, also its hours."""
        with self._opened() as file:
            spans = [_availability(self.path, file, now - span, now) for span in _SPANS]
            availability = [
                Availability(*each, *(shares.get(each) for shares in spans))
                for each in sorted(spans[-1])
                if name in (None, each.name)
            ]
            rows = file.execute(
                "SELECT * FROM outages WHERE name = coalesce(?, name) ORDER BY began DESC LIMIT ?",
                (name, OUTAGES_SHOWN),
            )
            outages = database.checked(self.path, rows, str, str, _Number, _Number, int, str, str)
            rows = file.execute("SELECT * FROM hours WHERE name = ? ORDER BY hour DESC", (name,))
            hours = database.checked(self.path, rows, str, str, int, int, int, _Number)
        return History(
            availability,
            [
                StoredOutage(role, who, began, ended, bool(is_over), code, cause)
                for role, who, began, ended, is_over, code, cause in outages
            ],
            [HourlyCount(*row) for row in hours],
        )

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            database.create(self.path, FORMAT)
        database.check_format(self.path, FORMAT)
        with database.transaction(self.path) as file:
            yield file


def _trim(file: sqlite3.Connection) -> None:
    # With DISTINCT in place of GROUP BY, SQLite 3.40 gives an hour even past the last one.
    file.execute(
        "DELETE FROM hours WHERE hour <="
        " (SELECT hour FROM hours GROUP BY hour ORDER BY hour DESC LIMIT 1 OFFSET ?)",
        (MAX_HOURS,),
    )
    file.execute(
        "DELETE FROM hours WHERE role = 'feeder' AND hour <="
        " (SELECT hour FROM hours WHERE role = 'feeder' ORDER BY hour DESC LIMIT 1 OFFSET ?)",
        (MAX_FEEDER_ROWS,),
    )
    file.execute(
        "DELETE FROM outages WHERE rowid <="
        " (SELECT rowid FROM outages ORDER BY rowid DESC LIMIT 1 OFFSET ?)",
        (MAX_OUTAGES,),
    )


def _availability(
    path: Path, file: sqlite3.Connection, since: float, now: float
) -> dict[Name, float]:
    """Counts are kept by the hour, so the span starts at the start of an hour."""
    span = {"since": since // HOUR * HOUR, "now": now}
    watched = file.execute(
        "SELECT role, name, sum(watched) FROM hours"
        " WHERE hour BETWEEN :since AND :now GROUP BY 1, 2",
        span,
    ).fetchall()
    outages = file.execute(
        "SELECT role, name, sum(min(ended, :now) - max(began, :since)) FROM outages"
        " WHERE ended > :since AND began < :now GROUP BY 1, 2",
        span,
    )
    down = {row[:2]: row[2] for row in database.checked(path, outages, str, str, _Number)}
    return {
        Name(role, name): round(max(0.0, 1 - down.get((role, name), 0) / seconds), 5)
        for role, name, seconds in database.checked(path, watched, str, str, _Number)
        if round(seconds, 3) > 0  # Counts that were withdrawn may leave a rounding error.
    }
