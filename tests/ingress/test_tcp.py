import asyncio
import socket

from tests.support.ais import number_of, numbered, sentence
from tests.support.clock import run_in_fake_time, until
from tests.support.net import PATIENCE, free_port, received
from tests.support.tcp import dial, listen

NAME = "tcp:comar"
FIRST, SECOND = (sentence(f"2,{n},1,A,5{n},0") + b"\r\n" for n in (1, 2))


def config(keys, out_port):
    return (
        f"station_id: null\ntcp_inputs: [{{id: comar, {keys}}}]\n"
        f"forwarders: [{{id: out, host: 127.0.0.1, port: {out_port}}}]\n"
        "routing:\n  zones: {z: {include: [tcp:comar]}}\n"
        "  routes: [{name: r, from_zone: z, to: [udp:out]}]"
    )


def test_a_receiver_is_dialled_until_it_answers_and_again_when_it_goes(mixer, sender, clock):
    port, out, got = free_port(), sender(), []
    mixer.configure(config(f"host: 127.0.0.1, port: {port}", out.getsockname()[1]))

    async def story(service):
        def row():
            return next(row for row in service.report().inputs if row.name == NAME)

        async def accept():
            return (await asyncio.wait_for(loop.sock_accept(receiver), PATIENCE))[0]

        loop = asyncio.get_running_loop()
        await until(lambda: row().state == "down")
        assert "connection refused" in row().reason
        with listen(port) as receiver:
            receiver.setblocking(False)
            with await accept() as link:
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await until(lambda: row().state == "quiet")
                assert row().reason == "connected, and the receiver hears no ships"
                for byte in numbered(1):
                    await loop.sock_sendall(link, bytes([byte]))
                    await asyncio.sleep(0.001)
                await loop.sock_sendall(link, b"x" * 100_000 + b"\n" + FIRST + numbered(2).strip())
            with await accept() as link:
                await loop.sock_sendall(link, SECOND + numbered(3))
                await until(lambda: got.extend(received(out)) or len(got) >= 3)
        await until(lambda: row().drops.get("incomplete_group") == 2)
        assert row().drops["too_long"] == 1

    async def scene():
        async with mixer.in_process(clock).running() as service:
            await story(service)

    run_in_fake_time(scene(), clock)
    assert list(map(number_of, got)) == [1, 2, 3]
    assert b",s:comar*" in got[0]


def test_senders_are_kept_apart_and_checked(mixer, sink, cleanup):
    port, out = free_port(), sink()
    keys = f"listen_ip: 127.0.0.1, listen_port: {port}, allow_from: [127.0.0.1]"
    mixer.configure(config(keys, out.port)).start()
    assert mixer.row(NAME)["reason"] == "no sender is connected"
    with dial(port, "127.0.0.2") as denied:
        assert denied.recv(1) == b""
    assert mixer.row(NAME)["reason"] == "127.0.0.2 sends, but is not in allow_from"

    one, two = (cleanup.enter_context(dial(port)) for _ in range(2))
    one.sendall(numbered(1)[:20])
    two.sendall(numbered(2))
    out.wait(1)
    one.sendall(numbered(1)[20:])
    assert list(map(number_of, out.wait(2))) == [2, 1]
    assert mixer.row(NAME)["drops"] == {"denied": 1}

    mixer.reload(config(keys.replace("[127.0.0.1]", "[]"), out.port))
    assert one.recv(1) == b""
