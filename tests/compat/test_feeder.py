"""What a feeder passes on, where it finds its settings, and its reports to the mixer."""

import pytest

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.feeder_reports import parse, provoke_reports, released_reports
from tests.compat.support.peers import SerialReceiver, all_received, send
from tests.compat.support.traffic import MIXED_TRAFFIC, position, tagged
from tests.support.ais import sentence
from tests.support.net import free_port, wait_for

LAST = position(211000099)
SERIAL_STREAM = [
    *(line.strip() + b"\r\n" for line in MIXED_TRAFFIC),
    position(211000011).strip() + b"\r",
    position(211000012, talker="=IVDM").strip() + b"\n",
    b"noise" + tagged("s:roof", position(211000013)).strip() + b",1600000000\r\n",
    b"\\s:wrong*00\\" + position(211000014),
    sentence(f"1,1,,A,{'1' * 200},0") + b"\r\n",
    LAST,
]


@pytest.fixture
def receiver():
    with SerialReceiver() as receiver:
        yield receiver


def passed_on(feeder, out):
    """Stop the feeder after its last sentence, and give what it sent besides reports."""
    wait_for(lambda: LAST in out.got, "the last sentence")
    assert feeder.stop() == 0
    left_out = ("$PAMXS,", SerialReceiver.GREETING.decode())
    return [line for line in all_received(out) if not line.startswith(left_out)]


def test_a_device_and_an_address_on_the_command_line(release, write, serve, sink, receiver):
    out = sink()
    config = write(f"feeder: {{input: {{port: /nonexistent}}, output: {{port: {sink().port}}}}}")
    feeder = serve("feed", receiver.path, "--to", f"127.0.0.1:{out.port}", "--config", config)
    receiver.greet(out)
    receiver.write(b"".join(SERIAL_STREAM))
    release.expect("feeder/defaults", {**receiver.line_settings(), "sent": passed_on(feeder, out)})


def test_a_named_feeder_prefers_its_own_file(release, write, serve, sink, receiver):
    out = sink()
    own_file = f"""
        input: {{port: {receiver.path}, baudrate: 9600, stopbits: 2, max_line_bytes: 200}}
        output: {{port: {out.port}}}
        log_level: DEBUG
    """
    write(own_file, "feeders/mast.yaml")
    config = write(f"feeder: {{output: {{port: {sink().port}}}}}")
    feeder = serve("feed", "--name", "mast", "--config", config)
    receiver.greet(out)
    receiver.write(b"".join(SERIAL_STREAM))
    release.expect("feeder/own_file", {**receiver.line_settings(), "sent": passed_on(feeder, out)})
    assert LAST.decode().strip() in feeder.log


def test_a_udp_input(release, write, serve, sink):
    port, out = free_port(), sink()
    config = write(f"""
        feeder:
          listen_ip: 127.0.0.1
          listen_port: {port}
          allow_from: [127.0.0.1]
          output: {{type: udp, host: 127.0.0.1, port: {out.port}}}
    """)
    feeder = serve("feed", "--config", config)
    send(port, position(211000098), source_ip="127.0.0.2")
    send(port, *MIXED_TRAFFIC, LAST)
    release.expect("feeder/udp_input", passed_on(feeder, out))


def test_a_released_mixer_would_understand_our_reports(release, sink, tmp_path):
    reports = provoke_reports(tmp_path, sink())
    release.expect("feeder/reports", [parse(report)[:2] for report in reports])


def test_we_understand_the_reports_of_a_released_feeder(release, write, serve, sink, tmp_path):
    port, out, reports = free_port(), sink(), released_reports(release)
    config = write(f"""
        udp_inputs: [{{id: local, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders: [{{host: 127.0.0.1, port: {out.port}}}]
        {CONTROL_SECTION}
    """)
    mixer = serve("run", "--config", config)
    with Control(tmp_path) as control:
        for state in ("down", "receiving"):
            send(port, reports[state])
            row = control.wait_for_row("inputs", "feeder:mast", kind="feeder", state=state)
            assert parse(reports[state])[2] in row["reason"]
        send(port, reports["retired"])
        wait_for(lambda: "feeder:mast" not in control.rows("inputs"), "the feeder to be forgotten")
    assert mixer.stop() == 0
    assert all_received(out) == []
