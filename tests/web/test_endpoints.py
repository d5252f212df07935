import json
import re

import pytest

from aismixer.demo.messages import position_report
from aismixer.net.clients import MAX_CLIENTS
from tests.support.ais import numbered
from tests.support.net import free_port, udp_socket, wait_for
from tests.support.tcp import dial, get

pytest.importorskip("aiohttp")
parser = pytest.importorskip("prometheus_client.parser")


@pytest.fixture
def port():
    return free_port()


def test_healthz_is_well_while_quiet_and_names_a_fault(mixer, port):
    mixer.configure(f"http: {{listen_port: {port}}}").start()
    status, text = get(port, "/healthz")
    assert (status, "quiet" in text) == (200, True)
    mixer.reload(
        f"http: {{listen_port: {port}}}\n"
        f"forwarders: [{{id: <b>, type: tcp, host: 127.0.0.1, port: {free_port()}}}]"
    )
    wait_for(lambda: get(port, "/healthz")[0] == 503)
    assert "tcp:<b> is down" in get(port, "/healthz")[1]
    assert "tcp:&lt;b&gt; is down" in get(port, "/")[1]
    assert json.loads(get(port, "/api/status")[1])["ok"] is False


def test_readyz_minds_the_ports_and_not_the_destinations(mixer, port):
    dead = f"forwarders: [{{type: tcp, host: 127.0.0.1, port: {free_port()}}}]"
    with udp_socket(port=mixer.port):
        mixer.configure(f"http: {{listen_port: {port}}}\n{dead}").start()
        status, text = get(port, "/readyz")
        assert (status, text.startswith("not ready: input udp:roof: ")) == (503, True)
    wait_for(lambda: get(port, "/readyz") == (200, "ready\n"))
    assert get(port, "/healthz")[0] == 503


def test_metrics_carry_every_counter_with_its_labels(mixer, sink, port):
    address = f"host: 127.0.0.1, port: {sink().port}"
    mixer.configure(
        f"http: {{listen_port: {port}}}\n"
        f"forwarders: [{{id: 'a\"\\b', {address}}}, {{{address}}}, {{{address}}}]"
    ).start()
    mixer.deliver(numbered(1), numbered(1), b"noise\n")
    families = parser.text_string_to_metric_families(get(port, "/metrics")[1])
    samples = [(s.name, *sorted(s.labels.values()), s.value) for f in families for s in f.samples]
    assert all(sample[0].startswith("aismixer_") for sample in samples)
    assert len({sample[:-1] for sample in samples}) == len(samples)
    assert set(samples) >= {
        ("aismixer_healthy", 1),
        ("aismixer_input_up", "udp:roof", 1),
        ("aismixer_input_messages_total", "udp:roof", 2),
        ("aismixer_input_dropped_total", "not_ais", "udp:roof", 1),
        ("aismixer_destination_sent_total", 'udp:a"\\b', 1),
        ("aismixer_source_duplicates_total", "udp:roof", 1),
        ("aismixer_deduplicator_current_entries", 1),
    }


@pytest.mark.parametrize(("position", "nm"), [("position: {lat: 54, lon: 10}", 60.04), ("", 0)])
def test_vessels_are_placed_around_the_antenna(mixer, port, position, nm):
    mixer.configure(f"http: {{listen_port: {port}}}\n{position}").start()
    mixer.deliver(*position_report(211000001, 55, 10, 0, 0, 0).sentences("A", 0))
    plot = json.loads(get(port, "/api/vessels")[1])
    assert plot["around_antenna"] is bool(position)
    assert [(v["mmsi"], v["nm"], v["bearing"]) for v in plot["vessels"]] == [(211000001, nm, 0)]


def test_it_is_read_only_guarded_and_outlasts_bad_clients(mixer, port, cleanup):
    mixer.configure(f"http: {{listen_port: {port}, allow_from: [127.0.0.1]}}").start()
    assert get(port, "/api/status", "POST")[0] == 405
    assert get(port, "/../config.yaml")[0] == 404
    for _ in range(2):
        with pytest.raises(ConnectionError):
            get(port, "/", source="127.0.0.2")
    with dial(port) as rude:
        rude.sendall(b"\x16\x03 nonsense\r\n\r\n")
        assert b" 400 " in rude.recv(100)
    idle = [cleanup.enter_context(dial(port)) for _ in range(MAX_CLIENTS + 1)]
    assert idle[0].recv(1) == b""
    assert get(port, "/healthz")[0] == 200
    assert mixer.process.stop() == 0
    assert "Traceback" not in mixer.process.log
    assert mixer.process.log.count("refused 127.0.0.2, which is not in allow_from") == 1


def test_a_reload_starts_moves_and_stops_the_page(mixer, port):
    other = free_port()
    mixer.configure().start()
    for listening, closed in ((port, other), (other, port)):
        mixer.reload(f"http: {{listen_port: {listening}}}")
        assert get(listening, "/healthz")[0] == 200
        with pytest.raises(ConnectionRefusedError):
            get(closed, "/")
    mixer.reload("")
    with pytest.raises(ConnectionRefusedError):
        get(other, "/")


def test_the_demo_serves_the_page(start):
    demo = start("demo", ready="!AIVDM")
    port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", demo.log)[1])
    assert json.loads(get(port, "/api/vessels")[1])["vessels"]


def test_a_loss_shows_in_the_metrics_and_leaves_healthz_well(mixer, port):
    mixer.configure(f"http: {{listen_port: {port}}}").start().deliver(b"noise\n")
    wait_for(lambda: 'aismixer_verdict{verdict="check"} 1.0' in get(port, "/metrics")[1])
    assert 'aismixer_verdict{verdict="ok"} 0.0' in get(port, "/metrics")[1]
    assert get(port, "/healthz")[0] == 200
