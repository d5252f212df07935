"""What every destination does."""

from collections.abc import Sequence
from typing import TypeVar

from aismixer.config.forwarders import ForwarderSettings
from aismixer.core.condition import Condition, State
from aismixer.core.nmea import ends_message
from aismixer.core.reports import Report
from aismixer.net.part import Part

F = TypeVar("F", bound=ForwarderSettings, covariant=True)


class Destination(Part[F]):
    """Sending never waits and never raises for the network's sake: a loss is counted instead."""

    counter = "sent"

    def __init__(self, settings: F) -> None:
        super().__init__(settings)
        self.history_key = object()
        """Names its deduplication history, without keeping the destination itself alive."""
        self._fragments: list[bytes] = []

    def send(self, line: bytes) -> None:
        """Gather a message's fragments, which the processor always gives back to back."""
        self._fragments.append(line)
        if ends_message(line):
            message = b"".join(self._fragments)
            self._fragments.clear()
            self.send_message(message)

    def send_message(self, message: bytes) -> None:
        """Send these lines as one, or drop them as one."""
        raise NotImplementedError

    def report(self, inputs: Sequence[Report]) -> None:
        """Once a second: how our inputs are, for a far end that can be told."""

    def working(self, now: float, detail: str | None = None) -> Condition:
        if self.meter.is_active(now):
            return Condition(State.SENDING, detail or "")
        return Condition(State.IDLE, ", ".join(filter(None, [detail, "nothing to send"])))
