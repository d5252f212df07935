"""What a mixer sends, byte for byte, under each setting and under the packaged config."""

import signal

import pytest

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.peers import (
    SerialReceiver,
    accept,
    all_received,
    port_of,
    send,
    tcp_listener,
)
from tests.compat.support.service import printed_by, running
from tests.compat.support.traffic import (
    GPS,
    MIXED_TRAFFIC,
    checksum,
    decoded,
    position,
    static_data,
    tagged,
)
from tests.support.net import free_port, wait_for

SETTINGS = {
    "defaults": "",
    "strict": "station_id: null\nverify_checksums: true\ndedup: {key: payload}",
    "own_tags": """
station_id: Pier 4, north side
c_preserve_ingress_c: false
g_preserve_ingress_gid: false
g_always_tag_single: true
g_id_digits: 6
""",
}
FORWARDER_SETTINGS = [
    "tags: false",
    "own_ship: drop",
    "own_ship: as_vdm",
    "filter: {types: [5]}",
    "filter: {mmsi: [211000002, 211000005]}",
    "filter: {exclude_mmsi: [211000001]}",
    "filter: {area: {south: 0, west: -40, north: 20, east: -20}}",
    "filter: {within_nm: 10}",
    "filter: {min_interval: 600}",
]
ALIAS_MAPS = {
    "list": "udp_alias_map: [{ip: 127.0.0.2, id: lighthouse}]",
    "plain": "127.0.0.2: lighthouse",
}
ROUTING = """
routing:
  zones:
    all: {include: ["udp:*"]}
    named: {include: [udp:roof, udp:lighthouse]}
    others: {include: [udp:lighthouse, udp:127.0.0.3]}
    either: {union: [named, others]}
    both: {intersection: [named, others]}
    rest: {difference: [all, named]}
  routes:
    - {name: first, from_zone: either, to: [udp:either]}
    - {name: second, from_zone: both, to: [udp:both]}
    - {name: third, from_zone: rest, to: [udp:rest]}
"""


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def one_way_config(write, port):
    """one_way_config(settings, sink) writes a config with one UDP input and one UDP forwarder."""

    def save(settings, out):
        inputs = f"udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]"
        return write(f"{inputs}\nforwarders: [{udp_forwarder(out)}]\n{settings}")

    return save


@pytest.fixture
def relay(serve, port):
    """relay(config, datagrams) runs a mixer on them. A stop relays all that has arrived."""

    def run(config, datagrams, one_port_each=False):
        mixer = serve("run", "--config", config)
        for batch in zip(datagrams) if one_port_each else [datagrams]:
            send(port, *batch)
        assert mixer.stop() == 0

    return run


def udp_forwarder(out, settings=""):
    return f"{{host: 127.0.0.1, port: {out.port}, {settings}}}"


