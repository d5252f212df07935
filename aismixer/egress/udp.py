"""Plain UDP to a host, a broadcast address or a multicast group."""

from collections.abc import Sequence

from aismixer.clock import Clock
from aismixer.config.forwarders import UdpForwarder
from aismixer.core.encoder import encode
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.health import reasons
from aismixer.health.condition import Condition, State
from aismixer.net.datagram_link import DatagramLink


class UdpDestination(Destination[UdpForwarder]):
    """Sends each line as a datagram of its own, and counts datagrams."""

    takes_lines = True

    def __init__(self, settings: UdpForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._link = DatagramLink(settings, clock, self.counters)
        self._link.open()

    def send(self, message: Message) -> None:
        self._send_singly(encode(message, self.form))

    def send_all(self, messages: Sequence[Message]) -> None:
        form = self.form
        lines = [line for message in messages for line in encode(message, form)]
        joined = b"".join(lines)
        # A custom processor's line may have no line end, or several. Such lines could not be split
        # correctly after joining, so they are sent one by one.
        if joined.splitlines(keepends=True) == lines and joined.count(b"\n") == len(lines):
            self.send_lines(joined)
        else:
            self._send_singly(lines)

    def send_lines(self, lines: bytes) -> None:
        count, size = self._link.send_batch(lines, self.send_runs)
        self.counters.totals["sent"] += count
        if size < len(lines):
            self._send_singly(lines[size:].splitlines(keepends=True))

    def _send_singly(self, lines: Sequence[bytes]) -> None:
        for line in lines:
            if drop := self._link.send(line):
                self.counters.drop(drop)
            else:
                self.counters.totals["sent"] += 1

    async def run(self) -> None:
        await self._link.resolver.run(self._link.open)

    def tick(self, now: float) -> None:
        self._link.tick(now)

    def assess(self, now: float) -> Condition:
        if self._link.problem:
            return Condition(State.DOWN, self._link.problem)
        if self._link.sock is None:
            return Condition(State.STARTING, reasons.resolving(self.settings.host))
        return self.working(now, self._link.resolver.remark(now) or reasons.WORKING)

    def close(self) -> None:
        self._link.close()


read_settings = UdpForwarder.read
create = UdpDestination
