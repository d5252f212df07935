"""The control protocol: its methods, its error codes and the events of a tail."""

import json
import stat

import pytest

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.peers import send
from tests.compat.support.shapes import shape
from tests.compat.support.traffic import position, static_data, tagged
from tests.support.net import free_port
from tests.support.process import Process, command

ROUTING = {
    "zones": {"shore": {"include": ["udp:roof"]}, "all": {"include": ["*"]}},
    "routes": [
        {"name": "public", "from_zone": "shore", "to": ["udp:b"]},
        {"name": "local", "from_zone": "all", "to": ["udp:a", "udp:b"]},
    ],
}
BAD_LINES = [
    "{",
    "[]",
    '{"version":1,"method":"routing.status"}',
    '{"version":"1","request_id":"a","method":"routing.status"}',
    '{"version":999,"request_id":"a","method":"routing.status"}',
    '{"version":1,"request_id":"a","method":"no.such.method"}',
    '{"version":1,"request_id":"a","method":"routing.status","no_such_field":1}',
    '{"version":1,"request_id":"a","method":"routing.status","params":{"no_such_param":1}}',
    '{"version":1,"request_id":"a","method":"routing.replace"}',
]


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def control(write, serve, sink, cleanup, port):
    config = write(f"""
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{id: a, host: 127.0.0.1, port: {sink().port}}}
          - {{id: b, host: 127.0.0.1, port: {sink().port}}}
        {CONTROL_SECTION}
    """)
    serve("run", "--config", config)
    return cleanup.enter_context(Control(config.parent))


def without_english(response):
    """A response, with only the type of each part that is written for people."""
    for part, field in [("error", "message"), ("result", "notes")]:
        if field in response.get(part, {}):
            response[part][field] = shape(response[part][field])
    return response


def mode_of(path):
    return f"{stat.S_IMODE(path.stat().st_mode):04o}"


def test_methods_and_errors(release, control, write, tmp_path):
    unknown_target = {**ROUTING, "routes": [{"name": "r", "from_zone": "all", "to": ["udp:c"]}]}
    responses = {
        "status": control.ask("routing.status"),
        "replace": control.ask("routing.replace", routing=ROUTING, expected_generation=0),
        "stale replace": control.ask("routing.replace", routing=ROUTING, expected_generation=0),
        "bad replace": control.ask("routing.replace", routing=unknown_target),
        "stale disable": control.ask("routing.disable", expected_generation=7),
        "status after refusals": control.ask("routing.status"),
        "disable": control.ask("routing.disable"),
        "reload": control.ask("mixer.reload"),
        **{line: control.exchange(line) for line in BAD_LINES},
    }
    write("no_such_key: 1")
    responses["bad reload"] = control.ask("mixer.reload")
    release.expect("control/responses", {k: without_english(v) for k, v in responses.items()})
    release.expect("control/default_socket_mode", mode_of(tmp_path / "control.sock"))


def test_the_settings_of_the_socket(release, write, serve, tmp_path):
    settings = (
        'enabled: true, socket_path: control.sock, socket_mode: "0600", max_request_bytes: 99'
    )
    serve("run", "--config", write(f"control: {{unix: {{{settings}}}}}"))
    with Control(tmp_path) as control:
        observed = {
            "mode": mode_of(tmp_path / "control.sock"),
            "response": without_english(control.exchange("x" * 200)),
            "closed": control.read() is None,
        }
    release.expect("control/socket_settings", observed)


def test_the_socket_is_off_by_default(write, serve, tmp_path):
    serve("run", "--config", write("control: {unix: {socket_path: control.sock}}"))
    assert not (tmp_path / "control.sock").exists()


def test_tail(release, control, port):
    response = control.ask("mixer.tail")
    head, tail = static_data(211000002, sequence_id=1)
    send(port, tagged("c:1600000000", position(211000001)))
    send(port, tagged("g:1-2-4711,c:1600000000", head), tagged("g:2-2-4711", tail))
    release.expect("control/tail", [response, *(control.read() for _ in range(3))])


def test_aismixerctl_tail_prints_an_event_a_line(control, port, cleanup, tmp_path):
    words = command("tail", "--socket", tmp_path / "control.sock", module="aismixer.cli.ctl")
    tail = Process(words, tmp_path / "tail.log")
    cleanup.callback(tail.wait)
    cleanup.callback(tail.kill)
    tail.wait_for_log("\n")
    send(port, position(211000001))
    tail.wait_for_log("\n", times=2)
    assert json.loads(tail.log.splitlines()[1])["event"]["source"] == "udp:roof"
