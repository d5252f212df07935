"""Reads what is left in a spool that was set aside, so that one bad page does not cost a week."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from aismixer.storage import database
from aismixer.storage.faults import ERRORS
from aismixer.storage.spool_rows import NUMBERS, Stream, read_streams, unpack_chunk
from aismixer.uplink.records import Batch
from aismixer.uplink.spans import Span


def streams_in(path: Path) -> list[Stream] | None:
    """The streams of a damaged spool, or None if not even that table can be read."""
    if path.is_file():
        with suppress(*ERRORS), _reading(path) as file:
            return read_streams(path, file, "ORDER BY id")
    return None


def batches_in(path: Path, stream: Stream) -> Generator[Batch, None, None]:
    """Yield a stream's readable batches.

    It reads forwards and then backwards as far as it can, so one bad page loses only its own data.
    """
    reached = 0
    for batch in _from_one_end(path, stream, 0, "ASC"):
        reached = batch.span.end
        yield batch
    yield from _from_one_end(path, stream, reached, "DESC")


def _from_one_end(path: Path, stream: Stream, first: int, order: str) -> Iterator[Batch]:
    base = stream.row * NUMBERS
    with suppress(*ERRORS), _reading(path) as file:
        rows = file.execute(
            f"SELECT key, size, data FROM chunks WHERE key >= ? AND key < ? ORDER BY key {order}",
            (base + first, base + NUMBERS),
        )
        for key, size, data in rows:
            if isinstance(key, int) and isinstance(size, int):
                chunk = Span(stream.id, key - base, key - base + size)
                if records := unpack_chunk(chunk, data):
                    yield Batch(stream.id, chunk.first, records)


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode=ro"
    with database.reporting_damage(path), closing(sqlite3.connect(uri, uri=True)) as file:
        file.execute("PRAGMA writable_schema = ON")  # This lets it read a file that is cut short.
        yield file
