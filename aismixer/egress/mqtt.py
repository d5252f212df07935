"""MQTT: one publication for each whole message, at most once, and never retained.

Our event loop drives paho, so it needs no thread. Each connection has a new client, so that nothing
stale can outlive the old connection.
"""

import asyncio
import secrets
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, cast

from paho.mqtt import client as paho

from aismixer.clock import Clock
from aismixer.config import values
from aismixer.config.endpoints import Dialling
from aismixer.config.faults import Faults
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.secrets import Certificates, SecretLine
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.tcp_writer import MAX_BUFFER
from aismixer.health import reasons
from aismixer.health.condition import Condition
from aismixer.health.drops import Drop
from aismixer.net import tcp
from aismixer.net.callbacks import Callbacks
from aismixer.net.dialler import CONNECT_TIMEOUT, Dialler
from aismixer.net.sockets import Address
from aismixer.net.threads import in_thread

_KEEPALIVE = 15
_OVERHEAD = 1024
"""About what paho keeps beside each publication that waits."""


@dataclass(frozen=True, kw_only=True)
class MqttForwarder(ForwarderSettings, Dialling):
    """A forwarder with `type: mqtt`."""

    kind = "mqtt"
    protocol = "tcp"

    topic: Annotated[str, values.matching(r"[^+#]{1,512}", "a topic with no '+' or '#'")] = (
        "ais/nmea"
    )
    tls: bool = False
    username: Annotated[str, values.matching(r".{1,512}", "a user name")] | None = None
    password_file: SecretLine | None = field(default=None, repr=False)
    ca_file: Certificates | None = field(default=None, repr=False)

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.password_file and not self.username:
            faults.add(self.place("password_file"), "password_file needs a username; add one")
        if self.ca_file and not self.tls:
            faults.add(self.place("ca_file"), "ca_file is of no use without TLS; add 'tls: true'")
        if "%" in (self.source_ip or ""):  # paho would bind it without its interface.
            message = "an mqtt forwarder cannot be given a link-local source_ip; remove it"
            faults.add(self.place("source_ip"), message)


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
    """Keeps a connection to a broker up, and publishes to one topic."""

    def __init__(self, settings: MqttForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._dialler = Dialler(self)
        self._callbacks = Callbacks()
        self._client: paho.Client | None = None
        self._sizes: deque[int] = deque()
        self._bytes = 0

    async def run(self) -> None:
        await self._callbacks.run_with(self._dialler.run(self._session))

    def send(self, message: Message) -> None:
        data = self.as_bytes(message)
        size = len(data) + _OVERHEAD
        if self._client is None:
            self.counters.drop(Drop.NOT_CONNECTED)
        elif self._bytes + size > 4 * MAX_BUFFER:
            self.counters.drop(Drop.BUFFER_FULL)
        else:
            self._sizes.append(size)
            self._bytes += size
            self._client.publish(self.settings.topic, data)

    def queued(self) -> int:
        return len(self._sizes)

    def tick(self, now: float) -> None:
        self._dialler.tick()
        if self._client:
            self._client.loop_misc()

    def assess(self, now: float) -> Condition:
        return self._dialler.unless_connected() or self.working(now, reasons.CONNECTED)

    def close(self) -> None:
        if client := self._client:
            with suppress(OSError):
                client.disconnect()
                client.loop_write()

    async def _session(self, address: Address) -> None:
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
                self._callbacks.forget(descriptor)
                tcp.abort(sock)
            self.counters.drop(Drop.CONNECTION_LOST, len(self._sizes))
            self._sizes.clear()
            self._bytes = 0

    def _drive(
        self, client: paho.Client, descriptor: int, tell: Callable[[OSError | None], None]
    ) -> None:
        """Hook paho to the loop. `tell` gets a refusal or None, and later the final error."""
        callbacks = self._callbacks

        def answered(_client: object, _data: object, _flags: object, code: Any, *_: object) -> None:
            client.on_connect = None
            why = paho.connack_string(code).removeprefix("Connection Refused: ").rstrip(".")
            tell(None if code == 0 else ConnectionError(f"the broker refuses us: {why}"))

        def end(error: OSError) -> None:
            self._client = client.on_socket_close = None
            callbacks.forget(descriptor)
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
            callbacks.when_writable(descriptor, lambda: attempt(client.loop_write))

        def has_written(*_: object) -> None:
            callbacks.loop.remove_writer(descriptor)

        client.on_connect, client.on_socket_close = answered, closing
        client.on_publish = self._published
        client.on_socket_register_write, client.on_socket_unregister_write = must_write, has_written
        callbacks.when_readable(descriptor, lambda: attempt(client.loop_read))

    def _published(self, *_: object) -> None:
        self._bytes -= self._sizes.popleft()
        self.counters.totals["sent"] += 1


read_settings = MqttForwarder.read
create = MqttDestination
