"""Faults that stop nothing for long, and must show all the same."""

import resource
from pathlib import Path

import pytest

from aismixer.cli import ctl_views
from aismixer.config.inputs import UdpInputSettings
from aismixer.core.tally import Tally
from aismixer.ingress.input import FLOOD_RATE, Input
from aismixer.ingress.stations import KnownStation
from aismixer.net.part import Status
from tests.support.ais import numbered
from tests.support.net import free_port, wait_for
from tests.support.operated import Operated
from tests.support.rig import dial, listen


@pytest.fixture
def mixer(write, start, sender):
    return Operated(write, start, sender)


def screen(mixer):
    return " ".join(" ".join(ctl_views.stats(mixer.stats())).split())


def test_an_outage_is_shown_after_it_has_ended(mixer):
    with listen(port := free_port()) as server:
        mixer.configure(f"forwarders: [{{id: far, type: tcp, host: 127.0.0.1, port: {port}}}]")
        mixer.start().wait("tcp:far", state="idle", last_outage=None)
        server.accept()[0].close()
        wait_for(lambda: mixer.row("tcp:far")["last_outage"])
        assert f"ago: lost the connection to 127.0.0.1:{port}" in screen(mixer)


def test_a_mixer_with_no_descriptors_left_can_be_asked_again_and_again(mixer, cleanup):
    port = free_port()
    server = f"{{id: phones, type: tcp_server, listen_ip: 127.0.0.1, listen_port: {port}}}"
    pid = mixer.configure(f"forwarders: [{server}]").start().process.pid
    limit = 3 + max(int(entry.name) for entry in Path(f"/proc/{pid}/fd").iterdir())
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
    for _ in range(20):
        cleanup.enter_context(dial(port))
    for _ in range(5):
        mixer.wait("tcp_server:phones", reason="cannot accept connections: too many open files")


@pytest.mark.parametrize(("returned", "echoes"), [(100, True), (60, False)])
def test_a_source_that_brings_everything_back_is_marked(mixer, sender, returned, echoes):
    port, back = free_port(), sender()
    inputs = f"listen_ip: 127.0.0.1, listen_port: {port}}}, {{id: own, listen_ip: 127.0.0.1"
    mixer.configure(listen=inputs).start()
    mixer.send(b"".join(map(numbered, range(100))))
    mixer.wait("udp:own", total=100)
    back.sendto(b"".join(map(numbered, range(returned))), ("127.0.0.1", port))
    mixer.wait("udp:roof", total=returned)
    marks = {source["name"]: source["echoes"] for source in mixer.stats()["sources"]}
    assert marks == {"udp:own": False, "udp:roof": echoes}
    assert ("closes a loop" in screen(mixer)) is echoes


@pytest.mark.parametrize(
    ("rate", "words"),
    [(FLOOD_RATE - 1, ""), (2000, "flooded: 2,000 a second are dropped as not_ais")],
)
def test_a_flood_is_named_while_it_lasts(monkeypatch, rate, words):
    monkeypatch.setattr("aismixer.ingress.input.Watch", lambda: None)
    subject = Input(UdpInputSettings(listen_ip="127.0.0.1", listen_port=1), None)
    began = subject.status.since
    subject.tally.totals["messages"] += 1
    subject.meter.sample(began)
    subject.tally.drop("not_ais", 4 * rate)
    assert [subject.loss(began + seconds) for seconds in (4, 5, 8)] == [words, words, ""]


def test_a_hub_tells_of_a_stations_new_address_for_a_minute_but_not_of_a_new_port():
    station = KnownStation("udpsec:pier", Tally(), 0, Status(0))

    def reason(now, address):
        station.address, station.heard_at = address, now
        return station.assess(now, has_traffic=True).reason

    assert reason(0, "192.0.2.1:1") == reason(1, "192.0.2.1:2") == ""
    moved = "its address has changed from 192.0.2.1 to 192.0.2.9"
    assert [reason(now, "192.0.2.9:2") for now in (2, 61, 62)] == [moved, moved, ""]
