"""The station's end of UDPSEC. Each call gives the packets to send; `deadline` says when to `poll`.

- During a rekey, traffic uses the old session until we send the ping that confirms the new one. It
  then waits in the backlog for the pong, because that ping makes the hub discard the old keys.
- Nothing unauthenticated ends a session. A NOSESSION hint only makes us send a ping, and start a
  handshake while the session goes on. If the handshake completes and the ping has had no answer,
  the hint was true, and the messages that the hub had refused are sent again in the new session.
- Messages are stamped from the session's own clock, which a step of the wall clock does not touch.
"""

import json
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from aismixer.backoff import backoff
from aismixer.clock import Instant
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.health.image import ImageStatus, encode_image
from aismixer.health.ping_status import PingStatus
from aismixer.udpsec import handshake, keys, wire
from aismixer.udpsec.backlog import Backlog, Held
from aismixer.udpsec.handshake import Secrets, TrafficKeys
from aismixer.udpsec.tally import Tally
from aismixer.udpsec.timing import Timing
from aismixer.udpsec.unconfirmed import Unconfirmed
from aismixer.udpsec.wire import Body, ClientHello, Refused, ServerHello

REKEY_PACKETS = 50_000
MAX_PAYLOAD = 30_000
MIN_INTERVAL = 1.0
"""The least time between two hellos, and between two pings that only report a new status."""
PING_RETRY = 2.0
SILENT_AFTER = 4 * PING_RETRY
PING_AFTER = 50
"""A ping follows this many messages, so that a busy station notices a dead link sooner."""
_LONGEST_PING = 1100
"""Bytes of JSON. With the rest of its packet, a ping this long is not fragmented on any path."""
_PINGS_JUDGED = 20
_HINT_INTERVAL = 0.1
"""Anyone can forge a hint, so at most one in this time is answered with a ping."""
_REPEAT_FOR = 15.0
"""A hello is not repeated for longer, as the hub would soon find it stale."""
# The backlog leaves in bursts that a send buffer can take.
_BURST = 50
_BURST_INTERVAL = 0.02


@dataclass
class _Session:
    keys: TrafficKeys
    clock_offset: float
    heard: float
    pinged: float
    packets: int = 0
    packets_at_ping: int = 0
    last_ping: int = 0
    last_pong: int = -1
    waiting_since: float | None = None
    image_since: int | None = None
    """The first ping with the present image status. Pings carry it until one is answered."""
    tally: Tally = field(default_factory=Tally)


@dataclass
class _Attempt:
    own: Secrets
    hello: ClientHello
    began: float
    sent: float
    had_wrong_key: bool = False
    session: _Session | None = None
    """Set once the hub has answered and our confirmation has left."""


