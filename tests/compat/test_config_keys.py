"""Every released key is still accepted. The other tests show what the keys do."""

import re
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.compat.support.service import printed_by

MIXER = """
station_id: pier_4
debug: true
udp_inputs:
  - {id: no, listen_ip: 0.0.0.0, listen_port: "17778", allow_from: [192.0.2.0/24, 192.0.2.7]}
  - {id: 002320123, listen_ip: "::", listen_port: 17778, allow_from: ["2001:db8::/32"]}
sec_inputs:
  - {id: secure, listen_ip: 0.0.0.0, listen_port: 19999, allow_from: []}
tcp_inputs:
  - {id: accepted, listen_ip: 0.0.0.0, listen_port: 10111, allow_from: [192.0.2.0/24]}
  - {id: dialled, host: 127.0.0.1, port: 10112, source_ip: 127.0.0.1}
udp_alias_map_file: aliases.yaml
private_key_file: released/hub/keys/aismixer_private.pem
authorized_keys_file: released/hub/authorized_keys.yaml
forwarders:
  - id: a
    type: udp
    host: 127.0.0.1
    port: 10113
    source_ip: 127.0.0.1
    <EVERY FORWARDER>
  - id: b
    type: tcp
    host: 127.0.0.1
    port: 10114
    source_ip: 127.0.0.1
    <EVERY FORWARDER>
  - id: c
    type: tcp_server
    listen_ip: 0.0.0.0
    listen_port: 10115
    allow_from: [192.0.2.0/24]
    <EVERY FORWARDER>
  - id: d
    type: udpsec
    host: 127.0.0.1
    port: 10116
    source_ip: 127.0.0.1
    station_id: pier_4
    remote_public_key: released/station/public.txt
    <EVERY FORWARDER>
c_preserve_ingress_c: no
g_preserve_ingress_gid: false
g_id_digits: 32
g_always_tag_single: yes
verify_checksums: true
dedup: {ttl: 0.5, key: sentence}
limits: {max_entries: 1000, max_pending_groups: 100, max_fragments_per_group: 5}
routing:
  zones:
    all: {include: ["*", "udp:*", "udpsec:*", "tcp:*"]}
    one: {include: ["udp:002320123"]}
    either: {union: [all, one]}
    both: {intersection: [all, one]}
    rest: {difference: [all, one]}
  routes:
    - {name: out, from_zone: rest, to: [udp:a, tcp:b, tcp_server:c, udpsec:d]}
control:
  unix: {enabled: true, socket_path: control.sock, socket_mode: "0600", max_request_bytes: 4096}
position: {lat: 54.3, lon: 10.1}
feeder:
"""
EVERY_FORWARDER = """tags: false
    own_ship: keep
    filter:
      types: [1, 5]
      mmsi: [211000001]
      exclude_mmsi: [002320123]
      area: {south: 54, west: 170, north: 55, east: -170}
      within_nm: 120
      min_interval: 10"""
MQTT = """
position: {lat: 54.3, lon: 10.1}
forwarders:
  - id: bus
    type: mqtt
    host: 127.0.0.1
    port: 8883
    source_ip: 127.0.0.1
    topic: ais/in
    tls: true
    ca_file: ca.pem
    username: pier_4
    password_file: password
    <EVERY FORWARDER>
"""
SERIAL_FEEDER = """
input:
  type: serial
  port: /nonexistent/ttyAIS
  baudrate: auto
  bytesize: 7
  parity: E
  stopbits: 1.5
  max_line_bytes: 200
  reconnect_delay: 5
  read_timeout: 1
output: {type: udpsec, host: 127.0.0.1, port: 20001, source_ip: 127.0.0.1}
station_id: pier_4
remote_public_key: released/hub/public.pem
station_private_key: released/station/keys/aismixer_private.pem
keepalive_interval: 10
peer_timeout: 60
session_refresh_interval: 0
reconnect_delay: 2
max_age: 60
log_level: DEBUG
"""
UDP_FEEDER = """
listen_ip: "::"
listen_port: 50000
allow_from: [192.0.2.0/24]
remote_host: 127.0.0.1
remote_port: 20001
source_ip: 127.0.0.1
station_id: pier_4
aismixer_public_key: released/hub/public.pem
station_private_key: released/station/keys/aismixer_private.pem
log_level: CRITICAL
"""
FEEDERS = {"serial": SERIAL_FEEDER, "udp": UDP_FEEDER}


def check(config):
    return printed_by("check", "--config", config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_key_of_a_mixer(keys, write, encoding):
    write("192.0.2.7: lighthouse", "aliases.yaml")
    text = MIXER.replace("<EVERY FORWARDER>", EVERY_FORWARDER)
    check(write(text.replace("\n", "\r\n").encode(encoding)))


def test_every_key_of_an_mqtt_forwarder(write):
    pytest.importorskip("paho.mqtt")
    write("a test password\n", "password")
    write(self_signed_certificate(), "ca.pem")
    check(write(MQTT.replace("<EVERY FORWARDER>", EVERY_FORWARDER)))


@pytest.mark.parametrize("kind", FEEDERS)
def test_every_key_of_a_feeder_in_each_of_its_places(keys, write, kind):
    settings = FEEDERS[kind]
    check(write(settings, "own_file.yaml"))
    # A mixer's config holds it as a section, and also has a file of the other kind beside it.
    other_kind = next(other for other in FEEDERS if other != kind)
    write(FEEDERS[other_kind], "feeders/mast.yaml")
    check(write("feeder:" + settings.replace("\n", "\n  ")))


def test_the_default_ports_of_a_feeder(release, keys, write):
    """A test must not send to these ports, as a real mixer may have them. `check` names them."""
    configs = {
        "udp": "input: {port: /nonexistent/ttyAIS}",
        "udpsec": UDP_FEEDER.replace("remote_port: 20001", ""),
    }
    outputs = {
        kind: re.findall(r"127\.0\.0\.1:\d+", check(write(text)))[-1]
        for kind, text in configs.items()
    }
    release.expect("config/feeder_default_ports", outputs)


def test_the_default_port_of_the_status_page(write):
    pytest.importorskip("aiohttp")
    pytest.importorskip("prometheus_client")
    config = write("http: {listen_ip: 0.0.0.0, allow_from: [192.0.2.0/24]}")
    assert re.search(r"\b8080\b", printed_by("firewall", "--config", config))


def self_signed_certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Test authority")
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=1,
        not_valid_before=datetime(2020, 1, 1),
        not_valid_after=datetime(2120, 1, 1),
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
