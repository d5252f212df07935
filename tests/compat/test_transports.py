"""What TCP, MQTT and HTTP peers see of a mixer, and the addresses that it uses and lets in."""

from contextlib import suppress

import pytest

from tests.compat.support import peers
from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.shapes import row_shape
from tests.compat.support.traffic import decoded, masked, position, static_data
from tests.compat.support.web import take_post
from tests.support.net import PATIENCE, free_port, udp_socket, wait_for

MQTT_ACCEPTED = b"\x20\x02\x00\x00"
MQTT_RECEIPT = b"\x40\x02"


def test_tcp_in_both_directions(release, write, serve, cleanup, tmp_path):
    enter = cleanup.enter_context
    receiver, aggregator = enter(peers.tcp_listener()), enter(peers.tcp_listener())
    plotter = enter(udp_socket())
    plotter.settimeout(PATIENCE)
    way_in, way_out = free_port(), free_port()
    config = write(f"""
        station_id: null
        tcp_inputs:
          - {{listen_ip: 127.0.0.1, listen_port: {way_in}, allow_from: [127.0.0.1]}}
          - {{id: dialled, host: 127.0.0.1, port: {peers.port_of(receiver)}, source_ip: 127.0.0.2}}
        forwarders:
          - {{type: tcp, host: 127.0.0.1, port: {peers.port_of(aggregator)}, source_ip: 127.0.0.3}}
          - {{type: tcp_server, listen_ip: 127.0.0.1, listen_port: {way_out},
             allow_from: [127.0.0.1], tags: false}}
          - {{host: 127.0.0.1, port: {peers.port_of(plotter)}, source_ip: 127.0.0.4}}
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    control = enter(Control(tmp_path))
    dialled, upstream = enter(peers.accept(receiver)), enter(peers.accept(aggregator))
    client = enter(peers.tcp_client(way_out))
    wait_for(lambda: connections(control) == 2, "both TCP destinations")

    dialled.sendall(position(211000001))
    _, (udp_source, _) = plotter.recvfrom(65535)
    enter(peers.tcp_client(way_in)).sendall(b"".join(static_data(211000002, sequence_id=1)))
    observed = {
        "tcp": peers.read_lines(upstream, 3),
        "tcp_server": peers.read_lines(client, 3),
        "source_ip": [dialled.getpeername()[0], upstream.getpeername()[0], udp_source],
    }
    release.expect("transports/tcp", observed)

    for port in (way_in, way_out):
        with suppress(ConnectionResetError), peers.tcp_client(port, "127.0.0.2") as stranger:
            assert stranger.recv(1) == b""


def test_mqtt(release, write, serve, cleanup, tmp_path):
    pytest.importorskip("paho.mqtt")
    enter = cleanup.enter_context
    brokers, port = [enter(peers.tcp_listener()) for _ in range(2)], free_port()
    write("a test password\n", "password")
    config = write(f"""
        udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{id: plain, type: mqtt, host: 127.0.0.1, port: {peers.port_of(brokers[0])}}}
          - {{id: named, type: mqtt, host: 127.0.0.1, port: {peers.port_of(brokers[1])},
             topic: ais/in, username: pier_4, password_file: password, tags: false}}
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    control = enter(Control(tmp_path))
    streams = [enter(enter(peers.accept(broker)).makefile("rwb")) for broker in brokers]
    logins = [accept_login(stream) for stream in streams]
    for name in ("mqtt:plain", "mqtt:named"):
        control.wait_for_row("destinations", name, state="idle")

    peers.send(port, *static_data(211000001, sequence_id=1))
    observed = {
        "logins": logins,
        "publications": [read_publication(stream) for stream in streams],
        "row": row_shape(control.wait_for_row("destinations", "mqtt:plain", total=1)),
    }
    release.expect("transports/mqtt", observed)


