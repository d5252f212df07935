"""Loads and saves the state of alerts, off the event loop. Alerts carry on if the disk fails."""

import asyncio
import logging
import math
from pathlib import Path

from aismixer.alerts.state_file import AlertState, Damaged, StateFile, Unusable
from aismixer.clock import Clock
from aismixer.health import alert_reasons
from aismixer.health.condition import Reason
from aismixer.net.threads import in_thread

log = logging.getLogger(__name__)

SLOW_AFTER = 10.0
RETRY_INTERVAL = 15.0
_SLOW = "the disk is too slow, or hangs"


class StateStore:
    """Writes the state only when it has changed, so a mixer with no alerts spares its disk."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._file, self._clock = StateFile(folder), clock
        self._saved: AlertState | None = None
        self._error: str | None = None
        self._retry_at = -math.inf
        self._writing = asyncio.Lock()
        self._writing_since = math.inf

    def fault(self, now: float) -> Reason | None:
        error = _SLOW if now - self._writing_since >= SLOW_AFTER else self._error
        return alert_reasons.alerts_unsaved(str(self._file.path), error) if error else None

    async def load(self) -> AlertState:
        """Return the saved state, or an empty one if it cannot be read."""
        try:
            return await asyncio.wait_for(in_thread(self._file.load), SLOW_AFTER)
        except Damaged:
            log.warning("%s is damaged, so an alert may be sent a second time", self._file.path)
        except (Unusable, TimeoutError) as error:
            self._error = str(error) or _SLOW
        return AlertState()

    def is_ready(self, now: float) -> bool:
        return now >= self._retry_at

    async def save(self, state: AlertState, folder: Path) -> None:
        """Save the state in `folder`, which a reload may have changed."""
        async with self._writing:
            if folder != self._file.path.parent:
                self._file.close()
                self._file, self._saved = StateFile(folder), None
            if state == self._saved:
                return
            self._writing_since = self._clock.monotonic()
            try:
                await in_thread(lambda: self._file.save(state))
                self._saved, self._error = state, None
            except Unusable as error:
                self._saved, self._error = None, str(error)
                self._retry_at = self._clock.monotonic() + RETRY_INTERVAL
            finally:
                self._writing_since = math.inf

    def close(self) -> None:
        self._file.close()
