import asyncio
import json
import socket
import stat
from contextlib import closing

import pytest

from aismixer.control import server
from aismixer.control.protocol import Request
from aismixer.runtime.mixer import control_socket
from aismixer.runtime.service import Service
from tests.support.ais import number_of, numbered
from tests.support.clock import run_in_fake_time
from tests.support.mixer import CONTROL, ControlClient, forwarders, routing
from tests.support.net import PATIENCE
from tests.support.process import aismixer

STATUS = Request("a", "routing.status", {}).encode()


@pytest.fixture
def connect(mixer, cleanup):
    return lambda: cleanup.enter_context(closing(ControlClient(mixer.socket)))


def request(method="routing.status", **fields):
    return json.dumps({"version": 1, "request_id": "a", "method": method, **fields}).encode()


REFUSALS = [
    (b"{", "malformed_json", None),
    (b"", "malformed_json", None),
    (b'"\xff"', "malformed_json", None),
    (b"[" * 200_000, "malformed_json", None),
    (b"[]", "invalid_request", None),
    (request(request_id=7), "invalid_request", None),
    (request(version=True), "invalid_request", "a"),
    (request(extra=1), "invalid_request", "a"),
    (request([]), "invalid_request", "a"),
    (request(params=[]), "invalid_request", "a"),
    (request(params={"x": 1}), "invalid_request", "a"),
    (request("routing.replace"), "invalid_request", "a"),
    (request("routing.replace", params={"routing": None}), "invalid_request", "a"),
    (request("routing.disable", params={"expected_generation": -1}), "invalid_request", "a"),
    (request(version=2), "unsupported_version", "a"),
    (request("routing.guess"), "unknown_method", "a"),
    (request("routing.replace", params={"routing": {}}), "invalid_routing_config", "a"),
    (request("routing.replace", params={"routing": routing("no")}), "invalid_routing_config", "a"),
    (request("routing.disable", params={"expected_generation": 3}), "stale_generation", "a"),
]


def test_each_refusal_has_its_code_and_leaves_the_connection_usable(mixer, connect):
    mixer.configure().start()
    client = connect()
    for data, code, request_id in REFUSALS:
        reply = client.say(data + b"\n")
        assert (reply["ok"], reply["error"]["code"], reply["request_id"]) == (
            False,
            code,
            request_id,
        )
    assert (reply["error"]["expected_generation"], reply["error"]["actual_generation"]) == (3, 0)
    assert client.say(STATUS)["result"]["generation"] == 0


def test_routing_is_replaced_and_disabled(mixer, sink):
    a, b = sink(), sink()
    mixer.configure(forwarders(a=a, b=b)).start()
    assert mixer.ask("routing.replace", routing=routing("b"), expected_generation=0) == {
        "version": 1,
        "request_id": "test",
        "ok": True,
        "result": {
            "generation": 1,
            "enabled": True,
            "zone_names": ["all"],
            "route_names": ["out"],
            "target_ids": ["udp:b"],
        },
    }
    mixer.send(numbered(1))
    b.wait(1)
    assert [mixer.ask("routing.disable")["result"]["generation"] for _ in "12"] == [2, 3]
    mixer.send(numbered(2))
    assert number_of(a.wait(1)[0]) == 2


def test_a_bug_is_an_internal_error_and_a_deaf_client_is_cut_off(mixer, clock, monkeypatch):
    monkeypatch.setattr(Service, "report", lambda _: 1 / 0)

    def connected():
        sock = socket.socket(socket.AF_UNIX)
        sock.connect(str(mixer.socket))
        sock.setblocking(False)
        return sock

    async def scene():
        loop = asyncio.get_running_loop()

        async def say(sock, data):
            await loop.sock_sendall(sock, data)
            return json.loads(await loop.sock_recv(sock, 9999))

        service = mixer.configure().in_process(clock)
        async with service.running(), control_socket(service), asyncio.timeout(PATIENCE):
            with connected() as sock:
                reply = await say(sock, request("mixer.stats") + b"\n")
                assert reply["error"]["code"] == "internal_error"
                with pytest.raises(ConnectionError):
                    await loop.sock_sendall(sock, STATUS * 200_000)
            with connected() as sock:
                assert (await say(sock, STATUS))["ok"]

    run_in_fake_time(scene(), clock)


def test_a_request_may_reach_the_limit_but_not_pass_it(mixer, connect):
    mixer.configure(control=CONTROL.replace("}}", ", max_request_bytes: 100}}")).start()
    assert connect().say(request().ljust(100) + b"\n")["ok"]
    for data in (request().ljust(101) + b"\n", b"x" * 1_000_000):
        client = connect()
        assert client.say(data)["error"]["code"] == "frame_too_large"
        assert client.lines.readline() == b""


def test_slow_silent_and_surplus_clients_hold_up_no_one(mixer, connect, sink):
    out = sink()
    mixer.configure(forwarders(out=out)).start()
    silent = [connect() for _ in range(server.MAX_CLIENTS + 5)]
    assert [client.lines.readline() for client in silent[:5]] == [b""] * 5
    slow, deaf = connect(), connect()
    slow.sock.sendall(STATUS[:9])
    deaf.sock.sendall(Request("a", "mixer.stats", {}).encode() * 1000)
    mixer.send(numbered(1))
    out.wait(1)
    assert mixer.stats()["ok"] and slow.say(STATUS[9:])["ok"]
    assert mixer.process.stop() == 0 and not mixer.socket.exists()


def test_tail_outlives_a_reload_and_drops_lines_rather_than_wait(mixer, connect, sink):
    out = sink()
    mixer.configure(forwarders(out=out)).start()
    tail = connect()
    assert tail.say(Request("a", "mixer.tail", {}).encode())["ok"]
    mixer.reload(forwarders(out=out))
    for first in range(0, 4000, 50):
        mixer.send(b"".join(map(numbered, range(first, first + 50))))
        out.wait(first + 50)
    line = out.got[0].decode().strip()
    events = [tail.read()["event"]]
    assert events == [{"source": "udp:roof", "targets": ["udp:out"], "line": line, "dropped": 0}]
    while not events[-1]["dropped"]:
        if len(events) % 20 == 0:
            mixer.send(numbered(4000 + len(events)))
        events.append(tail.read()["event"])
    assert len(events) - 1 + events[-1]["dropped"] >= 4000


def test_a_stale_socket_file_is_replaced_and_a_live_one_is_not(mixer, write):
    mixer.configure()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(mixer.socket))
    mixer.start()
    assert stat.S_IMODE(mixer.socket.stat().st_mode) == 0o660
    second = aismixer("run", "--config", write(CONTROL, "second.yaml"))
    assert second.returncode == 1 and "another aismixer is using it" in second.stderr
    assert mixer.stats()["ok"]


def test_a_file_that_is_no_socket_is_left_alone(write):
    precious = write("notes", "c")
    result = aismixer("run", "--config", write(CONTROL))
    assert result.returncode == 1 and "no socket" in result.stderr
    assert precious.read_text() == "notes"
