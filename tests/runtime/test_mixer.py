"""`aismixer run`, from socket to socket."""

import asyncio
import re
import signal

import pytest

from aismixer.config.load import load
from aismixer.egress.udp import UdpDestination
from aismixer.runtime.service import Service
from tests.support.ais import number_of, numbered, sentence
from tests.support.errors import raises_noted
from tests.support.mixer import forwarders
from tests.support.net import PATIENCE, free_port, udp_socket


def relay(port, to, more=""):
    return (
        f"udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]\n"
        f"forwarders: [{{id: out, host: 127.0.0.1, port: {to}, tags: false}}]\n{more}"
    )


def test_ipv4_and_ipv6_share_a_port_and_senders_are_named(write, start, sink, sender):
    try:
        six = sender("::1")
    except OSError:
        pytest.skip("no IPv6 on loopback")
    port, out = free_port(), sink()
    write("127.0.0.2: mast", "udp_alias_map.yaml")
    config = f"""
        station_id: null
        udp_inputs:
        - {{listen_ip: 0.0.0.0, listen_port: {port}, allow_from: [127.0.0.2]}}
        - {{id: six, listen_ip: "::", listen_port: {port}, allow_from: ["::1"]}}
        forwarders: [{{host: 127.0.0.1, port: {out.port}}}]
    """
    start("run", "--config", write(config))
    sender("127.0.0.3").sendto(numbered(1), ("127.0.0.1", port))
    sender("127.0.0.2").sendto(numbered(2), ("127.0.0.1", port))
    six.sendto(numbered(3), ("::1", port))
    labels = {number_of(line): line.split(b"*")[0].split(b",s:")[1] for line in out.wait(2)}
    assert labels == {2: b"mast", 3: b"six"}


def test_the_config_reaches_the_processor_and_debug_logs_traffic(write, start, sink, sender):
    port, out, sock = free_port(), sink(), sender()
    more = """debug: true
verify_checksums: true
dedup: {key: payload}
limits: {max_fragments_per_group: 2}
"""
    mixer = start("run", "--config", write(relay(port, out.port, more)))
    for data in (
        numbered(1),
        sentence(f"1,1,,B,1{1:027d},0", "BSVDM"),
        numbered(2).replace(b",A,", b",B,"),
        b"\n".join(sentence(f"3,{n},1,A,5{n},0") for n in (1, 2, 3)),
        b"\x1b[2J\xff\n",
        numbered(3),
    ):
        sock.sendto(data, ("127.0.0.1", port))
    assert out.wait(2) == [numbered(1), numbered(3)]
    mixer.wait_for_log("out udp:out !AIVDM", times=2)
    assert "in  udp:roof \\x1b[2J" in mixer.log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_after_what_has_arrived(write, start, sink, sender, number):
    port, out, sock = free_port(), sink(), sender()
    mixer = start("run", "--config", write(relay(port, out.port)))
    lines = [numbered(n) for n in range(150)]
    mixer.send_signal(signal.SIGSTOP)
    for line in lines:
        sock.sendto(line, ("127.0.0.1", port))
    mixer.send_signal(number)
    mixer.send_signal(signal.SIGCONT)
    assert mixer.wait(PATIENCE) == 0
    assert out.wait(len(lines)) == lines
    assert mixer.log.endswith("stopped\n")


def test_a_port_in_use_names_the_input(write, start, sink):
    port = sink().port
    mixer = start("run", "--config", write(relay(port, sink().port)))
    mixer.wait_for_log(
        f"input udp:roof is down: cannot listen on 127.0.0.1:{port}: address already"
    )
    assert mixer.stop() == 0


def test_a_bug_in_egress_ends_the_mixer_and_frees_its_port(write, sink, sender, monkeypatch, clock):
    port, sock, tried = free_port(), sender(), []
    monkeypatch.setattr(UdpDestination, "send_lines", lambda _, sent: tried.append(sent) or 1 / 0)
    setup = load(write(relay(port, sink().port)))

    async def scenario():
        async with asyncio.timeout(PATIENCE), Service(setup, clock).running() as mixer:
            for number in range(100):
                sock.sendto(numbered(number), ("127.0.0.1", port))
            await mixer.supervisor.wait()

    with raises_noted(ZeroDivisionError, "in the egress stage\nin the task 'pipeline'"):
        asyncio.run(scenario())
    assert [number_of(sent.splitlines()[0]) for sent in tried] == [0]
    udp_socket(port=port).close()


def test_a_plain_udp_relay_imports_no_library_that_it_does_not_need(mixer, sink):
    out = sink()
    mixer.configure(forwarders(out=out)).start(PYTHONVERBOSE="1").send(numbered(1))
    out.wait(1)
    mixer.reload(forwarders(out=out))
    assert mixer.stats()["ok"] and mixer.process.stop() == 0
    imported = set(re.findall(r"^import '(\w+)", mixer.process.log, re.MULTILINE))
    assert {"aismixer", "yaml"} <= imported
    assert not imported & {"cryptography", "aiohttp", "paho", "serial"}
