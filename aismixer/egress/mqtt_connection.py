"""One connection to an MQTT broker, which publishes what waits in an outbox.

- Our event loop drives paho, so it needs no thread.
- Each connection has a new client, so that nothing stale can outlive the old connection.
- paho cannot take a publication back, so it is given one only when it has written the last. The
  rest stay in the outbox, where they can expire.
- A publication is in flight until it is written at QoS 0, or acknowledged at QoS 1.
"""

import asyncio
import secrets
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from paho.mqtt import client as paho

from aismixer.clock import Clock
from aismixer.egress.mqtt_settings import MqttForwarder
from aismixer.egress.outbox import Outbox, Outgoing
from aismixer.health.counters import Counters
from aismixer.net import tcp
from aismixer.net.callbacks import Callbacks
from aismixer.net.dialler import CONNECT_TIMEOUT
from aismixer.net.sockets import Address
from aismixer.net.tls import set_trust

MAX_IN_FLIGHT = 100
_KEEPALIVE = 15
_KERNEL_BUFFER = 128 << 10
"""This is kept small, as what the kernel has taken can no longer expire."""
_PUBLICATIONS_A_TURN = 256
_UNACKNOWLEDGED = "the broker does not acknowledge what we publish"


class _NamedContext(ssl.SSLContext):
    """We dial an address that we resolved ourselves, but the certificate must bear the name."""

    name = ""

    def wrap_socket(self, *args: Any, **options: Any) -> ssl.SSLSocket:
        return super().wrap_socket(*args, **{**options, "server_hostname": self.name})


def dial(settings: MqttForwarder, address: Address) -> paho.Client:
    """Blocks until CONNECT has been sent."""
    options: dict[str, Any] = {"client_id": f"aismixer{secrets.token_hex(6)}"}
    if versions := getattr(paho, "CallbackAPIVersion", None):  # paho 1.6 has none.
        options["callback_api_version"] = versions.VERSION2
    # Without `reconnect_on_failure=False`, paho itself would redial a broker that refuses the
    # protocol version, and block the event loop.
    client = paho.Client(**options, reconnect_on_failure=False)
    client.max_inflight_messages_set(0)  # We keep that limit ourselves.
    if settings.username:
        client.username_pw_set(settings.username, settings.password_file)
    if settings.tls:
        context = _NamedContext(ssl.PROTOCOL_TLS_CLIENT)
        context.name = settings.host
        set_trust(context, settings.ca_file)
        client.tls_set_context(context)
    client.connect(address.ip, settings.port, _KEEPALIVE, settings.source_ip or "")
    if client.socket() is None:
        raise ConnectionError(tcp.CLOSED)
    return client


