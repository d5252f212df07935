"""Faults that stop nothing for long, and must show all the same."""

import resource
from pathlib import Path

import pytest

from aismixer.cli import ctl_views
from aismixer.control.client import result_as
from aismixer.health.report import Report
from tests.support.ais import numbered
from tests.support.net import free_port, wait_for
from tests.support.tcp import dial, listen


def screen(mixer):
    report = result_as(Report, mixer.ask("mixer.stats"))
    return " ".join(" ".join(ctl_views.stats(report)).split())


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
