"""Every released key is still accepted. The other tests show what the keys do."""

import re

import pytest

from tests.compat.support.secure_peers import self_signed_certificate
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


MIXER_1_1 = """
engine: python
assembly: guarded
own_mmsi: 211000001
state_dir: state
archive: {keep: 12h, max_size: 1.5GiB}
dedup: {ttl: 30s}
source_positions: {"udpsec:pier_4": {lat: 54.3, lon: 10.1}}
private_key_file: released/hub/keys/aismixer_private.pem
authorized_keys_file: released/hub/authorized_keys.yaml
udp_inputs:
  - {id: a, listen_ip: 0.0.0.0, listen_port: 17778, shared: true, peers: by_port, paused: false}
  - {id: b, listen_ip: 239.192.0.2, listen_port: 60002, interface: lo, peers: by_address}
  - {id: c, listen_ip: "ff15::2", listen_port: 60002, expect_within: 10m, paused: true}
uplink_inputs:
  - {id: d, listen_ip: 0.0.0.0, listen_port: 19999, allow_from: [192.0.2.0/24], expect_within: 7d}
sec_inputs:
  - {id: e, listen_ip: 0.0.0.0, listen_port: 19999, expect_within: 60, paused: false}
tcp_inputs:
  - {id: f, host: 127.0.0.1, port: 10111, tls: true, ca_file: ca.pem, greeting: hello}
  - {id: g, host: 127.0.0.1, port: 10112, greeting_file: password, expect_within: 60}
serial_inputs:
  - {id: h, port: /nonexistent/ttyMAST, baudrate: auto, bytesize: 7, parity: E, stopbits: 2,
     max_line_bytes: 200, reconnect_delay: 1, expect_within: 1h, paused: false}
forwarders:
  - {id: a, host: 127.0.0.1, port: 10113, format: json, max_age: null, paused: true}
  - {id: b, type: tcp, host: 127.0.0.1, port: 10114, tls: true, ca_file: ca.pem, greeting: hello,
     format: nmea, pass_through: [RMC, GPGGA, PGRME], filter: {exclude_types: [8]}}
  - {id: c, type: tcp, host: 127.0.0.1, port: 10115, greeting_file: password, max_age: 1m}
  - {id: d, type: tcp_server, listen_ip: 0.0.0.0, listen_port: 10116, format: json, max_age: 20}
  - id: e
    type: uplink
    host:
      - 127.0.0.2
      - {host: 127.0.0.3, port: 443, remote_public_key: released/station/public.pem}
    port: 10117
    source_ip: 127.0.0.1
    station_id: pier_4
    remote_public_key: released/station/public.txt
    batch: 0.5
    spool: {max_size: 500MB}
    max_age: 7d
    pass_through: ["*"]
    <EVERY FORWARDER>
routing:
  zones: {stations: {include: ["uplink:pier_4", "uplink:*", "serial:h", "serial:*"]}}
  routes: [{name: out, from_zone: stations, to: [udp:a, uplink:e, udpsec:e]}]
sdr: {use: if_plugged_in, gain: 38.6, ppm: -12, serial: "00000001", port: 17778, expect_within: 1h}
position: {lat: 54.3, lon: 10.1}
feeder:
  input: {port: /nonexistent/ttyAIS, expect_within: 10m}
  output:
    type: uplink
    host: [127.0.0.2, 127.0.0.3]
    port: 20001
    batch: 5
    spool: {max_size: 1000000}
  station_id: pier_5
  remote_public_key: released/hub/public.pem
  station_private_key: released/station/keys/aismixer_private.pem
  state_dir: state
  pass_through: [RMC]
"""
EXTRAS_1_1 = """
engine: auto
assembly: contract
sdr: {use: never, gain: auto}
position: {lat: 54.3, lon: 10.1}
admin: {listen_ip: 0.0.0.0, allow_from: [192.0.2.0/24], host_names: [ais.example.net]}
alerts: {urls_file: urls, after: 5m}
cluster:
  name: port
  hub: north
  sentinels: [127.0.0.1, "127.0.0.2:26380", "127.0.0.3:26381"]
  master: main
  password_file: password
  ca_file: ca.pem
forwarders:
  - {id: bus, type: mqtt, host: 127.0.0.1, port: 1883, topic: "ais/{mmsi}", qos: 1, max_age: 1m}
  - id: api
    type: http
    url: https://127.0.0.1:10118/ais
    source_ip: 127.0.0.1
    ca_file: ca.pem
    token_file: password
    interval: 30s
    max_age: 10m
    <EVERY FORWARDER>
"""
DEFAULTS_1_1 = """
archive: {}
alerts: {}
sdr: {use: always}
cluster: {name: port, url: "rediss://hubs@127.0.0.1:6380/2", password_file: password}
"""


@pytest.fixture
def secrets(write):
    write(self_signed_certificate(), "ca.pem")
    write("a-test-password\n", "password").chmod(0o600)
    for name in "urls", "keys/alert-urls":
        write("# A comment.\njson://127.0.0.1:10119/hook # Another.\n", name).chmod(0o600)


@pytest.mark.since("1.1.0")
def test_every_later_key(keys, write, secrets):
    check(write(MIXER_1_1.replace("<EVERY FORWARDER>", EVERY_FORWARDER)))


@pytest.mark.since("1.1.0")
def test_every_later_key_that_needs_a_library(release, write, secrets):
    for library in "aiohttp", "apprise", "jinja2", "paho.mqtt", "redis":
        pytest.importorskip(library)
    check(write(DEFAULTS_1_1))
    config = write(EXTRAS_1_1.replace("<EVERY FORWARDER>", EVERY_FORWARDER))
    # This command checks the whole config too, and names the set-up page's default port.
    assert re.search(r"\b8443\b", printed_by("firewall", "--config", config))
