"""The dongle's feeder, with a real child process. Its clock moves only when a test moves it."""

import asyncio
import logging
import os
import shutil
import signal
from contextlib import asynccontextmanager
from functools import wraps

import pytest

from aismixer.config.sdr import SDR_FEEDER
from aismixer.health.condition import State
from aismixer.ingress import sdr
from aismixer.nmea.status_sentence import parse_status
from aismixer.runtime.feeder import Feeder
from aismixer.system import dongles
from aismixer.system.units.sdr import SdrLoader
from tests.sdr.bench import STATISTICS
from tests.support.ais import numbered
from tests.support.clock import FakeClock, until
from tests.support.net import received


class Station:
    """A feeder, and the socket at which the mixer would be."""

    def __init__(self, write, mixer):
        self._write, self._mixer, self._got = write, mixer, []
        self.clock = FakeClock()

    def configure(self, keys=""):
        return self._write(f"sdr: {{port: {self._mixer.getsockname()[1]}, {keys}}}")

    @asynccontextmanager
    async def running(self, keys=""):
        loader = SdrLoader(self.configure(keys))
        self.feeder = Feeder(SDR_FEEDER, loader.load(), self.clock, loader.load)
        async with self.feeder.running():
            yield

    def got(self, start):
        self._got += received(self._mixer)
        return [datagram for datagram in self._got if datagram.startswith(start)]

    @property
    def last_report(self):
        return parse_status(self.got(b"$")[-1])

    def condition(self):
        self.feeder.tick(self.clock.now)
        return self.feeder.components.inputs[0].status.condition

    async def reaches(self, code):
        await until(lambda: self.condition().reason.code == code)
        return self.condition()


@pytest.fixture
def station(write, sender, usb, monkeypatch):
    monkeypatch.setattr(sdr, "LOOK_EVERY", 0.005)
    return Station(write, sender())


@pytest.fixture
def looks(monkeypatch):
    """`await looks()` waits until the feeder has looked at sysfs a few more times."""
    seen, attached = [], dongles.attached
    monkeypatch.setattr(dongles, "attached", lambda: seen.append(None) or attached())

    async def wait():
        enough = len(seen) + 3
        await until(lambda: len(seen) >= enough)

    return wait


def in_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@in_loop
async def test_a_dongle_is_missed_heard_unplugged_and_heard_again(station, usb, decoder):
    async with station.running():
        await station.reaches("sdr_missing")
        assert station.last_report[:2] == ("rtl-sdr", "down")
        usb.plug()
        decoder.say(STATISTICS)
        assert (await station.reaches("no_ships")).state is State.QUIET
        decoder.say(numbered(1), b"[R82XX] PLL not locked!\n", numbered(2))
        assert (await station.reaches("working")).state is State.RECEIVING
        await until(lambda: len(station.got(b"!")) == 2)
        assert not station.feeder.components.inputs[0].counters.drops

        usb.unplug()
        decoder.say(b"cb transfer status: 5, canceling...\n", b"exit 0\n")
        await station.reaches("sdr_missing")
        decoder.next_time_say(numbered(3))
        usb.plug()  # No time passes, so a replug waits for no back-off.
        await station.reaches("working")
    assert station.got(b"!") == [numbered(1), numbered(2), numbered(3)]
    assert not decoder.is_alive()


@in_loop
async def test_no_decoder_starts_while_something_is_in_its_way(station, usb, decoder):
    node = usb.plug(driver="usbfs")
    node.unlink()  # Unlike a mode, this stops root too.
    hidden = decoder.program.rename(decoder.folder / "hidden")
    decoder.say(STATISTICS)
    async with station.running():
        for code, remedy in (
            ("sdr_no_decoder", lambda: hidden.rename(decoder.program)),
            ("sdr_busy", usb.release),
            ("sdr_forbidden", node.touch),
        ):
            assert (await station.reaches(code)).state is State.DOWN
            assert decoder.runs == []
            remedy()
        await station.reaches("no_ships")