class Station:
    """The state machine for one station's link to its hub."""

    def __init__(
        self,
        name: str,
        identity: keys.PrivateKey,
        hub_key: bytes,
        timing: Timing,
        counters: Counters,
        draw: Callable[[], Secrets] = Secrets.draw,
    ) -> None:
        self.backlog = Backlog(timing.max_age, counters)
        self.wrong_hub_key = False
        self.last_answer_at: float | None = None
        self._unconfirmed = Unconfirmed(counters)
        self._round_trip = 0.0
        self._name, self._identity, self._hub_key = name, identity, keys.from_point(hub_key)
        self._timing, self._counters, self._draw = timing, counters, draw
        self._session: _Session | None = None
        self._replaced: _Session | None = None
        """The old session while the new one is being confirmed, as a pong for it may still come."""
        self._attempt: _Attempt | None = None
        self._waits = self._new_waits()
        self._next_hello = self._last_hello = self._last_traffic = self._last_burst = -math.inf
        self._next_hint = -math.inf
        self._status: PingStatus = []
        self._image: ImageStatus | None = None
        self._status_changed = False
        self._recent_pings: deque[bytes] = deque(maxlen=16)
        self.answered: deque[bool] = deque(maxlen=_PINGS_JUDGED)
        """Whether each of the latest pings was answered. An outage empties this record."""

    @property
    def is_connected(self) -> bool:
        return self._session is not None

    @property
    def may_send_again(self) -> bool:
        """Whether the hub's next answer may show that it has refused a message."""
        return self._unconfirmed.awaits_answer

    def is_unanswered(self, now: float) -> bool:
        """Whether there is a session whose pings have gone unanswered for a while."""
        since = self._session.waiting_since if self._session else None
        return since is not None and now - since >= SILENT_AFTER

    def is_traffic(self, packet: bytes) -> bool:
        """Whether a packet that we sent lately held a message. Its head is enough to tell."""
        return packet.startswith(wire.DATA) and packet[: wire.HEAD_SIZE] not in self._recent_pings

    def send(
        self, payload: bytes, now: float, wall: float, heard: Instant | None = None
    ) -> list[bytes]:
        """`heard` is what both clocks read when the message was heard, if that was before `now`."""
        message = Held(*(heard or (now, wall)), payload)
        self._last_traffic = now
        session = self._session
        if len(payload) > MAX_PAYLOAD:
            self._counters.drop(Drop.TOO_LARGE)
            return []
        if session and not self.backlog:
            if message.was_clock_set(now, wall):
                payload = message.stamped(now, wall)
            return [self._nmea(session, message, payload, now)]
        self.backlog.hold(message)
        # Two are sent for each that is added, so that the backlog empties.
        return self._release(2, now, wall)

    def note_unsent(self, reason: Drop) -> None:
        """A message that we have just sealed could not leave. The hub will miss it, too."""
        self._counters.drop(reason)
        if self._session:
            self._session.tally.counted += 1

    def receive(self, packet: bytes, now: float, wall: float) -> list[bytes]:
        try:
            if packet.startswith(wire.SERVER_HELLO):
                return self._confirm(ServerHello.decode(packet), now, wall)
            if wire.is_no_session(packet):
                return self._take_hint(now) + self.poll(now, wall)
            self._pong(packet, now)
        except Refused:
            self._counters.totals["ignored_replies"] += 1
        return self.poll(now, wall)

    def poll(self, now: float, wall: float) -> list[bytes]:
        packets = []
        self.backlog.expire(now)
        if self._session and now >= self._session.heard + self._timing.peer_timeout:
            self.restart()
        if now >= self._next_hello:
            packets.append(self._hello(now, wall))
        elif (attempt := self._attempt) and now >= self._repeat_due():
            attempt.sent = now
            # The wall clock may have been set since the hello was made.
            is_fresh = abs(wall - attempt.hello.timestamp) < _REPEAT_FOR
            packets.append(attempt.hello.encode() if is_fresh else self._hello(now, wall))
        if self._session and now >= self._ping_due(self._session):
            packets.append(self._ping(self._session, now))
        if self.backlog and now >= self._last_burst + _BURST_INTERVAL and self._session:
            self._last_burst = now
            packets += self._release(_BURST, now, wall)
        return packets

    def deadline(self) -> float:
        times = [self._next_hello, self._repeat_due()]
        if session := self._session:
            times += [self._ping_due(session), session.heard + self._timing.peer_timeout]
            if self.backlog:
                times.append(self._last_burst + _BURST_INTERVAL)
        return min(times)

    def restart(self, *, moved: bool = False) -> None:
        """Hold traffic until a new session. `moved` says that our address has changed."""
        self._end_session()
        if moved:
            self._attempt = None
        self._handshake_soon()

    def report(self, status: PingStatus, image: ImageStatus | None = None) -> None:
        """What our pings should say of this station's inputs, and of its Pi image."""
        self._status_changed |= (status, image) != (self._status, self._image)
        if self._session and image != self._image:
            self._session.image_since = None
        self._status, self._image = status, image

    def _new_waits(self) -> Iterator[float]:
        return backoff(1.25 * MIN_INTERVAL, max(self._timing.reconnect_delay, 1.25 * MIN_INTERVAL))

    def _handshake_soon(self) -> None:
        if self._attempt is None:
            self._next_hello = min(self._next_hello, self._last_hello + MIN_INTERVAL)

    def _take_hint(self, now: float) -> list[bytes]:
        self._handshake_soon()
        if self._session is None or self._unconfirmed.is_in_doubt or now < self._next_hint:
            return []
        self._next_hint = now + _HINT_INTERVAL
        self._unconfirmed.doubt(now, self._round_trip)
        return [self._ping(self._session, now)]

    def _end_session(self) -> None:
        self._session = self._replaced = None
        if doubted := self._unconfirmed.take():
            self._counters.totals["resent"] += len(doubted)
            self.backlog.put_back(doubted)

    def _hello(self, now: float, wall: float) -> bytes:
        if self._replaced:
            self._end_session()
        self.wrong_hub_key = bool(self._attempt and self._attempt.had_wrong_key)
        own = self._draw()
        hello = handshake.make_hello(self._name, max(0, int(wall)), self._identity, own)
        self._attempt = _Attempt(own, hello, began=now, sent=now)
        self._last_hello, self._next_hello = now, now + next(self._waits)
        return hello.encode()

    def _repeat_due(self) -> float:
        """When to send the last hello again.

        While there is traffic it is repeated every second, to find a restarted hub quickly. New
        hellos could not be sent so often, as each one invalidates the answer to the last, which may
        still be on its way over a slow link.
        """
        attempt = self._attempt
        if (
            not attempt
            or attempt.session
            or attempt.sent - self._last_traffic > self._timing.max_age
        ):
            return math.inf
        return attempt.sent + MIN_INTERVAL

    def _confirm(self, answer: ServerHello, now: float, wall: float) -> list[bytes]:
        attempt = self._attempt
        if attempt is None or attempt.session:
            raise Refused(Drop.BAD_MESSAGE)
        digest = handshake.server_digest(attempt.hello, answer)
        is_hub = handshake.is_valid_signature(self._hub_key, digest, answer.signature)
        self.wrong_hub_key = attempt.had_wrong_key = not is_hub
        if not is_hub:
            raise Refused(Drop.BAD_SIGNATURE)
        peer = handshake.peer_ephemeral(answer.ephemeral)
        traffic_keys = handshake.derive(attempt.own, peer, attempt.hello, answer)
        attempt.session = _Session(traffic_keys, wall - now, heard=now, pinged=now)
        self._replaced, self._session = self._session, None
        self._next_hello = now + MIN_INTERVAL + 2 * min(now - attempt.began, 2.0)
        return [self._seal(attempt.session, {"type": "ping", "seq": 0}, now)]

    def _open(self, packet: bytes, session: _Session) -> Body:
        return wire.unseal(session.keys.to_station, *wire.split_data(packet), self._name) or {}

    def _pong(self, packet: bytes, now: float) -> None:
        old = self._replaced
        if old and wire.sequence_of(self._open(packet, old), "pong") == old.last_ping:
            if old.last_pong < old.last_ping:  # Anyone can replay a pong that we have already had.
                self._unconfirmed.confirm(old.pinged)
            return
        session = self._session or (self._attempt.session if self._attempt else None)
        if session is None:
            raise Refused(Drop.BAD_MESSAGE)
        pong = self._open(packet, session)
        seq = wire.sequence_of(pong, "pong")
        if seq is None or not session.last_pong < seq <= session.last_ping:
            raise Refused(Drop.BAD_MESSAGE)
        lost = session.tally.newly_lost(wire.count_in(pong, "missing"))
        self._counters.drop(Drop.LOSSY_LINK, lost)
        if self.is_unanswered(now):
            self.answered.clear()
        else:
            self.answered.extend([False] * (seq - session.last_pong - 1) + [True])
        session.last_pong, session.heard, session.waiting_since = seq, now, None
        self.last_answer_at = now
        if self._replaced:
            self._end_session()
        if seq == session.last_ping:
            self._round_trip = now - session.pinged
            self._unconfirmed.confirm(session.pinged)
        if session is not self._session:
            self._session, self._attempt, self._waits = session, None, self._new_waits()
            self._next_hello = now + (self._timing.session_refresh_interval or math.inf)
            self._status_changed = bool(self._status or self._image)
            self._counters.totals["sessions"] += 1

    def _ping_due(self, session: _Session) -> float:
        if self._unconfirmed.silence_ended_at > session.pinged:
            return self._unconfirmed.silence_ended_at
        interval = min(self._timing.keepalive_interval, self._timing.peer_timeout / 2)
        if self._status_changed:
            interval = min(interval, MIN_INTERVAL)
        elif (
            session.waiting_since is not None
            or session.tally.needs_another_pong
            or session.packets - session.packets_at_ping >= PING_AFTER
        ):
            interval = min(interval, PING_RETRY)
        return session.pinged + interval

    def _ping(self, session: _Session, now: float) -> bytes:
        self._unconfirmed.note_packet(now, None)
        session.last_ping += 1
        session.pinged, session.packets_at_ping = now, session.packets + 1
        self._status_changed = False
        if session.waiting_since is None:
            session.waiting_since = now
        ping: Body = {"type": "ping", "seq": session.last_ping}
        if session.tally.sent:
            ping["sent"] = session.tally.sent
        if self._status:
            ping["status"] = self._status
        return self._seal(session, self._with_image(ping, session), now)

    def _with_image(self, ping: Body, session: _Session) -> Body:
        if self._image is None or session.last_pong >= (session.image_since or math.inf):
            return ping
        longer = ping | {"image": encode_image(self._image)}
        if len(json.dumps(longer)) > _LONGEST_PING:
            session.image_since = None
            return ping
        session.image_since = session.image_since or session.last_ping
        return longer

    def _release(self, most: int, now: float, wall: float) -> list[bytes]:
        if (session := self._session) is None:
            return []
        released = self.backlog.release(most, now)
        return [self._nmea(session, held, held.stamped(now, wall), now) for held in released]

    def _nmea(self, session: _Session, message: Held, payload: bytes, now: float) -> bytes:
        self._unconfirmed.note_packet(now, message)
        self._counters.totals["sent"] += 1
        session.tally.sent += 1
        text = payload.rstrip().decode(errors="replace")
        return self._seal(session, {"type": "nmea", "payload": text}, now)

    def _seal(self, session: _Session, message: Body, now: float) -> bytes:
        session.packets += 1
        if session.packets == REKEY_PACKETS:
            self._handshake_soon()
        message["timestamp"], message["source_id"] = int(now + session.clock_offset), self._name
        packet = wire.seal(session.keys.to_hub, message)
        if message["type"] == "ping":
            self._recent_pings.append(packet[: wire.HEAD_SIZE])
        return packet