class MqttConnection:
    """Drives a client that `dial` has made. Await `accepted`, then `failure`, and then `abort`."""

    def __init__(
        self,
        client: paho.Client,
        qos: int,
        outbox: Outbox,
        clock: Clock,
        counters: Counters,
        callbacks: Callbacks,
    ) -> None:
        self.sock = cast(socket.socket, client.socket())
        self.in_flight: dict[int, Outgoing] = {}
        """By packet id, in the order of publication."""
        self._client, self._qos, self._outbox = client, qos, outbox
        self._clock, self._counters, self._callbacks = clock, counters, callbacks
        self._descriptor = self.sock.fileno()
        self._is_accepted = self._is_writing = False
        self._moved_at = clock.monotonic()
        self._error: OSError | None = None
        self._changed = asyncio.Event()

    async def accepted(self) -> None:
        """Wait for the broker's answer, and raise OSError unless it lets us in."""
        tcp.tune(self.sock)
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _KERNEL_BUFFER)
        client = self._client
        client.on_connect, client.on_publish = self._answered, self._published
        client.on_socket_close = lambda *_: self._end(ConnectionError(tcp.CLOSED))
        # With this callback set, paho writes only when we ask it to.
        client.on_socket_register_write = lambda *_: None
        self._callbacks.when_readable(self._descriptor, self._read)
        self.wake()
        async with asyncio.timeout(CONNECT_TIMEOUT):
            await self._changed.wait()
        if self._error and not self._is_accepted:
            raise self._error

    async def failure(self) -> OSError:
        """Wait until the connection ends, and give the cause."""
        while self._error is None:
            self._changed.clear()
            await self._changed.wait()
        return self._error

    def wake(self) -> None:
        """Write whatever can be written, once the event loop turns and the socket has room."""
        if not self._is_writing and self._has_more_to_write():
            self._is_writing = True
            self._callbacks.when_writable(self._descriptor, self._write)

    def tick(self, now: float) -> None:
        if self._qos and self.in_flight and now - self._moved_at >= tcp.DEAD_AFTER:
            self._end(TimeoutError(_UNACKNOWLEDGED))
        self._attempt(self._client.loop_misc)
        self.wake()

    def disconnect(self) -> None:
        """Send DISCONNECT, if that can be done without waiting."""
        with suppress(OSError):
            self._client.disconnect()
            self._client.loop_write()

    def abort(self) -> None:
        self._end(ConnectionError(tcp.CLOSED))
        # These refer back to us, and would keep paho's copies of the messages alive.
        self._client.on_connect = self._client.on_publish = self._client.on_socket_close = None
        if self._client.socket():
            tcp.abort(self.sock)

    def _read(self) -> None:
        self._attempt(self._client.loop_read)
        # TLS may have decrypted more than paho has taken, and the socket does not signal that.
        if not self._error and isinstance(self.sock, ssl.SSLSocket) and self.sock.pending():
            self._callbacks.loop.call_soon(self._callbacks.call, self._read)
        self.wake()

    def _write(self) -> None:
        if self._client.want_write():
            self._attempt(self._client.loop_write)
        for _ in range(_PUBLICATIONS_A_TURN):
            if self._client.want_write() or not self._may_publish():
                break
            if message := self._outbox.take():
                self._publish(message)
        if not self._error and not self._has_more_to_write():
            self._is_writing = False
            self._callbacks.loop.remove_writer(self._descriptor)

    def _has_more_to_write(self) -> bool:
        return not self._error and (self._may_publish() or self._client.want_write())

    def _may_publish(self) -> bool:
        is_open = self._is_accepted and not self._error
        return is_open and len(self._outbox) > 0 and len(self.in_flight) < MAX_IN_FLIGHT

    def _publish(self, message: Outgoing) -> None:
        packet_id = self._client.publish(message.topic, message.payload, self._qos).mid
        if packet_id in self.in_flight:  # The ids have come round to one that had no answer.
            self._outbox.put_back([message])
            self._end(ConnectionError(_UNACKNOWLEDGED))
            return
        if not self.in_flight:
            self._moved_at = self._clock.monotonic()
        self.in_flight[packet_id] = message
        if message.is_repeat:
            self._counters.totals["resent"] += 1
        self._attempt(self._client.loop_write)

    def _attempt(self, step: Callable[[], object]) -> None:
        """Run one step of paho, and end the connection if it raises.

        paho 1.6 does not catch timeouts, TLS errors, or the errors that a malformed packet causes.
        """
        if self._error:
            return
        try:
            step()
        except OSError as error:
            self._end(error)
        except Exception:
            self._end(ConnectionError("it does not speak MQTT"))

    def _end(self, error: OSError) -> None:
        if self._error is None:
            self._error = error
            self._callbacks.forget(self._descriptor)
            self._changed.set()

    def _answered(self, _client: object, _data: object, _flags: object, code: Any, *_: Any) -> None:
        if code == 0:
            self._is_accepted = True
            self._changed.set()
        else:
            why = paho.connack_string(code).removeprefix("Connection Refused: ").rstrip(".")
            self._end(ConnectionError(f"the broker refuses us: {why}"))
        self._client.on_connect = None

    def _published(self, _client: object, _data: object, packet_id: int, *_: Any) -> None:
        if self.in_flight.pop(packet_id, None):
            self._moved_at = self._clock.monotonic()
            self._counters.totals["sent"] += 1
