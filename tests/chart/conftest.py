import pytest

from aismixer.chart.chart import Chart
from aismixer.clock import Instant
from aismixer.core.engine import Sender
from aismixer.core.message import origin_of
from tests.support.harbour import HOME


class Sea:
    """A chart on a fake clock. Every antenna is at HOME, unless `antennas` says otherwise."""

    def __init__(self, clock):
        self.clock, self.antennas = clock, {}
        self.chart = Chart(clock, "epoch", lambda name: self.antennas.get(name, (HOME, False)))

    def hear(self, *datagrams, by="udp:roof", are_checked=False):
        sender = Sender(by, origin_of(by))
        receptions = [(tuple(each.decode().split()), sender) for each in datagrams]
        self.chart.hear(receptions, Instant.now(self.clock), are_checked)

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.chart.tick()

    def rows(self):
        return {row.mmsi: row for row in self.chart.changes_since("").vessels}

    def coverage(self, name="udp:roof"):
        return self.chart.coverage(name)


@pytest.fixture
def sea(clock):
    return Sea(clock)
