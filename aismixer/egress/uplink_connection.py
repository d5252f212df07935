"""One connection from a station to a hub: TLS, the check of the hub's key, and the greeting."""

import asyncio
import math
import socket
import ssl
from collections.abc import Callable

from aismixer.clock import Clock
from aismixer.config.uplink import Hub
from aismixer.health import reasons, uplink_reasons
from aismixer.health.condition import Reason
from aismixer.health.drops import Drop
from aismixer.net import tcp
from aismixer.net.pinned_tls import peer_key
from aismixer.net.sockets import describe, has_lost_its_address
from aismixer.net.tls_stream import TlsStream
from aismixer.uplink.packing import ProtocolError
from aismixer.uplink.station import HubRefuses, HubSilent, StationSession

PROVING_TIME = 3.0
"""A connection counts as working once the hub still answers this long after its welcome."""
_SEND_BUFFER = 64 << 10
"""The kernel's send buffer. A larger one would hide that live messages are not getting through."""
_ERRORS = (OSError, ProtocolError, HubRefuses, HubSilent)
_KEY_REFUSED = ("UNKNOWN_CA", "BAD_CERTIFICATE", "CERTIFICATE_UNKNOWN", "DECRYPT_ERROR")


class ConnectionFailed(Exception):
    """The connection could not be made, or has ended."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.text)
        self.reason = reason


class HubConnection:
    """A connection to a hub. `count_bytes` is given its traffic, with IP and TCP headers."""

    def __init__(
        self, hub: Hub, stream: TlsStream, clock: Clock, count_bytes: Callable[[int], None]
    ) -> None:
        self.hub, self.stream = hub, stream
        self._clock, self._count_bytes, self._counted = clock, count_bytes, 0
        self.session: StationSession
        """This is set by `greet`."""
        self._greeted_at = math.inf
        self.has_worked = False
        tcp.stop_probing(stream.sock)
        stream.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)

    async def greet(self, new_session: Callable[[], StationSession], timeout: float) -> None:
        """Do the handshake, check the hub's key, and await its welcome. Raises ConnectionFailed."""
        try:
            async with asyncio.timeout(timeout):
                await self.stream.handshake()
                if peer_key(self.stream.sock) != self.hub.key:
                    raise ConnectionFailed(uplink_reasons.wrong_key_at(self.hub.address))
                self.session = new_session()
                while self.session.welcome is None:
                    await self._exchange()
        except _ERRORS as error:
            raise ConnectionFailed(self._why_not_greeted(error)) from None
        self._greeted_at = self.session.heard_at

    async def exchange(self) -> None:
        """Send what is due, and wait until something comes or is due. Raises ConnectionFailed."""
        try:
            await self._exchange()
        except HubRefuses as error:
            raise ConnectionFailed(uplink_reasons.hub_refuses(*error.refusal)) from None
        except HubSilent:
            raise ConnectionFailed(uplink_reasons.hub_silent_at(self.hub.address)) from None
        except _ERRORS as error:
            raise ConnectionFailed(
                reasons.connection_lost(self.hub.address, _words(error))
            ) from None
        self.has_worked = self.session.heard_at >= self._greeted_at + PROVING_TIME

    def tick(self) -> None:
        self._count()
        if has_lost_its_address(self.stream.sock):  # TCP itself would take long to notice this.
            own_ip = self.stream.sock.getsockname()[0]
            self.close(ConnectionError(f"this machine no longer has the address {own_ip}"))
        self.stream.wake()

    def close(self, error: OSError | None = None) -> None:
        """What the kernel has not sent by now is discarded. The spool still has it."""
        self._count()
        tcp.discard_at_close(self.stream.sock)
        self.stream.close(error)

    async def _exchange(self) -> None:
        stream, session, now = self.stream, self.session, self._clock.monotonic
        stream.write(session.poll(now(), stream.is_congested))
        wait = session.deadline(stream.is_congested) - now()
        session.receive(await stream.read(wait if wait < math.inf else None), now())

    def _count(self) -> None:
        total = max(self._counted, tcp.bytes_on_the_wire(self.stream.sock))
        self._count_bytes(total - self._counted)
        self._counted = total

    def _why_not_greeted(self, error: Exception) -> Reason:
        if isinstance(error, HubRefuses):
            return uplink_reasons.hub_refuses(*error.refusal)
        if isinstance(error, ssl.SSLError) and (error.reason or "").endswith(_KEY_REFUSED):
            return uplink_reasons.hub_refuses(Drop.UNKNOWN_STATION, "")
        if isinstance(error, TimeoutError | HubSilent):
            return uplink_reasons.no_uplink_there(self.hub.address, "it does not answer")
        return uplink_reasons.no_uplink_there(self.hub.address, _words(error))


def _words(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return error.reason.lower().replace("_", " ") if error.reason else tcp.CLOSED
    return describe(error) if isinstance(error, OSError) else str(error)
