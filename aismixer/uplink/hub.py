"""A hub's side of one connection. It takes bytes and the time, and gives events and bytes to send.

- A message is acknowledged only once the caller says that it is safe.
- A message's time comes from the station's monotonic clock alone, so no wall clock can spoil it.
"""

import math
from collections import deque
from typing import NamedTuple

from aismixer.uplink import frames, timing
from aismixer.uplink.frames import Frame, Hello, Leaving, Offer, Status
from aismixer.uplink.packing import ProtocolError
from aismixer.uplink.records import Batch
from aismixer.uplink.spans import Span
from aismixer.uplink.station_clock import StationClock

MAX_WAITING_SPANS = 4096


class Arrival(NamedTuple):
    """A batch that has come. A record's time in seconds, plus `offset`, is on our own clock."""

    batch: Batch
    offset: float
    is_backlog: bool


Event = Hello | Arrival | Offer | Status | Leaving


class HubSession:
    """Answer a `Hello` with `welcome` or `refuse`, and an `Arrival` with `taken` or `not_taken`."""

    def __init__(self, now: float) -> None:
        self.heard_at = now
        self.is_leaving = False
        self._promised_by = now
        self._reader, self._writer = frames.FrameReader(), frames.FrameWriter(low_memory=True)
        self._has_hello = self._is_welcome = self._is_ready = self._must_ask_again = False
        self._has_new_bytes = False
        self._clock = StationClock()
        self._waiting: deque[tuple[float, Span]] = deque()
        self._answered_at, self._answer_by = now, math.inf

    @property
    def overdue_at(self) -> float:
        """When to close the connection, unless the station is heard from before then."""
        return max(self._promised_by, self.heard_at) + timing.STATION_OVERDUE_AFTER

    @property
    def owes_acknowledgements(self) -> bool:
        return bool(self._waiting)

    def feed(self, data: bytes) -> None:
        self._reader.feed(data)
        self._has_new_bytes |= bool(data)

    def next_event(self, now: float) -> Event | None:
        """Return the next event, or None if more bytes are needed. Raises ProtocolError."""
        if self._has_new_bytes:  # Part of a frame counts, as a slow link may take long over one.
            self._has_new_bytes, self.heard_at = False, now
            self._answer_by = min(self._answer_by, now + timing.ANSWER_WITHIN)
        while (frame := self._reader.next_frame()) is not None:
            if (event := self._event_of(frame, now)) is not None:
                return event
        return None

    def welcome(self, unix_time: float, is_time_certain: bool, is_keeping: bool) -> None:
        self._is_welcome, self._answer_by = True, math.inf
        time = max(0, timing.milliseconds(unix_time))
        self._writer.put(frames.Welcome(frames.VERSION, time, is_time_certain, is_keeping))

    def refuse(self, code: str, detail: str = "") -> None:
        self._is_welcome = self._is_ready = False
        self._writer.put(frames.Refusal(code, detail))

    def ready(self) -> None:
        """Let the station send the batch that it has offered."""
        self._is_ready = True
        self._writer.put(frames.Ready())

    def taken(self, span: Span, now: float) -> None:
        """Note that a batch is being stored. It is acknowledged once `poll` is told it is safe."""
        if len(self._waiting) < MAX_WAITING_SPANS:
            self._waiting.append((now, span))
        else:
            self.not_taken()

    def not_taken(self) -> None:
        """Note that a batch could not be stored. It is asked for again once storing works."""
        self._must_ask_again = True

    def may_have_to_send(self, now: float) -> bool:
        """Whether `poll` is worth calling. This is a cheap check, for a hub with many stations."""
        is_due = now >= self._answer_by or (bool(self._waiting) and self._may_acknowledge(now))
        return is_due or self._must_ask_again or self._writer.has_data

    def poll(self, now: float, safe_before: float, is_keeping: bool) -> bytes:
        """Return the bytes to send. Batches that were `taken` before `safe_before` are stored."""
        if self._is_welcome:
            has_safe = bool(self._waiting) and self._waiting[0][0] < safe_before
            if (has_safe and self._may_acknowledge(now)) or now >= self._answer_by:
                self._acknowledge(now, safe_before, is_keeping)
            if self._must_ask_again and is_keeping and len(self._waiting) < MAX_WAITING_SPANS // 2:
                self._must_ask_again = False
                self._acknowledge(now, safe_before, is_keeping)
                self._writer.put(frames.Again())
        return self._writer.take()

    def _may_acknowledge(self, now: float) -> bool:
        return self.is_leaving or now - self._answered_at >= timing.ACK_INTERVAL

    def _event_of(self, frame: Frame, now: float) -> Event | None:
        match frame:
            case Hello() if not self._has_hello:
                self._has_hello = True
                self._heard_clock(frame.clock, now, timing.BUSY_PING_INTERVAL)
                return frame
            case frames.Live(clock, batch) if self._is_welcome:
                self._heard_clock(clock, now, timing.BUSY_PING_INTERVAL)
                return Arrival(batch, self._clock.offset, is_backlog=False)
            case frames.Backlog(clock, batch) if self._is_ready:
                self._is_ready = False
                self._heard_clock(clock, now, timing.BUSY_PING_INTERVAL)
                return Arrival(batch, self._clock.offset, is_backlog=True)
            case frames.Ping(clock, next_within) if self._is_welcome:
                self._heard_clock(clock, now, next_within)
                self._answer_by = now  # Our answer then carries TCP's own acknowledgement.
                return None
            case frames.TellClock(clock) if self._clock.is_asked:
                self._clock.told(clock, now)
                return None
            case Offer() | Status() | Leaving() if self._is_welcome:
                self.is_leaving |= isinstance(frame, Leaving)
                return frame
        raise ProtocolError(f"a {type(frame).__name__} was not expected")

    def _heard_clock(self, clock: int, now: float, next_within: float) -> None:
        self._clock.heard(clock, now)
        self._promised_by = now + next_within

    def _acknowledge(self, now: float, safe_before: float, is_keeping: bool) -> None:
        safe: list[Span] = []
        while self._waiting and self._waiting[0][0] < safe_before:
            _, span = self._waiting.popleft()
            if safe and (safe[-1].stream, safe[-1].end) == (span.stream, span.first):
                span = span._replace(first=safe.pop().first)
            safe.append(span)
        for start in range(0, len(safe) or 1, frames.MAX_SPANS):
            self._writer.put(frames.Ack(is_keeping, safe[start : start + frames.MAX_SPANS]))
        if self._clock.is_in_doubt:
            self._clock.asked(now)
            self._writer.put(frames.AskClock())
        self._answered_at, self._answer_by = now, math.inf