def replaced_once(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


def test_the_packaged_config(release, write, relay, sink, port):
    text = (release.folder / "config.yaml").read_text()
    printed_by("check", "--config", write(text))

    # It gets a forwarder, as from any user, and a port and a socket that no real mixer has.
    out = sink()
    text = replaced_once(text, "listen_port: 17778", f"listen_port: {port}")
    text = replaced_once(text, "\nforwarders:", f"\nforwarders:\n  - {udp_forwarder(out)}")
    text = replaced_once(text, "{enabled: true}", "{enabled: true, socket_path: control.sock}")
    relay(write(text), MIXED_TRAFFIC)
    release.expect("relaying/packaged_config", all_received(out))


@pytest.mark.parametrize("case", SETTINGS)
def test_top_level_settings(release, one_way_config, relay, sink, case):
    out = sink()
    relay(one_way_config(SETTINGS[case], out), MIXED_TRAFFIC)
    release.expect(f"relaying/{case}", all_received(out))


def test_forms_and_filters(release, write, relay, sink, port):
    outs = {settings: sink() for settings in FORWARDER_SETTINGS}
    config = write(f"""
        position: {{lat: 54.3, lon: 10.1}}
        udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders: [{", ".join(udp_forwarder(out, settings) for settings, out in outs.items())}]
    """)
    relay(config, MIXED_TRAFFIC)
    release.expect("relaying/forwarders", {key: all_received(out) for key, out in outs.items()})


def test_limits(release, one_way_config, relay, sink):
    out = sink()
    limits = "limits: {max_entries: 1, max_pending_groups: 1, max_fragments_per_group: 2}"
    evicted, kept = static_data(211000003, sequence_id=1), static_data(211000004, sequence_id=2)
    forgotten = [position(211000001), position(211000002), position(211000001)]
    too_long = static_data(211000005, sequence_id=3, parts=3)
    relay(one_way_config(limits, out), [*forgotten, *too_long, evicted[0], *kept, evicted[1]])
    release.expect("relaying/limits", all_received(out))


def test_a_message_passes_again_after_dedup_ttl(one_way_config, serve, sink, port):
    out = sink()
    serve("run", "--config", one_way_config("dedup: {ttl: 0.01}", out))
    # At the default of 30 s, patience would run out long before the third copy.
    wait_for(lambda: send(port, position(211000001)) or len(out.got) >= 3, "three copies")


def test_debug_logs_the_sentences(one_way_config, serve, sink, port):
    mixer = serve("run", "--config", one_way_config("debug: true", sink()))
    send(port, position(211000001))
    mixer.wait_for_log(position(211000001).decode().strip())


def test_sighup_reloads(one_way_config, serve, sink, cleanup, tmp_path):
    mixer = serve("run", "--config", one_way_config(CONTROL_SECTION, sink()))
    one_way_config(f"{CONTROL_SECTION}\nstation_id: renamed", sink())
    mixer.send_signal(signal.SIGHUP)
    control = cleanup.enter_context(Control(tmp_path))
    wait_for(lambda: control.report()["station_id"] == "renamed", "the reload")


@pytest.mark.parametrize("form", ALIAS_MAPS)
def test_aliases_and_routes(release, write, serve, sink, form):
    roof, shared = free_port(), free_port()
    outs = {name: sink() for name in ("either", "both", "rest", "unrouted")}
    write(ALIAS_MAPS[form], "udp_alias_map.yaml")
    config = f"""
station_id: ""
udp_inputs:
  - {{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}}}
  - {{listen_ip: 127.0.0.1, listen_port: {shared}, allow_from: [127.0.0.2/31]}}
forwarders: [{", ".join(udp_forwarder(out, f"id: {name}") for name, out in outs.items())}]
"""
    mixer = serve("run", "--config", write(config + ROUTING))
    send(roof, position(211000001), source_ip="127.0.0.2")
    for host in (2, 3, 4):
        send(shared, position(211000000 + host), source_ip=f"127.0.0.{host}")
    assert mixer.stop() == 0
    # Nothing orders what comes through two inputs.
    observed = {name: sorted(all_received(out)) for name, out in outs.items()}
    release.expect(f"relaying/routes_with_{form}_aliases", observed)


LATER_FORWARDER_SETTINGS = [
    "",
    "format: json",
    "pass_through: [GLL]",
    'pass_through: ["*"], tags: false, own_ship: drop, filter: {exclude_types: [5]}',
    "paused: true",
]
_GATEHOUSE = b"PGHP,1,2020,9,13,12,26,43,0,219,,,1,"
_FIRST, _SECOND = static_data(211000011, sequence_id=1), static_data(211000012, sequence_id=1)
LATER_TRAFFIC = [
    position(211000001),  # This is our own ship.
    GPS,
    b"$PGRME,15.0,M,45.0,M,25.0,M*1C\r\n",
    b"UdPbC\0" + tagged("s:AI0001", tagged("c:1600000001", position(211000002))),
    position(211000003).strip() + b",1600000002\r\n",
    b"$%b*%b\r\n" % (_GATEHOUSE, checksum(_GATEHOUSE)) + position(211000004),
    position(211000005)[:20],
    position(211000005)[20:],
    _FIRST[1],  # Its head is lost, and guarded assembly must not give it the next one.
    *_SECOND,
]


@pytest.mark.since("1.1.0")
def test_later_settings_and_feeds(release, write, relay, sink, port):
    """Each datagram comes from a port of its own, which `peers` has to make up for."""
    outs = {settings: sink() for settings in LATER_FORWARDER_SETTINGS}
    config = write(f"""
        station_id: null
        assembly: guarded
        own_mmsi: 211000001
        udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}, peers: by_address}}]
        forwarders: [{", ".join(udp_forwarder(out, settings) for settings, out in outs.items())}]
    """)
    relay(config, LATER_TRAFFIC, one_port_each=True)
    observed = {settings: all_received(out) for settings, out in outs.items()}
    assert all(line.endswith("}\n") for line in observed["format: json"])
    envelope = "time", "source", "channel", "nmea", "mmsi"
    messages = map(decoded, observed["format: json"])
    observed["format: json"] = [{key: each[key] for key in envelope} for each in messages]
    release.expect("relaying/later_settings", observed)


@pytest.mark.since("1.1.0")
def test_later_inputs_with_a_processor_of_ones_own(release, write, sink, cleanup, tmp_path):
    enter, out = cleanup.enter_context, sink()
    receiver, feed = enter(SerialReceiver()), enter(tcp_listener())
    config = write(f"""
        serial_inputs: [{{id: mast, port: {receiver.path}, baudrate: 9600}}]
        tcp_inputs: [{{id: feed, host: 127.0.0.1, port: {port_of(feed)}, greeting: "?WATCH"}}]
        forwarders: [{udp_forwarder(out, "tags: false")}]
        {CONTROL_SECTION}
    """)
    mixer = enter(running([config], tmp_path, "tests.compat.support.own_processor"))
    receiver.greet(out)
    connection = enter(accept(feed))
    greeting = enter(connection.makefile("rb")).readline().decode()
    connection.sendall(position(211000001, channel="B") + position(211000002))
    wait_for(lambda: position(211000002) in out.got, "the last sentence")
    with Control(tmp_path) as control:
        report = control.report()
    observed = {
        "engine": report["engine"],
        "inputs": {row["name"]: row["kind"] for row in report["inputs"]},
        "sources": {row["name"]: row["input"] for row in report["sources"]},
        "greeting": greeting,
        "serial port": receiver.line_settings(),
        "SIGTERM": mixer.stop(),
        "sent": all_received(out),
    }
    release.expect("relaying/own_processor", observed)
