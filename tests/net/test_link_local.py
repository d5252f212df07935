"""A link-local IPv6 address means nothing without its interface."""

import socket
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from aismixer.net.sockets import numeric
from tests.support.ais import numbered
from tests.support.namespace import ip, replace_the_adapter, run_apart
from tests.support.net import PATIENCE, Sink, udp_socket, wait_for
from tests.support.process import Process, command

_numbers = count()


def hear_a_datagram():
    with closing(Sink(6000, "::")) as sink, udp_socket() as sender:

        def relayed():
            sender.sendto(numbered(next(_numbers)), ("127.0.0.1", 5000))
            return sink.got

        wait_for(relayed)


def hear_a_connection():
    with socket.create_server(("::", 6000), family=socket.AF_INET6) as listener:
        listener.settimeout(PATIENCE)
        listener.accept()[0].close()


def reaches(kind, folder):
    config = Path(folder, "config.yaml")
    config.write_text(
        "udp_inputs: [{listen_ip: 127.0.0.1, listen_port: 5000}]\n"
        f"forwarders: [{{type: {kind}, host: fe80::1%lan, port: 6000}}]\n"
    )
    hear = hear_a_datagram if kind == "udp" else hear_a_connection
    mixer = Process(command("run", "--config", config), Path(folder, "log"))
    try:
        mixer.wait_for_log("is running")
        for _ in range(2):
            ip("address add fe80::1/64 dev lan nodad")
            hear()
            replace_the_adapter()
    finally:
        mixer.stop()


@pytest.mark.parametrize("kind", ["udp", "tcp", "mqtt"])
def test_it_is_reached_and_again_once_the_adapter_has_been_replugged(kind, tmp_path):
    if kind == "mqtt":
        pytest.importorskip("paho.mqtt.client")
    run_apart(reaches, kind, str(tmp_path))


def test_messages_name_the_interface():
    assert str(numeric("fe80::1%lo", 6000)) == "[fe80::1%lo]:6000"
    assert str(numeric("2001:db8::1", 6000)) == "[2001:db8::1]:6000"
