"""MQTT: one publication for each whole message, at most once, and never retained.

Our event loop drives paho, which so needs no thread. Each connection has a new client, and nothing
stale can outlive the old one.
"""

import asyncio
import secrets
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from paho.mqtt import client as paho

from aismixer.config.forwarders import MqttForwarder
from aismixer.core.condition import Condition
from aismixer.egress.destination import Destination
from aismixer.egress.tcp_writer import MAX_BUFFER
from aismixer.net import tcp
from aismixer.net.dialler import CONNECT_TIMEOUT, Dialler
from aismixer.net.sockets import Address
from aismixer.net.threads import in_thread
from aismixer.net.watch import Watch

_KEEPALIVE = 15
_OVERHEAD = 1024
"""About what paho keeps beside each publication that waits."""


class _NamedContext(ssl.SSLContext):
    """We dial an address that we resolved ourselves, but the certificate must bear the name."""

    name = ""

    def wrap_socket(self, *args: Any, **options: Any) -> ssl.SSLSocket:
        return super().wrap_socket(*args, **{**options, "server_hostname": self.name})


def _connect(settings: MqttForwarder, address: Address) -> paho.Client:
    """Blocks until CONNECT has been sent."""
    options: dict[str, Any] = {"client_id": f"aismixer{secrets.token_hex(6)}"}
    if versions := getattr(paho, "CallbackAPIVersion", None):  # paho 1.6 has none.
        options["callback_api_version"] = versions.VERSION2
    # Or paho would itself redial a broker that refuses the version, and block the event loop.
    client = paho.Client(**options, reconnect_on_failure=False)
    if settings.username:
        client.username_pw_set(settings.username, settings.password_file)
    if settings.tls:
        context = _NamedContext(ssl.PROTOCOL_TLS_CLIENT)
        context.name = settings.host
        if settings.ca_file:
            context.load_verify_locations(cadata=settings.ca_file)
        else:
            context.load_default_certs()
        client.tls_set_context(context)
    client.connect(address.ip, settings.port, _KEEPALIVE, settings.source_ip or "")
    return client


class MqttDestination(Destination[MqttForwarder]):
    def __init__(self, settings: MqttForwarder) -> None:
        super().__init__(settings)
        self._dialler = Dialler(self)
        self._watch = Watch()
        self._client: paho.Client | None = None
        self._sizes: deque[int] = deque()
        self._bytes = 0

    async def run(self) -> None:
        await self._watch.beside(self._dialler.run(self._converse))

    def send_message(self, message: bytes) -> None:
        size = len(message) + _OVERHEAD
        if self._client is None:
            self.tally.drop("not_connected")
        elif self._bytes + size > 4 * MAX_BUFFER:
            self.tally.drop("buffer_full")
        else:
            self._sizes.append(size)
            self._bytes += size
            self._client.publish(self.settings.topic, message)

    def queued(self) -> int:
        return len(self._sizes)

    def tick(self, now: float) -> None:
        self._dialler.tick()
        if self._client:
            self._client.loop_misc()

    def assess(self, now: float) -> Condition:
        return self._dialler.unless_connected() or self.working(now, "connected")

    def close(self) -> None:
        if client := self._client:
            with suppress(OSError):
                client.disconnect()
                client.loop_write()

    async def _converse(self, address: Address) -> None:
        client = await in_thread(lambda: _connect(self.settings, address))
        sock = cast(socket.socket | None, client.socket())
        if sock is None:
            raise ConnectionError(tcp.CLOSED)
        descriptor = sock.fileno()
        events: asyncio.Queue[OSError | None] = asyncio.Queue(2)
        try:
            tcp.tune(sock)
            self._drive(client, descriptor, events.put_nowait)
            async with asyncio.timeout(CONNECT_TIMEOUT):
                refusal = await events.get()
            if refusal:
                raise refusal
            if client.socket():
                self._client = client
                self._dialler.established(sock)
            raise await events.get() or ConnectionError(tcp.CLOSED)
        finally:
            self._client = client.on_socket_close = client.on_socket_unregister_write = None
            if client.socket():
                self._watch.forget(descriptor)
                tcp.abort(sock)
            self.tally.drop("connection_lost", len(self._sizes))
            self._sizes.clear()
            self._bytes = 0

    def _drive(
        self, client: paho.Client, descriptor: int, tell: Callable[[OSError | None], None]
    ) -> None:
        """`tell` hears the broker's answer, None for a yes, and then of the end."""
        watch = self._watch

        def answered(_client: object, _data: object, _flags: object, code: Any, *_: object) -> None:
            client.on_connect = None
            why = paho.connack_string(code).removeprefix("Connection Refused: ").rstrip(".")
            tell(None if code == 0 else ConnectionError(f"the broker refuses us: {why}"))

        def end(error: OSError) -> None:
            self._client = client.on_socket_close = None
            watch.forget(descriptor)
            tell(error)

        def closing(*_: object) -> None:
            end(ConnectionError(tcp.CLOSED))

        def attempt(step: Callable[[], object]) -> None:
            """paho 1.6 lets out a timeout, a TLS error and whatever a malformed packet raises."""
            try:
                step()
            except OSError as error:
                end(error)
            except Exception:
                end(ConnectionError("it does not speak MQTT"))

        def must_write(*_: object) -> None:
            watch.when_writable(descriptor, lambda: attempt(client.loop_write))

        def has_written(*_: object) -> None:
            watch.loop.remove_writer(descriptor)

        client.on_connect, client.on_socket_close = answered, closing
        client.on_publish = self._published
        client.on_socket_register_write, client.on_socket_unregister_write = must_write, has_written
        watch.when_readable(descriptor, lambda: attempt(client.loop_read))

    def _published(self, *_: object) -> None:
        self._bytes -= self._sizes.popleft()
        self.tally.totals["sent"] += 1
