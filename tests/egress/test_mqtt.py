"""Against a real mosquitto."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from aismixer.egress.mqtt_topic import topic_for
from tests.support.ais import numbered, sentence
from tests.support.messages import message
from tests.support.net import free_port, wait_for
from tests.support.process import Process
from tests.support.tcp import listen

paho = pytest.importorskip("paho.mqtt.client")
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")

NAME = "mqtt:bus"
ACCEPTED = b"\x20\x02\x00\x00"
GROUP = b"".join(sentence(f"2,{n},1,A,5{n},0") + b"\r\n" for n in (1, 2))


@pytest.fixture
def broker(write, cleanup, tmp_path):
    def launch(port, more=""):
        config = write(
            f"user {getpass.getuser()}\nper_listener_settings true\n"
            f"listener {port} 127.0.0.1\nallow_anonymous true\n{more}",
            "mosquitto.conf",
        )
        process = Process([MOSQUITTO, "-c", config], tmp_path / "mosquitto.log")
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        process.wait_for_log(" running")
        return process

    return launch


@pytest.fixture
def subscribe(cleanup):
    def connect(port):
        versions = getattr(paho, "CallbackAPIVersion", None)
        client, got, ready = paho.Client(*[versions.VERSION2] if versions else []), [], []
        client.on_message = lambda _, __, message: got.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: ready.append(True)
        client.connect("127.0.0.1", port)
        client.subscribe("#")
        client.loop_start()
        cleanup.callback(client.loop_stop)
        cleanup.callback(client.disconnect)
        wait_for(lambda: ready)
        return got

    return connect


def forwarder(port, more="host: 127.0.0.1"):
    return f"forwarders: [{{id: bus, type: mqtt, port: {port}, topic: ais/in, tags: no, {more}}}]"


def is_connected(row):
    return row["reason"].startswith("connected")


def test_whole_messages_are_published_and_nothing_stale_after_a_restart(mixer, broker, subscribe):
    port = free_port()
    mixer.configure(forwarder(port)).start()
    for round_, lines in enumerate([GROUP, numbered(2)], 1):
        mixer.wait(NAME, lambda row: row["state"] == "down")
        mixer.deliver(numbered(-round_))
        mixer.process.send_signal(signal.SIGSTOP)  # So that the subscriber is there first.
        process, got = broker(port), subscribe(port)
        mixer.process.send_signal(signal.SIGCONT)
        mixer.wait(NAME, is_connected)
        mixer.deliver(*lines.splitlines(keepends=True))
        assert wait_for(lambda got=got: got) == [("ais/in", lines)]
        process.kill()
        process.wait()
    row = mixer.row(NAME)
    assert (row["totals"]["sent"], row["drops"]) == (2, {"not_connected": 2})
    assert mixer.process.stop() == 0
    assert "Traceback" not in mixer.process.log


def test_a_frozen_broker_fills_a_bounded_buffer(mixer, broker):
    port = free_port()
    process = broker(port)
    mixer.configure(forwarder(port)).start()
    mixer.wait(NAME, is_connected)
    process.send_signal(signal.SIGSTOP)
    for n in range(400):
        mixer.deliver(sentence(f"1,1,,A,{n}{'0' * 40_000},0") + b"\n")
    assert mixer.row(NAME)["drops"].keys() & {"buffer_full", "connection_lost"}
    process.kill()
    row = mixer.wait(NAME, lambda row: row["state"] == "down")
    assert row["totals"]["sent"] + sum(row["drops"].values()) == 400


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_and_a_password_file(mixer, broker, subscribe, write, tmp_path):
    def run(command):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    # ca_file will hold the broker's own certificate, and not that of the authority that signed it.
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    run(f"{new} -keyout root.key -out root.pem -subj /CN=root")
    run(
        f"{new} -keyout key.pem -out ca.pem -CA root.pem -CAkey root.key "
        "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    run("mosquitto_passwd -b -c users pier sésame")
    plain, secure = free_port(), free_port()
    broker(
        plain,
        f"listener {secure} 127.0.0.1\ncertfile {tmp_path}/ca.pem\nkeyfile {tmp_path}/key.pem\n"
        f"password_file {tmp_path}/users\n",
    )
    got = subscribe(plain)
    keys = "qos: 1, tls: true, username: pier, password_file: secret"
    write("wrong", "secret")

    mixer.configure(forwarder(secure, f"host: localhost, {keys}")).start()
    mixer.process.wait_for_log("certificate verify failed")
    mixer.reload(forwarder(secure, f"host: 127.0.0.1, ca_file: ca.pem, {keys}"))
    mixer.wait(NAME, lambda row: "mismatch" in row["reason"])
    good = forwarder(secure, f"host: localhost, ca_file: ca.pem, {keys}")
    mixer.reload(good)
    mixer.wait(NAME, lambda row: "the broker refuses us: not authori" in row["reason"].lower())
    write("\ufeffsésame\r\n".encode(), "secret")
    mixer.reload(good)
    mixer.wait(NAME, is_connected)
    mixer.deliver(numbered(1))
    assert wait_for(lambda: got) == [("ais/in", numbered(1))]
    mixer.deliver(*map(numbered, range(2, 301)))
    mixer.wait(NAME, lambda row: row["totals"].get("sent") == 300, queued=0)
    assert "sésame" not in mixer.process.log


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad\r\n\r\n" * 9, b"\x20\x01\x00", b"\x30\x00"])
def test_a_server_that_is_no_broker_is_only_a_fault(mixer, answer):
    with socket.create_server(("127.0.0.1", free_port())) as impostor:
        impostor.settimeout(30)
        mixer.configure(forwarder(impostor.getsockname()[1])).start()
        for _ in range(2):
            with impostor.accept()[0] as link:
                link.recv(1000)
                link.sendall(answer)
    mixer.wait(NAME, lambda row: row["state"] == "down")
    assert mixer.process.stop() == 0


@pytest.mark.parametrize(
    "answer",
    [b"\x20\x02\x00\x01", ACCEPTED + b"\x90\x01\x00", ACCEPTED + b"\x30\x03\x00\x09a"],
    ids=["refuses the version", "short SUBACK", "short PUBLISH"],
)
def test_a_broker_that_misbehaves_is_redialled_afresh(mixer, cleanup, answer):
    impostor = cleanup.enter_context(listen(port := free_port()))
    mixer.configure(forwarder(port)).start()
    for _ in range(2):
        link = cleanup.enter_context(impostor.accept()[0])
        link.settimeout(impostor.gettimeout())
        assert b"MQTT\x04" in link.recv(1000)
        link.sendall(answer)
    assert mixer.process.stop() == 0


def test_a_link_that_the_kernel_gives_up_is_only_a_fault(mixer, cleanup):
    impostor = cleanup.enter_context(listen(port := free_port()))
    impostor.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    mixer.configure(forwarder(port)).start()
    cleanup.enter_context(impostor.accept()[0]).sendall(ACCEPTED)
    mixer.wait(NAME, is_connected)
    mixer.deliver(sentence(f"1,1,,A,{'0' * 40_000},0") + b"\n")
    mixer.process.wait_for_log("lost the connection")
    assert mixer.process.stop() == 0


@pytest.mark.parametrize("qos", [0, 1])
def test_json_is_published_under_each_message_s_own_topic(mixer, broker, subscribe, qos):
    broker(port := free_port())
    got = subscribe(port)
    keys = f"format: json, qos: {qos}, topic: '{{source}}/{{mmsi}}/{{type}}/{{site}}'"
    mixer.configure(f"forwarders: [{{id: bus, type: mqtt, host: 127.0.0.1, port: {port}, {keys}}}]")
    mixer.start().wait(NAME, is_connected)
    mixer.deliver(b"!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24\n", *map(numbered, range(300)))
    mixer.wait(NAME, lambda row: row["totals"].get("sent") == 301, queued=0, drops={})
    wait_for(lambda: len(got) == 301)
    assert got[0][0] == "udp:roof/265547250/1/{site}"
    assert json.loads(got[0][1])["speed"] == 13.9


def test_the_broker_takes_a_topic_with_any_name_in_it(broker, subscribe, cleanup):
    broker(port := free_port())
    got = subscribe(port)
    names = ["$SYS/x", "a/+/#", "\0\x1f\x7f\x85", "\ufdd0\uffff\U0010ffff\ud800", "Варна 🚢", ""]
    topics = [topic_for("{source}", message(numbered(1), source=name)) for name in names]
    link = cleanup.enter_context(socket.create_connection(("127.0.0.1", port)))
    link.sendall(b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01a")
    for topic in map(str.encode, topics):
        link.sendall(bytes([0x30, 2 + len(topic), 0, len(topic)]) + topic)
    wait_for(lambda: len(got) == len(names))
    assert [topic for topic, _ in got] == topics


def test_qos_1_loses_nothing_when_the_broker_is_killed(mixer, broker, subscribe):
    process = broker(port := free_port())
    mixer.configure(forwarder(port, "host: 127.0.0.1, qos: 1, max_age: 5m")).start()
    mixer.wait(NAME, is_connected)
    process.send_signal(signal.SIGSTOP)
    mixer.deliver(*map(numbered, range(150)))
    process.kill()
    process.wait()
    mixer.wait(NAME, state="down", queued=150)
    mixer.deliver(numbered(150))
    mixer.process.send_signal(signal.SIGSTOP)  # So that the subscriber is there first.
    broker(port)
    got = subscribe(port)
    mixer.process.send_signal(signal.SIGCONT)
    row = mixer.wait(NAME, queued=0)
    assert (row["totals"]["sent"], row["totals"]["resent"], row["drops"]) == (151, 100, {})
    wait_for(lambda: len(got) == 151)
    assert [payload for _, payload in got] == list(map(numbered, range(151)))
