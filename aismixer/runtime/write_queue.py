"""The receptions that wait for the archive's next write, and the receipts that go with them."""

import math
from collections.abc import Sequence

from aismixer.storage.archive_writer import Heard, Relayed
from aismixer.storage.receipts import Receipts, with_receipts
from aismixer.uplink.spans import Spans

MAX_ROWS = 100_000
MAX_BYTES = 16 << 20

Batch = Heard | Relayed


class WriteQueue:
    """A queue of batches, oldest first. Its owner must bound it by checking `fullness`."""

    def __init__(self) -> None:
        self.rows = self.size = 0
        self.receipts: Receipts = {}
        self._batches: list[Batch] = []

    def __bool__(self) -> bool:
        return bool(self._batches)

    @property
    def fullness(self) -> float:
        """How full it is, from 0 to 1. Batches count too, as an uplink's may have no receptions."""
        return max(self.rows / MAX_ROWS, len(self._batches) / MAX_ROWS, self.size / MAX_BYTES)

    @property
    def since(self) -> float:
        """All that came before this time has been written."""
        return self._batches[0][0] if self._batches else math.inf

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)
        self.rows += len(batch[1])
        self.size += size_of([batch])
        if isinstance(batch, Relayed):
            station, span = batch.receipt
            self.receipts.setdefault(station, Spans()).add(span)

    def oldest(self, rows: int) -> list[Batch]:
        """The oldest batches, up to and including the one that brings them to `rows` receptions."""
        batches = []
        for batch in self._batches:
            if rows <= 0:
                break
            batches.append(batch)
            rows -= len(batch[1])
        return batches

    def remove(self, oldest: Sequence[Batch], size: int) -> int:
        """Remove batches that have been written, and return how many receptions they had.

        `size` is their `size_of`, which the caller works out in its thread, to spare the event
        loop.
        """
        rows = sum(len(batch[1]) for batch in oldest)
        del self._batches[: len(oldest)]
        self.rows, self.size = self.rows - rows, self.size - size
        self._note_receipts()
        return rows

    def put_first(self, earlier: "WriteQueue") -> None:
        self._batches[:0] = earlier._batches
        self.rows, self.size = self.rows + earlier.rows, self.size + earlier.size
        self._note_receipts()

    def _note_receipts(self) -> None:
        receipts = [batch.receipt for batch in self._batches if isinstance(batch, Relayed)]
        self.receipts = with_receipts({}, receipts)


def size_of(batches: Sequence[Batch]) -> int:
    return sum([len(text) for batch in batches for sentences, _ in batch[1] for text in sentences])
