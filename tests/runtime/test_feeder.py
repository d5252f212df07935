"""What a feeder does as time passes, with a pseudo-terminal for its receiver and a fake clock."""

import fcntl
import logging
import select

import pytest

from aismixer.config.feeder import FeederSection
from aismixer.config.load import load_feeder
from aismixer.nmea.status_sentence import parse_status
from aismixer.runtime.feeder import REPORT_INTERVAL, Feeder
from aismixer.runtime.service import TICK
from tests.support.ais import numbered, sentence
from tests.support.clock import run_in_fake_time, until
from tests.support.net import PATIENCE, received
from tests.support.udpsec import Pty


class FeederBench:
    """A feeder's surroundings: its receiver, its log, and the socket that it sends to."""

    def __init__(self, pty, out, clock, caplog):
        self.pty, self._out, self._clock, self._caplog = pty, out, clock, caplog
        self._got = []

    def run(self, story):
        setup = load_feeder(FeederSection(), "ttyAIS", self.pty.path, self._out.getsockname())

        async def scene():
            async with Feeder("ttyAIS", setup, self._clock, lambda: setup).running():
                await story()

        run_in_fake_time(scene(), self._clock)

    def transmit(self, data):
        """A terminal takes real time to deliver, which fake time would not wait for."""
        self.pty.say(data)
        assert select.select([self.pty.slave], [], [], PATIENCE)[0]

    def datagrams(self):
        self._got += received(self._out)
        return self._got

    def reports(self):
        return [report for report in map(parse_status, self.datagrams()) if report]

    def lines(self):
        return [line for line in self.datagrams() if not line.startswith(b"$PAMXS")]

    async def says(self, state, words):
        await until(
            lambda: any(r.state == state and words in r.reason for r in self.reports()[-1:])
        )

    async def logs(self, words, times=1):
        await until(lambda: self._caplog.text.count(words) >= times)


@pytest.fixture
def bench(tmp_path, cleanup, sender, clock, caplog):
    caplog.set_level(logging.INFO, "aismixer")
    pty = Pty(tmp_path / "ttyAIS")
    cleanup.callback(pty.unplug)
    return FeederBench(pty, sender(), clock, caplog)


def test_a_missing_port_is_waited_for_and_so_is_a_replug(bench):
    async def story():
        await bench.logs("is missing")
        for number in (1, 2):
            await bench.says("down", "is missing")
            bench.pty.plug()
            await bench.logs("has opened", number)
            bench.transmit(numbered(number) + b"!AIVDM,1,1,,A,cut")
            await bench.says("receiving", "")
            bench.pty.unplug()

    bench.run(story)
    assert bench.lines() == [numbered(1), numbered(2)]


def test_a_busy_port_is_named_and_taken_once_free(bench):
    async def story():
        await bench.logs("is busy")
        fcntl.flock(bench.pty.slave, fcntl.LOCK_UN)
        await bench.says("quiet", "hears no ships")

    fcntl.flock(bench.pty.plug().slave, fcntl.LOCK_EX)
    bench.run(story)


def test_only_gps_is_named_and_the_report_is_repeated(bench):
    def is_repeated():
        return sum("only GPS" in report.reason for report in bench.reports()) >= 2

    async def story():
        await bench.logs("has opened")
        bench.transmit((b"$" + sentence("1,2,3", "GPGGA")[1:] + b"\r\n") * 3)
        await bench.logs("only GPS")
        await until(is_repeated, within=REPORT_INTERVAL + TICK / 2)

    bench.pty.plug()
    bench.run(story)
    assert bench.lines() == []
