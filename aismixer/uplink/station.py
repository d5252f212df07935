"""A station's side of one connection. It takes bytes and the time, and gives bytes to send.

- Live messages never wait for the backlog. At most one batch of the backlog is under way at a time,
  and its size follows the link's speed.
- What was not acknowledged on an earlier connection is sent again. The hub knows what it has had.
- An acknowledgement counts only for messages that are in flight on this connection.
"""

import math
from enum import Enum, auto

from aismixer.health.counters import Counters
from aismixer.uplink import frames, timing
from aismixer.uplink.frames import Frame, Status
from aismixer.uplink.packing import ProtocolError
from aismixer.uplink.records import MAX_RECORDS, Batch
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.spans import NUMBER_BITS, Span, Spans
from aismixer.uplink.timing import milliseconds

SMALLEST_BACKLOG_BATCH = 50
FAST_ROUND_TRIP, SLOW_ROUND_TRIP = 0.7, 1.5
"""The backlog's batch size doubles after a fast round trip, and halves after a slow one."""
BACKLOG_RETRY = 4.0
MAX_SPANS_IN_FLIGHT = 32
"""Both ends avoid repeats with a bounded `Spans`, which a scattered backlog must not overflow."""
NEWS_INTERVAL, STATUS_INTERVAL = 2.0, 60.0


class HubRefuses(Exception):
    """The hub does not want this station."""

    def __init__(self, refusal: frames.Refusal) -> None:
        super().__init__(refusal.code)
        self.refusal = refusal


class HubSilent(Exception):
    """The hub has not answered in time."""


class _BacklogState(Enum):
    """Where the next batch of the backlog stands."""

    IDLE = auto()
    OFFERED = auto()
    GRANTED = auto()


