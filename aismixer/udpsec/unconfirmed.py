"""Copies of what a station has just sent, in case the hub turns out to have had no session for it.

A router that forgets its mapping gives the station a new source port, and the hub answers the next
packet with NOSESSION. That hint does not say which packet it answers, so the station goes by time:

- The hub sends its hint for the first packet that it refuses. We take that to be the packet that
  was sent one round trip before the hint came or, if none was sent so recently, the last one. A
  margin allows for a round trip that varies.
- If a long silence ended shortly before the hint, every packet since then is in doubt too. Routers
  forget mappings during silences, and a mobile link takes seconds to wake from one. So the station
  sends a ping after the first packet, and a pong for it removes the doubt.
"""

import math
from collections import deque
from typing import NamedTuple

from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.udpsec.backlog import MAX_BYTES, MAX_MESSAGES, Held

KEPT_FOR = 3.0
LONG_SILENCE = 5.0
_MARGIN = 0.05


class _Sent(NamedTuple):
    at: float
    message: Held


class Unconfirmed:
    """Keeps the messages of the last few seconds. After a hint, it keeps all that are in doubt."""

    def __init__(self, counters: Counters) -> None:
        self.is_in_doubt = False
        self.silence_ended_at = -math.inf
        """When a long silence ended, unless the hub has answered a ping since."""
        self._counters = counters
        self._sent: deque[_Sent] = deque()
        self._bytes = 0
        self._last_packet_at = -math.inf

    @property
    def awaits_answer(self) -> bool:
        """Whether the hub's next answer decides if a message must be sent again."""
        if not self._sent:
            return False
        return self.is_in_doubt or self._sent[-1].at >= self.silence_ended_at > -math.inf

    def note_packet(self, now: float, message: Held | None) -> None:
        """Note a packet that is being sent. A ping holds no message."""
        if now - self._last_packet_at >= LONG_SILENCE:
            self.silence_ended_at = now
        self._last_packet_at = now
        if message is None:
            return
        self._sent.append(_Sent(now, message))
        self._bytes += len(message.payload)
        if not self.is_in_doubt:
            self._forget_before(now - KEPT_FOR)
        while len(self._sent) > MAX_MESSAGES or self._bytes > MAX_BYTES:
            self._forget_oldest()
            if self.is_in_doubt:
                self._counters.drop(Drop.BACKLOG_FULL)

    def doubt(self, now: float, round_trip: float) -> None:
        """A hint has come. Keep the messages that it may concern, and all that follow them."""
        refused_at = min(now - round_trip, max(self._last_packet_at, now - KEPT_FOR))
        since = refused_at - round_trip / 2 - _MARGIN
        if now - self.silence_ended_at < KEPT_FOR:
            since = min(since, self.silence_ended_at)
        self._forget_before(since)
        self.is_in_doubt = True

    def confirm(self, ping_sent_at: float) -> None:
        """The hub has answered a ping, so it had a session for all that was sent before that."""
        self._forget_before(ping_sent_at)
        self.silence_ended_at, self.is_in_doubt = -math.inf, False

    def take(self) -> list[Held]:
        """End the session. Return the messages to send again, if a hint has put any in doubt."""
        doubted = [sent.message for sent in self._sent] if self.is_in_doubt else []
        self._forget_before(math.inf)
        self.is_in_doubt = False
        return doubted

    def _forget_before(self, time: float) -> None:
        while self._sent and self._sent[0].at < time:
            self._forget_oldest()

    def _forget_oldest(self) -> None:
        self._bytes -= len(self._sent.popleft().message.payload)
