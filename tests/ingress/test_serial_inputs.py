"""A mixer that reads a port itself, with a pseudo-terminal for its receiver."""

import fcntl
import os
import select
import shutil
import subprocess
import termios

import pytest

from aismixer.config.load import load
from aismixer.doctor.serial_ports import check_serial_ports
from aismixer.ingress import serial_port
from aismixer.runtime.service import Service
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time, until
from tests.support.mixer import forwarders
from tests.support.net import PATIENCE
from tests.support.process import Process, command
from tests.support.udpsec import Pty

MAST = "station_id: null\nserial_inputs: [{id: mast, port: ttyAIS}]\n"


@pytest.fixture
def pty(tmp_path, cleanup):
    pty = Pty(tmp_path / "ttyAIS")
    cleanup.callback(pty.unplug)
    return pty


@pytest.fixture
def feed(tmp_path, start, write, pty):
    """feed(out) starts a feeder, which knows the port by another name."""
    (tmp_path / "by-id").symlink_to(pty.path)
    words = "feed", tmp_path / "by-id", "--config", write("{}", "feeder.yaml"), "--to"
    return lambda out: start(*words, f"127.0.0.1:{out.port}")


def test_it_is_routed_and_tagged_by_its_id_and_keeps_its_port_at_a_reload(mixer, sink, pty):
    out, other = sink(), sink()
    rest = forwarders(out=out, other=other) + (
        "routing: {zones: {z: {include: [serial:mast, serial:top]}},"
        " routes: [{name: r, from_zone: z, to: [udp:out]}]}\n"
    )
    mixer.configure(MAST + rest).start().wait("serial:mast", state="down", code="port_missing")
    pty.plug()
    mixer.wait("serial:mast", state="quiet")
    pty.say(numbered(1))
    assert b",s:mast*" in out.wait(1)[0]
    mixer.reload(MAST.replace("mast", "top") + rest)
    pty.say(numbered(2))
    assert b",s:top*" in out.wait(2)[1]
    assert mixer.process.times_logged("has opened") == 1
    assert not other.got and not pty.was_written_to()

    mixer.reload(MAST.replace("id: mast", "baudrate: 4800") + forwarders(out=out))
    mixer.wait(f"serial:{pty.path}", state="quiet")
    pty.say(numbered(3))
    assert b",s:ttyAIS*" in out.wait(3)[2] and pty.speed == termios.B4800


def holders_finding(mixer, pty):
    os.dup2(pty.master, pty.slave)  # Or this test would be a holder too.
    (finding,) = check_serial_ports(load(mixer.path), pty.path.parent)
    return finding


def test_it_waits_for_a_feeder_that_came_first(mixer, sink, pty, feed):
    out = sink()
    pty.plug()
    feeder = feed(sink())
    feeder.wait_for_log("has opened")
    mixer.configure(MAST.replace("}", ", baudrate: 4800}") + forwarders(out=out)).start()
    mixer.wait("serial:mast", state="down", code="port_busy")
    assert pty.speed == termios.B38400
    assert f"held by a feeder (pid {feeder.pid})" in holders_finding(mixer, pty).text
    feeder.stop()
    mixer.wait("serial:mast", state="quiet")
    pty.say(numbered(1))
    out.wait(1)


def test_a_feeder_that_comes_later_takes_nothing(mixer, sink, pty, feed):
    out = sink()
    pty.plug()
    mixer.configure(MAST + forwarders(out=out)).start().wait("serial:mast", state="quiet")
    assert holders_finding(mixer, pty)[:2] == ("ok", f"{pty.path} is read by the mixer")
    feed(sink()).wait_for_log("is busy")
    pty.say(b"".join(map(numbered, range(50))))
    out.wait(50)


def run_with(config, clock, story):
    async def scene():
        async with Service(load(config), clock).running() as service:
            await story(lambda: service.report().inputs[0].code)

    run_in_fake_time(scene(), clock)


def test_even_root_leaves_an_exclusive_port_alone(write, clock, pty, monkeypatch):
    monkeypatch.setattr(serial_port, "is_pty", lambda _: False)
    fcntl.ioctl(pty.plug().slave, termios.TIOCEXCL)
    pty.say(numbered(1))
    assert select.select([pty.slave], [], [], PATIENCE)[0]

    async def story(code):
        await until(lambda: code() == "port_busy")
        assert pty.speed != termios.B4800 and os.read(pty.slave, 99) == numbered(1)
        fcntl.ioctl(pty.slave, termios.TIOCNXCL)
        await until(lambda: code() == "no_ships", within=2)

    run_with(write(MAST.replace("}", ", baudrate: 4800}")), clock, story)


def test_silence_beyond_expect_within_is_a_fault(write, clock, pty):
    pty.plug()

    async def story(code):
        began = clock.now
        await until(lambda: code() == "silent_too_long", within=62, every=1)
        assert clock.now - began >= 59

    run_with(write(MAST.replace("}", ", expect_within: 1m}")), clock, story)


def test_in_a_sandbox_with_no_devices_it_says_to_use_a_feeder(mixer, tmp_path, cleanup):
    hide = 'mount -t tmpfs -o ro tmpfs /dev && exec "$@"'
    sandbox = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh"]
    if not shutil.which("unshare") or subprocess.run([*sandbox, "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    mixer.configure("serial_inputs: [{id: mast, port: /dev/ttyAIS}, {id: pipe, port: absent}]")
    process = Process([*sandbox, *command("run", "--config", mixer.path)], tmp_path / "log")
    cleanup.callback(process.stop)
    process.wait_for_log("is running")
    assert "feeder" in mixer.wait("serial:mast", state="down", code="port_hidden")["reason"]
    mixer.wait("serial:pipe", code="port_missing")