class StationSession:
    """The station's state machine. Call `poll` by its `deadline`, and after every other call.

    It sends no messages until `start` is called, so a hub can be tried without being used.
    """

    def __init__(
        self, station: str, software: str, buffer: SendBuffer, counters: Counters, now: float
    ) -> None:
        self.batch_time = 1.0
        self.status: Status | None = None
        """The status to send to the hub. `_send_status_if_due` decides when."""
        self.welcome: frames.Welcome | None = None
        self.hub_is_keeping = True
        self.heard_at = now
        self.backlog_batch_size = 2 * SMALLEST_BACKLOG_BATCH
        self._buffer, self._counters = buffer, counters
        self._reader, self._writer = frames.FrameReader(), frames.FrameWriter()
        self._is_started = self._is_leaving = False
        self._in_flight, self._next_live = Spans(), 0
        self._backlog_state, self._offer_at = _BacklogState.IDLE, now
        self._backlog_sent_at: float | None = None
        self._unanswered_since: float | None = None
        self._busy_until, self._ping_at = -math.inf, now + timing.BUSY_PING_INTERVAL
        self._last_status: tuple[float, Status] | None = None
        hello = frames.VERSION, station, software, buffer.live_stream, milliseconds(now)
        self._send(frames.Hello(*hello), now)

    def start(self, now: float) -> None:
        """Begin with the messages of the last few seconds, so that a short break leaves no gap."""
        self._is_started = True
        self._buffer.forget_recent(now, self.batch_time)
        recent = self._buffer.recent
        gaps = self._buffer.acknowledged.missing(recent)
        self._next_live = gaps[0].first if gaps else recent.end

    def leave(self, now: float) -> None:
        """Send what has gathered, and then no more messages. Close once nothing is `in_flight`."""
        if not self._is_leaving:
            while self._live_waiting:
                self._send_live(now)
            self._is_leaving = True
            self._send(frames.Leaving(), now)

    @property
    def in_flight(self) -> int:
        """How many messages have been sent, and not acknowledged."""
        return sum(span.size for span in self._in_flight)

    @property
    def backlog(self) -> int:
        """How many messages are held that are neither live nor on their way."""
        return max(0, len(self._buffer) - self.in_flight - self._live_waiting)

    @property
    def has_new_deadline(self) -> bool:
        """Whether the last live message began or filled a batch, so that `poll` is due sooner."""
        return self._live_waiting in (1, MAX_RECORDS)

    def receive(self, data: bytes, now: float) -> None:
        """Raises ProtocolError or HubRefuses."""
        self._reader.feed(data)
        while (frame := self._reader.next_frame()) is not None:
            self.heard_at, self._unanswered_since = now, None
            self._take(frame, now)

    def poll(self, now: float, is_congested: bool = False) -> bytes:
        """What to send now. Raises HubSilent.

        While the link `is_congested`, live messages wait, and in the end join the backlog.
        """
        if now >= self._give_up_at:
            raise HubSilent
        if is_congested:
            # Our earlier bytes are still on their way, so the hub must answer those in time.
            self._expect_answer(now)
            return self._writer.take()
        if self._is_sending:
            self._send_live_if_due(now)
            self._offer_if_due(now)
        if self.welcome and now >= self._ping_at:
            self._ping(now)
        data = self._writer.take()
        if self._is_sending:
            self._send_status_if_due(now, has_other_frames=bool(data))
        return data + self._writer.take()

    def deadline(self, is_congested: bool = False) -> float:
        """When `poll` is next due. It must also be called once a second, for the slower timers."""
        return self._give_up_at if is_congested else min(self._give_up_at, self._live_due_at)

    # The backlog is read from the disk by the caller.

    @property
    def wants_backlog(self) -> bool:
        """Whether to call `send_backlog`, with the oldest messages that are not in `skip`."""
        return self._backlog_state is _BacklogState.GRANTED and self._is_sending

    def skip(self) -> Spans:
        """The messages to leave out of the backlog: those acknowledged, in flight or still live."""
        skip = self._buffer.acknowledged.copy()
        for span in self._in_flight:
            skip.add(span)
        skip.add(Span(self._buffer.live_stream, self._first_live, 1 << NUMBER_BITS))
        return skip

    def send_backlog(self, batch: Batch | None, now: float) -> None:
        """Send a batch of the backlog. Pass None if none could be read, to try again later."""
        self._backlog_state = _BacklogState.IDLE
        if batch is None:
            self._offer_at = now + BACKLOG_RETRY
        elif self._is_sending:
            self._backlog_sent_at = now
            self._send_batch(frames.Backlog(milliseconds(now), batch), now)

    @property
    def _is_sending(self) -> bool:
        return self._is_started and not self._is_leaving

    @property
    def _first_live(self) -> int:
        return max(self._next_live, self._buffer.recent.first)

    @property
    def _live_waiting(self) -> int:
        return self._buffer.recent.end - self._first_live if self._is_sending else 0

    @property
    def _live_due_at(self) -> float:
        if not self._live_waiting:
            return math.inf
        return self._buffer.given_at(self._first_live) + self.batch_time

    @property
    def _give_up_at(self) -> float:
        since = self._unanswered_since
        return math.inf if since is None else since + timing.HUB_SILENT_AFTER

    def _take(self, frame: Frame, now: float) -> None:
        match frame:
            case frames.Refusal():
                raise HubRefuses(frame)
            case frames.Welcome(version=frames.VERSION) if self.welcome is None:
                self.welcome, self.hub_is_keeping = frame, frame.is_keeping
            case frames.Ack(is_keeping, spans) if self.welcome:
                self.hub_is_keeping = is_keeping
                for span in spans:
                    self._acknowledged(span)
            case frames.Ready() if self._backlog_state is _BacklogState.OFFERED:
                self._backlog_state = _BacklogState.GRANTED
                self._adapt_batch_size(now)
            case frames.Again() if self.welcome:
                self._in_flight = Spans()
            case frames.AskClock() if self.welcome:
                self._send(frames.TellClock(milliseconds(now)), now)
            case _:
                raise ProtocolError(f"a {type(frame).__name__} was not expected")

    def _acknowledged(self, span: Span) -> None:
        for delivered in self._in_flight.remove(span):
            self._counters.totals["sent"] += sum(p.size for p in self._buffer.release(delivered))

    def _offer_if_due(self, now: float) -> None:
        has_room = (
            self._backlog_state is _BacklogState.IDLE and len(self._in_flight) < MAX_SPANS_IN_FLIGHT
        )
        if has_room and self.backlog and now >= self._offer_at:
            self._backlog_state = _BacklogState.OFFERED
            self._send(frames.Offer(min(self.backlog, self.backlog_batch_size)), now)

    def _adapt_batch_size(self, now: float) -> None:
        sent_at, self._backlog_sent_at = self._backlog_sent_at, None
        if sent_at is not None and now - sent_at < FAST_ROUND_TRIP:
            self.backlog_batch_size = min(2 * self.backlog_batch_size, MAX_RECORDS)
        elif sent_at is not None and now - sent_at > SLOW_ROUND_TRIP:
            self.backlog_batch_size = max(self.backlog_batch_size // 2, SMALLEST_BACKLOG_BATCH)

    def _send_live_if_due(self, now: float) -> None:
        self._buffer.forget_recent(now, self.batch_time)
        while now >= self._live_due_at or self._live_waiting >= MAX_RECORDS:
            self._send_live(now)

    def _send_live(self, now: float) -> None:
        batch = self._buffer.recent_batch(self._first_live)
        self._next_live = batch.span.end
        self._send_batch(frames.Live(milliseconds(now), batch), now)

    def _send_batch(self, frame: frames.Live | frames.Backlog, now: float) -> None:
        for span in self._buffer.acknowledged.missing(frame.batch.span):
            self._in_flight.add(span)
        self._busy_until, self._ping_at = now + timing.BUSY_FOR, now + timing.BUSY_PING_INTERVAL
        self._send(frame, now)

    def _ping(self, now: float) -> None:
        is_busy = now < self._busy_until
        interval = timing.BUSY_PING_INTERVAL if is_busy else timing.IDLE_PING_INTERVAL
        self._ping_at = now + interval
        self._send(frames.Ping(milliseconds(now), interval), now)

    def _send_status_if_due(self, now: float, has_other_frames: bool) -> None:
        """Send a status soon if it has news.

        Figures that change all the time are sent only together with other frames, to save data.
        """
        if self.status is None:
            return
        status = self.status._replace(spooled=len(self._buffer), backlog=self.backlog)
        if self._last_status:
            then, last = self._last_status
            news = ("inputs", "trouble", "backlog", "position", "image")
            is_news = any(getattr(status, name) != getattr(last, name) for name in news)
            is_news |= abs(status.spooled - last.spooled) >= MAX_RECORDS
            interval = (
                NEWS_INTERVAL if is_news else STATUS_INTERVAL if has_other_frames else math.inf
            )
            if now - then < interval:
                return
        self._last_status = now, status
        self._send(status, now)

    def _send(self, frame: Frame, now: float) -> None:
        self._writer.put(frame)
        self._expect_answer(now)

    def _expect_answer(self, now: float) -> None:
        if self._unanswered_since is None:
            self._unanswered_since = now
