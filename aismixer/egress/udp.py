"""Plain UDP, a sentence a datagram, to a host, a broadcast address or a multicast group."""

from aismixer.config.forwarders import UdpForwarder
from aismixer.core.condition import Condition, State
from aismixer.egress.destination import Destination
from aismixer.net.datagram_link import DatagramLink


class UdpDestination(Destination[UdpForwarder]):
    def __init__(self, settings: UdpForwarder) -> None:
        super().__init__(settings)
        self._link = DatagramLink(settings, self.tally)
        self._link.open()

    def send(self, line: bytes) -> None:
        if reason := self._link.send(line):
            self.tally.drop(reason)
        else:
            self.tally.totals["sent"] += 1

    def send_message(self, message: bytes) -> None:
        self.send(message)

    async def run(self) -> None:
        await self._link.resolver.run(self._link.open)

    def tick(self, now: float) -> None:
        self._link.tick(now)

    def assess(self, now: float) -> Condition:
        if self._link.problem:
            return Condition(State.DOWN, self._link.problem)
        if self._link.sock is None:
            return Condition(State.STARTING, f"resolving {self.settings.host}")
        return self.working(now, self._link.resolver.remark(now))

    def close(self) -> None:
        self._link.close()