@pytest.mark.parametrize(
    ("said", "code"),
    [
        (b"usb_open error -3\nexit 1\n", "sdr_forbidden"),
        (b"usb_claim_interface error -6\nexit 1\n", "sdr_busy"),
        (b"Detaching kernel driver failed!Failed to open rtlsdr device #0.\n", "sdr_tv_driver"),
        (b"\nKernel driver is active, or\nusb_claim_interface error -6\n", "sdr_tv_driver"),
        (b"No supported tuner found\n" + STATISTICS, "sdr_tuner"),
        (b"WARNING: Failed to set center freq.\n" + STATISTICS, "sdr_tuner"),
        (b"\xff\0 error" + b"x" * 9000 + b"\nexit 1\n", "sdr_decoder_failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@in_loop
async def test_the_decoders_complaint_is_the_reason(station, usb, decoder, said, code):
    usb.plug(driver="dvb_usb_rtl28xxu")
    decoder.say(said)
    async with station.running():
        assert (await station.reaches(code)).state is State.DOWN
        assert not decoder.is_alive()


@in_loop
async def test_retries_back_off_and_are_logged_once(station, usb, decoder, looks, caplog):
    usb.plug()
    decoder.say(b"usb_open error -4\n", b"Failed to open rtlsdr device #0.\n", b"exit 1\n")
    async with station.running():
        reason = (await station.reaches("sdr_decoder_failed")).reason
        assert reason.text == "rtl_ais exited with status 1: usb_open error -4"
        for runs, wait in enumerate((1, 2, 4, 8, 16, 30, 30), start=1):
            station.clock.advance(0.75 * wait)
            await looks()
            assert len(decoder.runs) == runs
            station.clock.advance(0.26 * wait)
            await looks()
            assert (len(decoder.runs), station.condition().reason) == (runs + 1, reason)
    warnings = [each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING]
    assert warnings == [f"input sdr:dongle is down: {reason.text}"]


@in_loop
async def test_a_decoder_that_crashes_is_replaced(station, usb, decoder):
    usb.plug()
    decoder.say(STATISTICS)
    async with station.running():
        await station.reaches("no_ships")
        os.kill(decoder.runs[0]["pid"], signal.SIGKILL)
        assert "ended by signal 9" in (await station.reaches("sdr_decoder_failed")).reason.text
        station.clock.advance(1)
        await station.reaches("no_ships")


@in_loop
async def test_a_program_that_cannot_be_run_is_a_fault(station, usb, decoder):
    usb.plug()
    decoder.program.write_bytes(b"\0")
    async with station.running():
        assert "does not start" in (await station.reaches("sdr_decoder_failed")).reason.text


@in_loop
async def test_a_hung_dongle_is_told_from_an_empty_sea(station, usb, decoder, looks):
    usb.plug()
    decoder.say(STATISTICS)
    async with station.running():
        await station.reaches("no_ships")
        totals = station.feeder.components.inputs[0].counters.totals
        for line in (STATISTICS, STATISTICS, b"chatter proves nothing\n"):
            station.clock.advance(sdr.STALLED_AFTER - 1)
            before = totals["bytes"]
            decoder.say(line)
            await until(lambda before=before: totals["bytes"] > before)
            assert station.condition().state is State.QUIET
        station.clock.advance(1)
        assert station.condition().reason.code == "sdr_stalled"
        await looks()
        assert (decoder.is_alive(), station.condition().reason.code) == (False, "sdr_stalled")
        station.clock.advance(1)
        await station.reaches("no_ships")


@in_loop
async def test_a_reload_retunes_and_keeps_the_last_sentences(station, usb, decoder, monkeypatch):
    monkeypatch.setattr(sdr, "EXIT_TIME", 60)
    monkeypatch.setattr("aismixer.runtime.components.FINISH_TIME", 60)
    usb.plug()
    decoder.say(STATISTICS)
    (decoder.folder / "farewell").write_bytes(numbered(7))
    async with station.running():
        await station.reaches("no_ships")
        assert (decoder.option("-g"), decoder.option("-p")) == (None, None)
        station.configure("expect_within: 1h")
        await station.feeder.reload()
        assert decoder.is_alive(0)

        station.configure("gain: 38.6, ppm: -12")
        await station.feeder.reload()
        assert not decoder.is_alive(0)
        await station.reaches("no_ships")
        assert (decoder.option("-g"), decoder.option("-p")) == ("38.6", "-12")
        assert station.got(b"!") == [numbered(7)]

        station.configure("use: never")
        await station.feeder.reload()
        await station.feeder.supervisor.wait()
    assert (station.last_report.state, decoder.is_alive()) == ("retired", False)


@in_loop
async def test_a_decoder_that_will_not_stop_is_killed(station, usb, decoder, monkeypatch):
    monkeypatch.setattr(sdr, "EXIT_TIME", 0.01)
    usb.plug()
    decoder.say(b"ignore TERM\n", STATISTICS)
    async with station.running():
        await station.reaches("no_ships")
    assert not decoder.is_alive()


@in_loop
async def test_one_of_several_dongles_is_chosen_by_its_serial_number(station, usb, decoder):
    usb.plug("1-1", "00000002")
    usb.plug("1-2", "00000001")
    (decoder.folder / "listing").write_text(
        "Found 2 device(s):\n"
        "  0:  Realtek, RTL2838UHIDIR, SN: 00000001\n"
        "  1:  Realtek, RTL2838UHIDIR, SN: 00000002\n"
    )
    decoder.say(STATISTICS)
    async with station.running():
        await station.reaches("sdr_several")
        assert decoder.runs == []
        for serial, index in (("00000001", "0"), ("00000002", "1")):
            station.configure(f"serial: {serial}")
            await station.feeder.reload()
            await station.reaches("no_ships")
            assert decoder.option("-d") == index


@pytest.mark.skipif(not shutil.which("rtl_ais"), reason="rtl-ais is not installed")
@pytest.mark.skipif(bool(dongles.attached()), reason="a real dongle is attached")
@in_loop
async def test_the_real_decoder_finds_no_dongle_behind_a_made_up_one(station, usb):
    usb.plug()
    async with station.running("gain: 20, ppm: -3"):
        reason = (await station.reaches("sdr_decoder_failed")).reason
    assert reason.text == "rtl_ais exited with status 1: No supported devices found."
