"""What every destination does."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from aismixer.ais.geography import Position
from aismixer.clock import Clock
from aismixer.config.forwarders import ForwarderSettings
from aismixer.core.encoder import encode
from aismixer.core.message import Message
from aismixer.health import reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.image import ImageStatus
from aismixer.net.component import Component
from aismixer.net.segments import RunSender, send_runs

_BACKLOG_WAITS_AT, _BACKLOG_WAITS_FOR = 500, 5.0

F = TypeVar("F", bound=ForwarderSettings, covariant=True)


class Destination(Component[F]):
    """Takes messages. It never waits, and a network error is counted as a drop, never raised."""

    main_total = "sent"
    starts_early = True
    takes_lines = False
    """Whether it has `send_lines`, and needs nothing else of a message."""

    def __init__(self, settings: F, clock: Clock) -> None:
        super().__init__(settings, clock)
        self.form = settings.form
        self.antenna: Position | None = None
        """Where our antenna is, for a far end that can be told."""
        self.image: ImageStatus | None = None
        """The status of the Pi image that we run, for a far end that can be told."""
        self.send_runs: RunSender = send_runs
        self.given_late_at = -math.inf
        """When it was last given a late message."""

    def reconfigured(self) -> None:
        self.form = self.settings.form

    def send(self, message: Message) -> None:
        raise NotImplementedError

    def send_all(self, messages: Sequence[Message]) -> None:
        for message in messages:
            self.send(message)

    def send_lines(self, lines: bytes) -> None:
        """Send the lines of some whole messages, which are already in our form."""
        raise NotImplementedError

    def is_up(self, now: float) -> bool:
        """Whether, for all that we know, a message given to it now would arrive."""
        return self.assess(now).state not in (State.DOWN, State.STARTING)

    def as_bytes(self, message: Message) -> bytes:
        """All of a message's lines in our form, for a transport that sends them as one."""
        return b"".join(encode(message, self.form))

    def report_inputs(self, inputs: Sequence[InputStatus]) -> None:
        """Called once a second with the state of our inputs, for a far end that can be told."""

    def flush(self) -> None:
        """Called before it is closed, so that it sends what it was holding back."""

    def is_flushing(self) -> bool:
        """Whether messages are waiting here that may yet leave, if it is given a moment.

        This must change nothing, because it is also asked of a destination that stays open.
        """
        return self.queued() > 0 and self.assess(self.clock.monotonic()).state is not State.DOWN

    def is_waiting_for_spool(self) -> bool:
        """Whether it cannot use its spool yet, as while its predecessor still has the lock."""
        return False

    def hand_over_to(self, successor: "Destination[Any]") -> None:
        """Pass unsaved messages to the destination that takes over its spool after a reload."""

    def lost_at_close(self) -> int:
        """How many messages would be lost if it were closed now."""
        return self.queued()

    def has_room_for_backlog(self) -> bool:
        """False while it is busy sending late messages. That holds backlogs up for 5 s at most."""
        is_taking_backlog = self.clock.monotonic() - self.given_late_at < _BACKLOG_WAITS_FOR
        return not (is_taking_backlog and self.queued() > _BACKLOG_WAITS_AT and self.is_flushing())

    def working(self, now: float, link: Reason) -> Condition:
        """The condition of a destination whose link is up. `link` describes that link."""
        if self.meter.is_active(now):
            return Condition(State.SENDING, link)
        return Condition(State.IDLE, reasons.nothing_to_send(link))


Parcel = tuple[Message, Sequence[Destination[Any]]]
"""A message and its destinations. Unlike target ids, these keep their meaning across a reload."""
