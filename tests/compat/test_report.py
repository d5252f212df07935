"""The health report's fields and their types, for every kind of row."""

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.feeder_reports import released_reports
from tests.compat.support.peers import send
from tests.compat.support.shapes import row_shape, shape
from tests.support.net import free_port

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
