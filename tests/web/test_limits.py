"""What a client, or a large hub, can cost."""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest

from aismixer.ais.vessels import LastPosition
from aismixer.config.http import HttpSettings
from aismixer.health.verdict import Assessment, Verdict
from aismixer.net.clients import ClientTable
from aismixer.web import plot
from tests.support.clock import FakeClock
from tests.support.net import PATIENCE, free_port
from tests.support.tcp import dial

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")
from aismixer.web import connection, server


def request(target=b"/healthz", more=b""):
    return b"GET %b HTTP/1.1\r\nHost: mixer\r\n%b\r\n" % (target, more)


def exchange(port, data):
    """Everything that comes back, once the mixer has closed the connection."""
    answer = b""
    with dial(port) as link, suppress(ConnectionError):
        link.sendall(data)
        while chunk := link.recv(65536):
            answer += chunk
    return answer


def test_a_connection_has_one_answer_and_a_bounded_request(mixer):
    port = free_port()
    mixer.configure(f"http: {{listen_port: {port}}}").start()
    assert exchange(port, request() * 100).count(b"HTTP/1.1 200") == 1
    assert exchange(port, request().replace(b"GET", b"HEAD")).endswith(b"\r\n\r\n")
    header = b"Cookie: %b\r\n" % (b"x" * 1000)
    assert exchange(port, request(more=header * 15)).startswith(b"HTTP/1.1 200")
    endless = request(more=header * 17)[: connection.MAX_RECEIVED + 1]
    assert exchange(port, endless).startswith(b"HTTP/1.1 413")


def test_nonsense_is_ended_and_leaves_no_trace_in_the_log(mixer):
    port = free_port()
    mixer.configure(f"http: {{listen_port: {port}}}").start()
    before = mixer.process.log
    for nonsense in (
        request(b"http://[::1"),
        request(b"http://mixer:99999/"),
        request(more=b"Expect: \xff\r\n"),
        request(more=b"Content-Encoding: gzip\r\nContent-Length: 5\r\n") + b"hello",
    ):
        exchange(port, nonsense)
    assert mixer.process.stop() == 0
    assert mixer.process.log.removeprefix(before).split()[2:] == ["info:", "stopped"]


def serve(report, visit):
    """Run `visit(port)` in a thread, against a page with this report and a small send buffer."""

    async def main():
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setblocking(False)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        mixer = SimpleNamespace(
            assess=lambda: Assessment(Verdict.OK, "", [], []), report=report, why_not_ready=report
        )
        page = server.StatusPage(HttpSettings(), FakeClock(), listener, mixer)
        task = asyncio.create_task(page.run())
        try:
            return await asyncio.to_thread(visit, listener.getsockname()[1])
        finally:
            task.cancel()
            page.close()
            await asyncio.wait([task])

    return asyncio.run(main())


@pytest.mark.parametrize("route", [b"/api/status", b"/readyz"])
def test_a_fault_of_our_own_is_still_logged(caplog, route):
    answer = serve(lambda: 1 / 0, lambda port: exchange(port, request(route)))
    assert answer.startswith(b"HTTP/1.1 500")
    assert "ZeroDivisionError" in caplog.text


def test_a_slow_reader_of_its_last_answer_counts_towards_the_cap(monkeypatch):
    monkeypatch.setattr(server, "ClientTable", partial(ClientTable, limit=1))
    size = 40_000  # More than the kernel takes, and too little for aiohttp to wait on.

    def visit(port):
        with socket.socket() as slow:
            slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            slow.settimeout(PATIENCE)
            slow.connect(("127.0.0.1", port))
            slow.sendall(request(b"/api/status", b"Connection: close\r\n"))
            slow.recv(1)
            assert exchange(port, request()).startswith(b"HTTP/1.1 200")
            return sum(map(len, iter(lambda: slow.recv(65536), b"")))

    assert serve(lambda: "x" * size, visit) < size


def test_the_plot_keeps_the_latest_vessels_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr(plot, "MAX_PLOTTED", 2)
    drawn = plot.plot((LastPosition(mmsi, 0, (54, 10)) for mmsi in range(5, 0, -1)), None)
    assert ([vessel.mmsi for vessel in drawn.vessels], drawn.omitted) == ([5, 4], 3)
