"""Logging that suits the journal, that no peer can flood or forge, and that never blocks."""

import logging
import os
import sys
from collections.abc import Hashable

from aismixer.clock import Clock
from aismixer.system.log_writer import BackgroundHandler
from aismixer.text import printable

traffic = logging.getLogger("aismixer.traffic")
"""This logs every sentence under `debug: true`. It is the only logger with no rate limit."""

PERIOD = 60.0
LINES_A_SUBJECT = 10
LINES_IN_ALL = 300
MAX_LINE = 2000
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class RateLimit(logging.Filter):
    """Limits each kind of line about each subject. The subject is a line's first argument."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self._began = clock.monotonic()
        self._passed: dict[Hashable, int] = {}
        self._total = self._withheld = 0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == traffic.name or record.levelno >= logging.CRITICAL:
            return True
        now = self._clock.monotonic()
        if now - self._began >= PERIOD:
            self._began, self._total = now, 0
            self._passed.clear()
        subject = str(record.args[0]) if isinstance(record.args, tuple) and record.args else ""
        key = (record.msg, subject)
        if self._total >= LINES_IN_ALL or self._passed.get(key, 0) >= LINES_A_SUBJECT:
            self._withheld += 1
            return False
        self._passed[key] = self._passed.get(key, 0) + 1
        self._total += 1
        record.withheld, self._withheld = self._withheld, 0
        return True


class Formatter(logging.Formatter):
    """The journal stamps lines itself, and reads a leading <n> as the priority."""

    def __init__(self, for_journal: bool) -> None:
        super().__init__()
        self._for_journal = for_journal

    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()[:MAX_LINE]]
        if withheld := getattr(record, "withheld", 0):
            lines[0] += f" ({withheld} earlier lines withheld)"
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        if self._for_journal:
            prefix = f"<{_PRIORITIES.get(record.levelno, 2)}>"
        else:
            prefix = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname.lower()}: "
        return "\n".join(prefix + printable(line) for line in lines)


def stderr_is_journal() -> bool:
    """$JOURNAL_STREAM alone proves nothing, as a shell that a service has started inherits it."""
    try:
        stream = os.fstat(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def start_logging(clock: Clock, level: int = logging.INFO) -> None:
    if sys.stderr is None:  # The process was started with standard error closed.
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    handler = BackgroundHandler(sys.stderr.fileno())
    handler.setFormatter(Formatter(stderr_is_journal()))
    handler.addFilter(RateLimit(clock))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("aismixer").setLevel(level)
    traffic.setLevel(logging.DEBUG)


def lines_dropped() -> int:
    """How many lines the log has been too slow, or too full, to take."""
    handlers = logging.getLogger().handlers
    return sum(handler.dropped for handler in handlers if isinstance(handler, BackgroundHandler))
