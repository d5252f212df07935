"""TLS and the greeting, which an input and a forwarder must treat alike."""

import asyncio
import ssl
import threading

import pytest

from aismixer.config.faults import ConfigError
from aismixer.net import stream_opener
from aismixer.net.dialler import CONNECT_TIMEOUT
from tests.support.clock import run_in_fake_time, until
from tests.support.tls_server import Authority, LoopServer

TRUSTING = "tls: true, ca_file: ca.pem, greeting: hello"


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture(params=["tcp_inputs: [{", "forwarders: [{type: tcp, "], ids=["input", "forwarder"])
def play(request, mixer, clock):
    """play(story, keys, context) runs story(server, row, service) while a mixer dials a server."""

    def run(story, keys, context=None, host="localhost"):
        async def scene():
            def row():
                report = service.report()
                return next(r for r in (*report.inputs, *report.destinations) if r.kind == "tcp")

            async with LoopServer(context) as server:
                mixer.configure(f"{request.param}host: {host}, port: {server.port}, {keys}}}]")
                async with mixer.in_process(clock).running() as service:
                    await story(server, row, service)

        run_in_fake_time(scene(), clock)

    return run


@pytest.mark.parametrize("version", [None, "TLSv1_2", "TLSv1_3"])
def test_every_connection_is_greeted_and_a_reload_sees_a_new_file(play, authority, write, version):
    async def story(server, row, service):
        for _ in range(2):
            reader, writer = await server.accept()
            assert await reader.readline() == b"first\r\n"
            writer.close()
        reader, _ = await server.accept()
        assert await reader.readline() == b"first\r\n"
        await service.reload()
        assert server.clients.empty()
        write("second\n", "token")
        await service.reload()
        assert await reader.read() == b""
        reader, _ = await server.accept()
        assert await reader.readline() == b"second\r\n"

    write("first\n", "token")
    if version is None:
        play(story, "greeting_file: token")
    else:
        context = authority.server_context()
        context.maximum_version = ssl.TLSVersion[version]
        play(story, "greeting_file: token, tls: true, ca_file: ca.pem", context)


@pytest.mark.parametrize(
    ("host", "issued", "keys", "words"),
    [
        ("localhost", ["other.example.net"], TRUSTING, "Hostname mismatch"),
        ("localhost", ["127.0.0.1"], TRUSTING, "Hostname mismatch"),
        ("127.0.0.1", ["localhost"], TRUSTING, "IP address mismatch"),
        ("localhost", ["localhost", -1], TRUSTING, "has expired"),
        ("localhost", ["localhost"], "tls: true, greeting: hello", "unable to get local issuer"),
    ],
)
def test_a_server_that_cannot_be_trusted_is_not_greeted(play, authority, host, issued, keys, words):
    async def story(server, row, service):
        refused = await until(lambda: (now := row()).code == "certificate_refused" and now)
        assert refused.reason.startswith(f"cannot trust {host}:{server.port}: ")
        assert (refused.state, words in refused.reason) == ("down", True)
        assert server.clients.empty()

    play(story, keys, authority.server_context(*issued), host)


def test_a_certificate_may_bear_an_address_and_be_trusted_by_itself(play, authority):
    async def story(server, row, service):
        reader, _ = await server.accept()
        assert await reader.readline() == b"hello\r\n"

    keys = TRUSTING.replace("ca.pem", "server.pem")
    play(story, keys, authority.server_context("127.0.0.1"), "127.0.0.1")


def test_a_port_that_does_not_speak_tls_is_named(play, authority, clock):
    async def story(server, row, service):
        _, writer = await server.accept()
        writer.write(b"Welcome to the feed\r\n")
        await until(lambda: "it does not speak TLS" in row().reason)
        await server.accept()
        began = clock.monotonic()
        await until(lambda: "the TLS handshake timed out" in row().reason)
        assert clock.monotonic() - began == pytest.approx(CONNECT_TIMEOUT, abs=0.1)

    play(story, TRUSTING, host="127.0.0.1")


def test_the_trust_store_is_loaded_off_the_loop_and_once_a_minute(play, authority, monkeypatch):
    threads, load = [], stream_opener.client_context

    def watched(certificates):
        threads.append(threading.current_thread())
        return load(certificates)

    async def story(server, row, service):
        await asyncio.sleep(stream_opener.TRUST_STORE_LIFE - 5)
        assert (row().code, len(threads)) == ("certificate_refused", 1)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file))
        await server.accept()
        assert len(threads) == 2
        assert threading.main_thread() not in threads

    monkeypatch.setattr(stream_opener, "client_context", watched)
    play(story, "tls: true", authority.server_context("127.0.0.1"), "127.0.0.1")


def test_ca_file_alone_is_refused_as_the_greeting_would_go_in_clear(play, authority):
    with pytest.raises(ConfigError, match="add 'tls: true'"):
        play(None, "ca_file: ca.pem")
