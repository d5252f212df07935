"""The mixer's end of UDPSEC.

Cheap checks come first, and nothing is remembered of a packet until all have passed. A refusal is
silent on the wire, except for NOSESSION, the hint that tells a station to start afresh.

A NAT router can give a station a source port for which the hub still has another session. That
station needs a hint at once, but a forged packet must not cause a hint for a live session.
`_has_changed_hands` tells the two cases apart. Its result is the only state that a refused packet
can leave behind.
"""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from aismixer.health.condition import InputStatus
from aismixer.health.drops import Drop
from aismixer.health.image import ImageStatus, parse_image
from aismixer.health.ping_status import parse_ping_status
from aismixer.udpsec import handshake, keys, wire
from aismixer.udpsec.handshake import Secrets
from aismixer.udpsec.rate_limit import RateLimit
from aismixer.udpsec.state import SecureState, Session
from aismixer.udpsec.wire import Body, ClientHello, Refused

HELLO_WINDOW = 30
# How far a packet's timestamp may be from its session's clock, in seconds. The two add up to the
# time for which nonces are kept, so a replay is too old by the time its nonce is forgotten.
MAX_BEHIND = 240
MAX_AHEAD = 60
OVERDUE_AFTER = 40.0
"""A station pings every 30 s by default, so one that is silent for this long has probably gone."""
# A search for the session that sealed a packet ends after this many sessions, or bytes decrypted.
MAX_SEARCHED = 1000
_MAX_SEARCHED_BYTES = 256 * 1024


class Accepted(NamedTuple):
    """What a good packet brought: traffic, a reply to send, or the station's status."""

    station: str
    payload: bytes | None = None
    reply: bytes | None = None
    inputs: list[InputStatus] | None = None
    """What a keepalive says of the station's inputs. None for any other packet."""
    in_session: bool = True
    image: ImageStatus | None = None
    """With a keepalive, what the station has said of its Pi image in this session."""


