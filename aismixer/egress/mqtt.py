"""MQTT: one publication for each whole message, never retained.

At QoS 0 nothing outlives its connection. At QoS 1 a message is kept, through any number of
connections, until the broker acknowledges it, or it grows too old, or the buffer overflows.
"""

from aismixer.clock import Clock
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.mqtt_connection import MqttConnection, dial
from aismixer.egress.mqtt_settings import MqttForwarder
from aismixer.egress.mqtt_topic import topic_for
from aismixer.egress.outbox import Outbox, Outgoing
from aismixer.health import reasons
from aismixer.health.condition import Condition
from aismixer.health.drops import Drop
from aismixer.net.callbacks import Callbacks
from aismixer.net.dialler import Dialler
from aismixer.net.sockets import Address
from aismixer.net.threads import in_thread

MAX_BUFFER = 4 << 20


class MqttDestination(Destination[MqttForwarder]):
    """Keeps a connection to a broker up, and publishes each message under its topic."""

    def __init__(self, settings: MqttForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._dialler = Dialler(self)
        self._callbacks = Callbacks()
        self._outbox = Outbox(MAX_BUFFER, clock, self.counters)
        self._connection: MqttConnection | None = None

    async def run(self) -> None:
        await self._callbacks.run_with(self._dialler.run(self._session))

    def send(self, message: Message) -> None:
        settings = self.settings
        if self._connection is None and settings.qos == 0:
            self.counters.drop(Drop.NOT_CONNECTED)
            return
        topic = topic_for(settings.topic, message)
        self._outbox.add(Outgoing(self.as_bytes(message), settings.expiry_of(message), topic))
        if self._connection:
            self._connection.wake()

    def queued(self) -> int:
        return len(self._outbox) + (len(self._connection.in_flight) if self._connection else 0)

    def tick(self, now: float) -> None:
        self._dialler.tick()
        self._outbox.drop_expired()
        if self._connection:
            self._connection.tick(now)

    def assess(self, now: float) -> Condition:
        return self._dialler.unless_connected() or self.working(now, reasons.CONNECTED)

    def close(self) -> None:
        if self._connection:
            self._connection.disconnect()

    async def _session(self, address: Address) -> None:
        client = await in_thread(lambda: dial(self.settings, address))
        connection = MqttConnection(
            client, self.settings.qos, self._outbox, self.clock, self.counters, self._callbacks
        )
        try:
            await connection.accepted()
            self._connection = connection
            self._dialler.established(connection.sock)
            raise await connection.failure()
        finally:
            self._connection = None
            connection.abort()
            self._outbox.put_back(list(connection.in_flight.values()))
            if self.settings.qos == 0:
                self._outbox.drop_all(Drop.CONNECTION_LOST)


read_settings = MqttForwarder.read
create = MqttDestination
