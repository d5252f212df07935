"""Writes log lines from a thread, so that a full pipe or a stalled journal stops nothing."""

import logging
import os
import select
import threading
from collections import deque

MAX_WAITING = 1 << 20
"""The queue's size in bytes. Debug lines may fill only half, so they cannot crowd out a warning."""
FLUSH_TIME = 1.0


class BackgroundHandler(logging.Handler):
    """Queues each line for a file descriptor. When the queue is full, the line is dropped.

    `dropped` counts those lines, and the log itself says how many once it moves again. The standard
    `QueueListener` will not do, since it waits without limit for its stream at exit.
    """

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self.dropped = self._dropped_and_told = 0
        self._descriptor = descriptor
        self._waiting: deque[bytes] = deque()
        self._size = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._write_forever, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        limit = MAX_WAITING if record.levelno > logging.DEBUG else MAX_WAITING // 2
        with self._changed:
            if self._size >= limit:
                self.dropped += 1
            else:
                try:
                    self._queue(record)
                except Exception:  # A line that cannot be formatted must not fail its caller.
                    self.dropped += 1

    def flush(self) -> None:
        """Wait a moment for the queued lines to be written. `logging` calls this at exit."""
        with self._changed:
            self._changed.wait_for(lambda: not self._size, FLUSH_TIME)

    def _queue(self, record: logging.LogRecord) -> None:
        line = f"{self.format(record)}\n".encode(errors="backslashreplace")
        self._waiting.append(line)
        self._size += len(line)
        self._changed.notify_all()

    def _write_forever(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                data = b"".join(self._waiting)
                self._waiting.clear()
            unwritten = self._write(data)
            with self._changed:
                self._size -= len(data)
                self.dropped += unwritten.count(b"\n")
                if not unwritten:
                    self._tell_of_dropped_lines()
                self._changed.notify_all()

    def _write(self, data: bytes) -> bytes:
        """Block until the data is written. Returns what could not be, as on a full disk."""
        while data:
            try:
                data = data[os.write(self._descriptor, data) :]
            except BlockingIOError:  # Whoever shares the descriptor has made it non-blocking.
                select.select([], [self._descriptor], [])
            except OSError:
                break
        return data

    def _tell_of_dropped_lines(self) -> None:
        if count := self.dropped - self._dropped_and_told:
            self._dropped_and_told = self.dropped
            text = "%d log lines were dropped, as the log did not take them in time"
            self._queue(logging.LogRecord(__name__, logging.WARNING, "", 0, text, (count,), None))