@pytest.mark.since("1.1.0")
def test_mqtt_with_json_topics_and_receipts(release, write, serve, cleanup, tmp_path):
    pytest.importorskip("paho.mqtt")
    enter = cleanup.enter_context
    broker, port = enter(peers.tcp_listener()), free_port()
    config = write(f"""
        udp_inputs: [{{id: roof/1, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{id: bus, type: mqtt, host: 127.0.0.1, port: {peers.port_of(broker)}, qos: 1,
             format: json, topic: "ais/{{source}}/{{mmsi}}/{{type}}/{{other}}"}}
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    control = enter(Control(tmp_path))
    stream = enter(enter(peers.accept(broker)).makefile("rwb"))
    accept_login(stream)
    peers.send(port, position(2320123))
    header, body = read_packet(stream)
    topic, rest = split_string(body)
    packet_id, payload = rest[:2], rest[2:]
    assert control.rows("destinations")["mqtt:bus"]["total"] == 0
    stream.write(MQTT_RECEIPT + packet_id)
    stream.flush()
    control.wait_for_row("destinations", "mqtt:bus", total=1)
    assert payload.endswith(b"}\n")
    observed = {"qos": header >> 1 & 3, "retain": header & 1, "topic": topic}
    release.expect("transports/mqtt_json", {**observed, "message": decoded(payload)})


@pytest.mark.since("1.1.0")
def test_http(release, write, serve, cleanup, tmp_path):
    pytest.importorskip("aiohttp")
    servers, port = [cleanup.enter_context(peers.tcp_listener()) for _ in range(2)], free_port()
    urls = [f"http://127.0.0.1:{peers.port_of(server)}/ais?key=1" for server in servers]
    write("a-test-token\n", "token")
    config = write(f"""
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{id: plain, type: http, url: "{urls[0]}", interval: 0.1}}
          - {{id: api, type: http, url: "{urls[1]}", interval: 0.1, format: json,
             token_file: token}}
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    peers.send(port, position(211000001) + b"".join(static_data(211000002, sequence_id=1)))
    (plain, text), (api, lines) = take_posts(servers[0], 3), take_posts(servers[1], 2)
    with Control(tmp_path) as control:
        row = control.wait_for_row("destinations", "http:api", total=2)
    observed = {
        "nmea": {**plain, "body": masked(text)},
        "json": {**api, "body": [decoded(line)["nmea"] for line in lines.splitlines()]},
        "row": row_shape(row),
    }
    release.expect("transports/http", observed)


def take_posts(server, lines):
    """The form of a request, and so many lines, however they are split into batches."""
    text = b""
    while text.count(b"\n") < lines:
        request, headers, body = take_post(server)
        text += body
    names = "Content-Type", "Content-Encoding", "Authorization"
    return {"request": request, **{name: headers[name] for name in names}}, text


def connections(control):
    return sum(row["totals"].get("connections", 0) for row in control.report()["destinations"])


def accept_login(stream):
    _, body = read_packet(stream)
    stream.write(MQTT_ACCEPTED)
    stream.flush()
    protocol, rest = split_string(body)
    level, rest, strings = rest[0], rest[4:], []
    while rest:
        string, rest = split_string(rest)
        strings.append(string)
    # The first string is the client's id, which is no promise.
    return {"protocol": protocol, "level": level, "credentials": strings[1:]}


def read_publication(stream):
    header, body = read_packet(stream)
    topic, payload = split_string(body)
    return {"qos": header >> 1 & 3, "retain": header & 1, "topic": topic, "text": masked(payload)}


def read_packet(stream):
    """An MQTT packet's first byte and its body. The length comes seven bits to a byte."""
    header, length = stream.read(1)[0], 0
    for shift in range(0, 28, 7):
        byte = stream.read(1)[0]
        length |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return header, stream.read(length)


def split_string(data):
    end = 2 + int.from_bytes(data[:2], "big")
    return data[2:end].decode(), data[end:]