class Hub:
    """The state machine for all of a hub's stations. It takes packets, and gives replies."""

    def __init__(
        self,
        identity: keys.PrivateKey,
        stations: Mapping[str, bytes],
        state: SecureState | None = None,
        draw: Callable[[], Secrets] = Secrets.draw,
    ) -> None:
        self.identity = identity
        self.state = state or SecureState()
        self._stations = stations
        self._draw = draw
        self._failed_hellos = RateLimit(each=4, together=50)
        self._hints = RateLimit(each=1, together=250)
        self._searches = RateLimit(each=2, together=10)

    def authorize(self, stations: Mapping[str, bytes]) -> None:
        """Set the authorised stations. One that is removed or has a new key loses its sessions."""
        before, self._stations = self._stations, stations
        self.state.revoke(lambda name: stations.get(name) != before.get(name))

    def receive(self, packet: bytes, address: Hashable, now: float, wall: float) -> Accepted:
        """Handle one packet. A bad packet raises Refused, and never any other error."""
        self.state.expire(now)
        if packet.startswith(wire.CLIENT_HELLO):
            return self._hello(ClientHello.decode(packet), address, now, wall)

        nonce, body = wire.split_data(packet)
        pending, active = self.state.pending.get(address), self.state.active.get(address)
        if pending and (message := self._open(pending, nonce, body, now)):
            return self._confirm(pending, message, nonce, address, now, wall)
        if active and (message := self._open(active, nonce, body, now)):
            return self._deliver(active, message, nonce, address, now, wall)
        if active and not self._has_changed_hands(active, nonce, body, address, now):
            raise Refused(Drop.UNDECRYPTABLE)
        raise Refused(Drop.NO_SESSION, reply=self._hint(address, now))

    def _hello(self, hello: ClientHello, address: Hashable, now: float, wall: float) -> Accepted:
        name = hello.station
        ahead = hello.timestamp - wall
        if abs(ahead) > HELLO_WINDOW:
            raise Refused(Drop.CLOCK, f"its clock is {_off_by(ahead)} ours", name)
        if name not in self._stations:
            raise Refused(Drop.UNKNOWN_STATION, "add it with `aismixer keys authorize`", name)
        if not self._failed_hellos.allows(address, now, trusted=address in self.state.active):
            raise Refused(Drop.HELLO_FLOOD, "too many bad hellos are arriving", name)
        try:
            peer = self._authenticate(hello, now)
        except Refused:
            self._failed_hellos.spend(address)
            raise
        own = self._draw()
        answer = handshake.make_answer(hello, self.identity, own)
        session = Session(name, handshake.derive(own, peer, hello, answer))
        self.state.install_pending(address, session, now)
        return Accepted(name, reply=answer.encode(), in_session=False)

    def _authenticate(self, hello: ClientHello, now: float) -> keys.PublicKey:
        name, digest = hello.station, handshake.client_digest(hello)
        if not handshake.is_valid_signature(
            keys.from_point(self._stations[name]), digest, hello.signature
        ):
            raise Refused(Drop.BAD_SIGNATURE, "its key is not the authorised one", name)
        peer = handshake.peer_ephemeral(hello.ephemeral)
        replay_key = handshake.build_handshake_replay_key(digest, hello.signature)
        if not self.state.admit_hello(replay_key, now):
            raise Refused(
                Drop.REPLAYED_HELLO, "it repeats its hello, so our answer may be lost", name
            )
        return peer

    def _open(self, session: Session, nonce: bytes, body: bytes, now: float) -> Body | None:
        if self.state.has_nonce(session, nonce, now):
            raise Refused(Drop.REPLAYED_DATA, station=session.station)
        return wire.unseal(session.keys.to_hub, nonce, body, session.station)

    def _has_changed_hands(
        self, holder: Session, nonce: bytes, body: bytes, address: Hashable, now: float
    ) -> bool:
        """Whether a packet that `holder` cannot decrypt is from another station at its address."""
        if holder.seems_vacated or now - holder.touched >= OVERDUE_AFTER:
            return True
        if not self._searches.allows(address, now):
            return False
        self._searches.spend(address)
        if (moved := self._find_sender(nonce, body, now)) is None:
            return False
        # `moved` has left its own port too. Marking it helps the station that gets that port next,
        # as when two stations swap ports.
        holder.seems_vacated = moved.seems_vacated = True
        return True

    def _find_sender(self, nonce: bytes, body: bytes, now: float) -> Session | None:
        """The active session that sealed this packet, unless the packet is a replay or stale."""
        most = min(MAX_SEARCHED, _MAX_SEARCHED_BYTES // len(body))
        with suppress(Refused):
            for session in islice(reversed(self.state.active.values()), most):
                if message := wire.unseal(session.keys.to_hub, nonce, body, session.station):
                    is_new = nonce not in session.nonces.values
                    return session if is_new and _is_timely(session, message, now) else None
        return None

    def _confirm(
        self,
        session: Session,
        ping: Body,
        nonce: bytes,
        address: Hashable,
        now: float,
        wall: float,
    ) -> Accepted:
        if wire.sequence_of(ping, "ping") != 0:
            raise Refused(Drop.BAD_MESSAGE, "its session is not confirmed yet", session.station)
        session.clock_offset = ping["timestamp"] - now
        self.state.admit_nonce(session, nonce, ping["timestamp"], now)
        self.state.promote(address, now)
        return Accepted(session.station, reply=_pong(session, ping, wall))

    def _deliver(
        self,
        session: Session,
        message: Body,
        nonce: bytes,
        address: Hashable,
        now: float,
        wall: float,
    ) -> Accepted:
        is_nmea = message.get("type") == "nmea" and "payload" in message
        if not is_nmea and not wire.sequence_of(message, "ping"):
            raise Refused(Drop.BAD_MESSAGE, "it is neither nmea nor a ping", session.station)
        timestamp = message["timestamp"]
        if not _is_timely(session, message, now):
            ahead = timestamp - (now + session.clock_offset)
            detail = f"it is stamped {_off_by(ahead)} its session's clock"
            raise Refused(Drop.STALE_DATA, detail, session.station, self._hint(address, now))

        self.state.admit_nonce(session, nonce, timestamp, now)
        self.state.touch(address, now)
        if not is_nmea:
            reply = _pong(session, message, wall)
            session.image = parse_image(message.get("image")) or session.image
            inputs = parse_ping_status(message.get("status"))
            return Accepted(session.station, reply=reply, inputs=inputs, image=session.image)
        session.received += 1
        text = message["payload"]
        return Accepted(
            session.station, text.encode(errors="replace") if type(text) is str else None
        )

    def _hint(self, address: Hashable, now: float) -> bytes | None:
        """A NOSESSION reply, unless too many have been sent lately."""
        if not self._hints.allows(address, now):
            return None
        self._hints.spend(address)
        return wire.NO_SESSION


def _is_timely(session: Session, message: Body, now: float) -> bool:
    timestamp: int = message["timestamp"]
    ahead = timestamp - (now + session.clock_offset)
    return -MAX_BEHIND < ahead < MAX_AHEAD and timestamp > session.nonces.floor


def _pong(session: Session, ping: Body, wall: float) -> bytes:
    pong = {
        "type": "pong",
        "seq": ping["seq"],
        "timestamp": int(wall),
        "source_id": session.station,
    }
    if (missing := wire.count_in(ping, "sent") - session.received) > 0:
        pong["missing"] = missing
    return wire.seal(session.keys.to_station, pong)


def _off_by(ahead: float) -> str:
    return f"{abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'}"
