"""The health report's fields and their types, for every kind of row."""

import re

import pytest

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.feeder_reports import released_reports
from tests.compat.support.peers import port_of, send, tcp_listener
from tests.compat.support.release import growable_set
from tests.compat.support.secure_peers import Station
from tests.compat.support.shapes import row_shape, shape
from tests.compat.support.traffic import checksum, position
from tests.support.net import free_port, wait_for
from tests.support.process import ROOT

GROUPS = ("inputs", "stations", "destinations", "sources")


def described(report):
    rows = {group: {row["name"]: row_shape(row) for row in report[group]} for group in GROUPS}
    values = {field: report[field] for field in ("ok", "station_id", "routing")}
    return {"types": shape(report), "values": values, **rows}


def test_a_mixer_at_work(release, harbour):
    report = harbour().control.report()
    release.expect("report/at_work", described(report))
    release.expect("report/inputs_of_a_station", report["stations"][0]["inputs"])


def test_a_mixer_in_trouble(release, keys, write, serve, tmp_path):
    port = free_port()
    config = write(f"""
        station_id: null
        udp_alias_map_file: absent.yaml
        private_key_file: {keys}/hub/keys/aismixer_private.pem
        authorized_keys_file: {keys}/hub/authorized_keys.yaml
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]
        sec_inputs: [{{id: secure, listen_ip: 127.0.0.1, listen_port: {free_port()}}}]
        forwarders: [{{id: absent, type: tcp, host: 127.0.0.1, port: {free_port()}}}]
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    send(port, released_reports(release)["down"])
    write("no_such_key: 1")
    with Control(tmp_path) as control:
        control.wait_for_row("inputs", "feeder:mast", state="down")
        control.wait_for_row("destinations", "tcp:absent", state="down")
        control.ask("mixer.reload")
        report = control.report()
    release.expect("report/in_trouble", described(report))
    assert {shape(each) for each in report["problems"]} == {"string"}
    assert {shape(each) for each in report["warnings"]} == {"string"}


def test_the_names_and_addresses_of_rows_with_no_id(release, write, serve, sink, tmp_path):
    way_in, way_out = free_port(), sink().port
    config = write(f"""
        udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {way_in}}}]
        forwarders: [{{host: 127.0.0.1, port: {way_out}}}]
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    with Control(tmp_path) as control:
        report = control.report()
    observed = {"secure": report["secure"]}
    for group, port in [("inputs", way_in), ("destinations", way_out)]:
        row = report[group][0]
        observed[group] = {key: row[key].replace(str(port), "PORT") for key in ("name", "address")}
    release.expect("report/without_ids", observed)


@pytest.mark.since("1.1.0")
def test_no_health_code_has_gone(release):
    """Few codes can be provoked here, but tests/test_docs.py holds this page to the product's."""
    page = (ROOT / "docs/reference/health-codes.md").read_text()
    cells = re.findall(r"^\| (`.*?`) \|", page, re.MULTILINE)
    release.expect("report/health_codes", growable_set(re.findall(r"\w+", " ".join(cells))))


CODES = {
    "inputs": {
        "udp:roof": "working",
        "udp:unused": "nothing_heard",
        "udp:guarded": "sender_denied",
        "udp:watched": "silent_too_long",
        "tcp:unused": "no_sender",
        "tcp:taken": "cannot_listen",
        "feeder:mast": "feeder_down",
        "feeder:lossy": "feeder_losing",
    },
    "stations": {"udpsec:pier_4": "station_losing"},
    "destinations": {
        "udp:unused": "nothing_to_send",
        "tcp:absent": "cannot_connect",
        "tcp_server:bridge": "no_client",
    },
}


@pytest.mark.since("1.1.0")
def test_common_troubles_keep_their_codes(release, keys, write, serve, sink, cleanup, tmp_path):
    enter = cleanup.enter_context
    roof, guarded, secure, taken = free_port(), free_port(), free_port(), enter(tcp_listener())
    config = write(f"""
        private_key_file: {keys}/hub/keys/aismixer_private.pem
        authorized_keys_file: {keys}/hub/authorized_keys.yaml
        udp_inputs:
          - {{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}}}
          - {{id: unused, listen_ip: 127.0.0.1, listen_port: {free_port()}}}
          - {{id: guarded, listen_ip: 127.0.0.1, listen_port: {guarded}, allow_from: [127.0.0.2]}}
          - {{id: watched, listen_ip: 127.0.0.1, listen_port: {free_port()}, expect_within: 2}}
          - {{id: paused, listen_ip: 127.0.0.1, listen_port: {free_port()}, paused: true}}
        sec_inputs: [{{id: secure, listen_ip: 127.0.0.1, listen_port: {secure}}}]
        tcp_inputs:
          - {{id: unused, listen_ip: 127.0.0.1, listen_port: {free_port()}}}
          - {{id: taken, listen_ip: 127.0.0.1, listen_port: {port_of(taken)}}}
        forwarders:
          - {{id: unused, host: 127.0.0.1, port: {sink().port}, filter: {{exclude_types: [1]}}}}
          - {{id: absent, type: tcp, host: 127.0.0.1, port: {free_port()}, filter: {{types: [5]}}}}
          - {{id: bridge, type: tcp_server, listen_ip: 127.0.0.1, listen_port: {free_port()}}}
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    control, station = enter(Control(tmp_path)), enter(Station(keys, secure))
    bodies = b"PAMXS,lossy,receiving,38400 baud", b"PAMXL,3 lines were too long"
    losing = b"".join(b"$%b*%b\r\n" % (body, checksum(body)) for body in bodies)
    send(roof, released_reports(release)["down"], losing, position(211000001))
    send(guarded, position(211000002))
    station.connect()
    mast = {"name": "mast", "state": "receiving", "reason": "38400 baud", "loss": "3 lines"}
    station.ping(1, status=[mast], image={"version": "1.1.0", "board": "pi5", "slot": "A"})

    def codes():
        report = control.report()
        found = {group: {row["name"]: row["code"] for row in report[group]} for group in CODES}
        return {group: {name: found[group].get(name) for name in CODES[group]} for group in CODES}

    wait_for(lambda: codes() == CODES, lambda: f"{CODES} in place of {codes()}")
    report, rows = control.report(), control.rows("destinations")
    assert "udp:paused" not in control.rows("inputs")
    observed = {
        "verdict": report["verdict"],
        "needs_a_look": report["stations"][0]["needs_a_look"],
        "image": report["stations"][0]["image"],
        "drops": {name: row["drops"] for name, row in rows.items()},
        "with no archive": control.ask("mixer.history")["error"]["code"],
        "with no cluster": control.ask("cluster.forget", name="north")["error"]["code"],
    }
    release.expect("report/with_codes", observed)
