import asyncio
import os
import signal
import socket
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from aismixer.health.counters import Counters
from aismixer.ingress.fan_in import FanIn, InputQueue
from aismixer.system.notify import Notifier
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time
from tests.support.mixer import forwarders
from tests.support.net import PATIENCE, free_port, wait_for
from tests.support.process import Process

# The product, with a stage that never returns from its first frame.
HANGING = """
import sys, time
from aismixer.cli.main import main
from aismixer.runtime.pipeline import Pipeline

def hang(*_):
    print("hanging", flush=True)
    time.sleep(600)

Pipeline.process = hang
main(sys.argv[1:])
"""


class Systemd:
    def __init__(self, sock, path):
        sock.bind(str(path))
        self.sock = sock
        self.env = {"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "150000"}

    def until(self, start):
        """Everything up to the next message that begins so."""
        self.sock.settimeout(PATIENCE)
        heard = []

        def arrives():
            heard.append(self.sock.recv(4096).decode())
            return heard[-1].startswith(start)

        wait_for(arrives, lambda: f"{start} in {set(heard)}")
        return heard

    def rest(self, silence=0):
        self.sock.settimeout(silence)
        heard = []
        with suppress(TimeoutError, BlockingIOError):
            while len(heard) < 50:
                heard.append(self.sock.recv(4096).decode())
        return heard


@pytest.fixture
def systemd(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
        yield Systemd(sock, tmp_path / "n")


@pytest.fixture(params=["run", "feed"])
def service(request, write, sink):
    """A command's words, and the port on which it listens."""
    port, out = free_port(), sink()
    listen = f"listen_ip: 127.0.0.1, listen_port: {port}"
    config = {
        "run": f"station_id: Варна\nudp_inputs: [{{{listen}}}]\n{forwarders(out=out)}",
        "feed": f"{{{listen}, output: {{type: udp, host: 127.0.0.1, port: {out.port}}}}}",
    }
    return [request.param, "--config", str(write(config[request.param]))], port


def test_a_whole_life_with_no_traffic(systemd, service, start):
    process = start(*service[0], **systemd.env)
    assert systemd.until("READY=1") == ["READY=1"]
    systemd.until("STATUS=working, but quiet")
    for _ in range(5):
        systemd.until("WATCHDOG=1")
    process.send_signal(signal.SIGHUP)
    assert "RELOADING=1" in systemd.until("READY=1")
    process.terminate()
    systemd.until("STOPPING=1")
    assert process.wait(PATIENCE) == 0


def test_pings_go_on_while_a_port_with_a_cyrillic_name_is_missing(systemd, start, sink, tmp_path):
    device = tmp_path / "Варна"
    config = tmp_path / "config.yaml"
    config.write_text("feeder: {}")
    start("feed", device, "--config", config, "--to", f"127.0.0.1:{sink().port}", **systemd.env)
    assert f"{device} is missing" in systemd.until("STATUS=input serial:Варна is down")[-1]
    for _ in range(5):
        systemd.until("WATCHDOG=1")


def test_the_mixer_names_a_cyrillic_forwarder_that_is_down(systemd, mixer):
    mixer.configure(forwarders(Варна=SimpleNamespace(port=free_port()))).start(**systemd.env)
    mixer.send(numbered(1))
    assert "udp:Варна is down: nothing listens" in systemd.until("STATUS=forwarder")[-1]
    systemd.until("WATCHDOG=1")


def test_pings_stop_when_a_stage_hangs(systemd, service, sender, tmp_path, cleanup):
    words, port = service
    argv = ["prlimit", "--core=0", sys.executable, "-c", HANGING, *words]
    process = cleanup.enter_context(Process(argv, tmp_path / "log", **systemd.env))
    cleanup.callback(process.kill)
    systemd.until("WATCHDOG=1")
    sender().sendto(numbered(1), ("127.0.0.1", port))
    process.wait_for_log("hanging")
    systemd.rest()
    assert systemd.rest(silence=0.5) == []
    process.send_signal(signal.SIGABRT)
    process.wait_for_log(" in hang\n")


@pytest.mark.parametrize(
    ("is_empty", "is_moving", "pid", "pings"),
    [
        (True, False, None, 4),
        (False, True, None, 4),
        (False, False, None, 1),
        (True, False, "1", 0),
    ],
    ids=["idle", "busy", "stuck", "another's watchdog"],
)
def test_a_queue_must_be_empty_or_moving(
    systemd, monkeypatch, clock, is_empty, is_moving, pid, pings
):
    for name, value in {**systemd.env, "WATCHDOG_PID": pid or str(os.getpid())}.items():
        monkeypatch.setenv(name, value)
    interval = int(systemd.env["WATCHDOG_USEC"]) / 3e6

    async def four_rounds():
        fan_in, queue = FanIn(lambda *_: None, clock), InputQueue(Counters())
        task = asyncio.create_task(Notifier().feed_watchdog(fan_in.is_making_progress))
        for wait in (interval / 2, interval, interval, interval):
            if is_moving:
                fan_in.flush()
            if not is_empty:
                fan_in.put(queue, ["a frame"])
            await asyncio.sleep(wait)
        task.cancel()

    run_in_fake_time(four_rounds(), clock)
    assert systemd.rest() == ["WATCHDOG=1"] * pings


def test_a_status_is_one_line_and_is_not_repeated(systemd, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", systemd.env["NOTIFY_SOCKET"])
    notifier = Notifier()
    for _ in range(2):
        notifier.status("Варна\nREADY=1")
    assert systemd.rest() == [r"STATUS=Варна\nREADY=1"]
