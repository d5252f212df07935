"""What a dialled input makes of a source that wants to be greeted."""

import asyncio
import json
from contextlib import closing

import pytest

from aismixer.ingress.tcp import BANNER_TIME
from tests.support.ais import number_of, numbered, other_nmea
from tests.support.clock import run_in_fake_time, until
from tests.support.net import free_port, received
from tests.support.tcp import Reader, get, listen
from tests.support.tls_server import Authority, LoopServer

BANNER = b'{"class":"VERSION","release":"3.22"}\r\n'
GPS = other_nmea("GPZDA,120000,01,01,2026,00,00") + b"\r\n"
TOKEN = "k7Qz-09xPw4Lm"


@pytest.fixture
def play(mixer, sender, clock):
    """play(story, keys) runs story(server, health), and gives the datagrams that were relayed."""

    def run(story, keys="", context=None):
        def health():
            report = run.service.report()
            return report.verdict, next(row for row in report.inputs if row.kind == "tcp")

        async def scene():
            async with LoopServer(context) as server:
                mixer.configure(
                    f"tcp_inputs: [{{host: 127.0.0.1, port: {server.port}, {keys}}}]\n"
                    f"forwarders: [{{host: 127.0.0.1, port: {out.getsockname()[1]}}}]"
                )
                async with mixer.in_process(clock).running() as run.service:
                    await story(server, health)

        out = sender()
        run_in_fake_time(scene(), clock)
        return received(out)

    return run


@pytest.mark.parametrize("said", [BANNER, b"login: "])
@pytest.mark.parametrize(("keys", "fix"), [("", "?WATCH="), ("greeting: hi", "check the greeting")])
def test_one_banner_is_remembered_until_ais_comes(play, said, keys, fix):
    async def story(server, health):
        _, writer = await server.accept()
        writer.write(said)
        await asyncio.sleep(BANNER_TIME - 1)
        assert health()[0] == "ok"
        for wait in (2, 600):
            await asyncio.sleep(wait)
            verdict, row = health()
            assert (verdict, row.state, row.code) == ("check", "quiet", "no_ais_from_source")
            assert fix in row.fix
        writer.write(numbered(1))
        await until(lambda: health()[1].state == "receiving")
        await asyncio.sleep(120)
        assert (health()[0], health()[1].code) == ("ok", "no_ships")
        writer.write(b"your subscription has ended\r\n")
        await until(lambda: health()[1].code == "no_ais_from_source")

    play(story, keys)


@pytest.mark.parametrize(("said", "code"), [(b"", "no_ships"), (BANNER + GPS, "only_gps")])
def test_silence_and_gps_are_no_trouble(play, said, code):
    async def story(server, health):
        _, writer = await server.accept()
        writer.write(said)
        for wait, expected in ((10, code), (120, "no_ships")):
            await asyncio.sleep(wait)
            assert (health()[0], health()[1].code) == ("ok", expected)

    play(story)


def test_a_feed_that_refuses_the_login_and_hangs_up_points_to_the_greeting(play):
    async def story(server, health):
        reader, writer = await server.accept()
        await reader.readline()
        writer.write(b"access denied\r\n")
        writer.close()
        await until(lambda: health()[1].code == "connection_lost")
        assert "check the greeting" in health()[1].fix

    play(story, "greeting: hi")


def test_what_has_arrived_over_tls_is_relayed_at_a_stop(play, tmp_path):
    async def story(server, health):
        _, writer = await server.accept()
        await until(lambda: health()[1].state == "quiet")
        writer.write(b"".join(map(numbered, range(700))))

    context = Authority(tmp_path).server_context("127.0.0.1")
    relayed = play(story, "tls: true, ca_file: ca.pem", context)
    assert list(map(number_of, relayed)) == list(range(700))


def test_a_secret_that_the_server_echoes_is_shown_nowhere(mixer, write, sink, cleanup):
    pytest.importorskip("aiohttp")
    feed, page, out = free_port(), free_port(), sink()
    write(f"login bob {TOKEN}\n", "token")
    listener = cleanup.enter_context(listen(feed))
    mixer.configure(f"""
        debug: true
        http: {{listen_ip: 127.0.0.1, listen_port: {page}}}
        tcp_inputs: [{{host: 127.0.0.1, port: {feed}, greeting_file: token}}]
        forwarders: [{{host: 127.0.0.1, port: {out.port}, pass_through: ["*"]}}]
        """).start()
    with closing(Reader(listener.accept()[0])) as client:
        (greeting,) = client.lines(1)
        for byte in b"you said: " + greeting:
            client.sock.sendall(bytes([byte]))
        client.sock.sendall(other_nmea(f"PACK,{TOKEN}") + b"\r\n" + numbered(1))
        client.sock.sendall(b"goodbye, " + TOKEN[:8].upper().encode())
    mixer.process.wait_for_log("goodbye,")
    shown = [json.dumps(mixer.stats()), get(page, "/metrics")[1], repr(out.wait(1))]
    assert "you said: [secret]" in mixer.process.log
    assert TOKEN[:4].lower() not in "".join([*shown, mixer.process.log]).lower()
