import asyncio
import errno
import shutil
import socket
import subprocess
from contextlib import closing
from itertools import islice

import pytest

from aismixer.demo.sea import transmissions
from aismixer.egress.tcp_writer import MAX_BUFFER, TcpWriter
from aismixer.health.counters import Counters
from aismixer.net import tcp
from aismixer.net.callbacks import Callbacks
from aismixer.net.clients import MAX_CLIENTS
from tests.support.ais import number_of, numbered
from tests.support.net import free_port, wait_for
from tests.support.tcp import Reader, dial, listen

SERVER, CLIENT = "tcp_server:out", "tcp:out"


def server(port, more=""):
    keys = f"listen_ip: 127.0.0.1, listen_port: {port}, tags: no{more}"
    return f"forwarders:\n- {{id: out, type: tcp_server, {keys}}}\n"


def clients(count):
    return lambda row: row["reason"].startswith(f"{count} client")


def test_a_client_that_never_reads_costs_the_others_nothing(mixer, sink, cleanup):
    port, udp = free_port(), sink()
    mixer.configure(
        "limits: {max_entries: 1000}\n" + server(port) + f"- {{host: 127.0.0.1, port: {udp.port}}}"
    ).start()
    cleanup.enter_context(dial(port))
    reader = cleanup.enter_context(closing(Reader(dial(port))))
    mixer.wait(SERVER, clients(2))

    for first in range(0, 120_000, 200):
        mixer.deliver(b"".join(map(numbered, range(first, first + 200))))
        udp.wait(first + 200)
        if first == 60_000:
            halfway = mixer.resident_kb()

    assert list(map(number_of, reader.lines(120_000))) == list(range(120_000))
    assert list(map(number_of, udp.wait(120_000))) == list(range(120_000))
    assert mixer.resident_kb() - halfway < 2048
    row = mixer.wait(SERVER, lambda row: row["totals"].get("clients_cut_off") == 1)
    assert "stalled, and was cut off" in row["reason"]
    assert row["drops"]["connection_lost"] > 0


def test_a_full_buffer_drops_whole_messages_and_a_stall_ends_the_connection(clock):
    async def scenario():
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.setblocking(False)
            theirs.setblocking(False)
            counters, ended = Counters(), []
            writer = TcpWriter(ours, clock, counters, Callbacks(), ended.append)
            groups = [numbered(n) + numbered(n) + numbered(n) for n in range(20_000)]
            taken = b"".join(group for group in groups if writer.write(group))
            assert MAX_BUFFER - len(groups[0]) < len(taken) <= MAX_BUFFER
            assert counters.drops == {"buffer_full": 20_000 - len(taken) // len(groups[0])}
            got = b""
            while len(got) < len(taken):
                got += await asyncio.get_running_loop().sock_recv(theirs, 7777)
            assert got == taken

            clock.advance(3600)
            writer.tick(clock.monotonic())
            assert not ended
            writer.write(b"x" * MAX_BUFFER)
            await asyncio.sleep(0)
            clock.advance(tcp.DEAD_AFTER)
            writer.tick(clock.monotonic())
            assert [error.errno for error in ended] == [errno.ETIMEDOUT]
            assert counters.drops["connection_lost"] == 1

    asyncio.run(scenario())


def test_a_client_may_talk_back_and_then_close_its_half(mixer, cleanup):
    port = free_port()
    mixer.configure(server(port)).start()
    mixer.deliver(numbered(0))
    reader = cleanup.enter_context(closing(Reader(dial(port))))
    reader.sock.sendall(b"$GPRMC,chatter\r\n" * 1000)
    reader.sock.shutdown(socket.SHUT_WR)
    mixer.wait(SERVER, clients(1))
    mixer.deliver(numbered(1))
    assert reader.lines(1) == [numbered(1)]
    assert mixer.row(SERVER)["drops"] == {"no_client": 1}


def test_clients_are_capped_and_one_that_has_left_makes_room(mixer, cleanup):
    port = free_port()
    mixer.configure(server(port)).start()
    socks = [cleanup.enter_context(dial(port)) for _ in range(MAX_CLIENTS + 1)]
    assert socks[-1].recv(1) == b""
    assert mixer.row(SERVER)["drops"] == {"too_many_clients": 1}
    socks[0].close()
    mixer.deliver(b"lets the mixer see that\n")
    newcomer = cleanup.enter_context(closing(Reader(dial(port))))
    mixer.wait(SERVER, lambda row: row["totals"]["connections"] == MAX_CLIENTS + 1)
    mixer.deliver(numbered(1))
    assert newcomer.lines(1) == [numbered(1)]


def test_a_reload_keeps_allowed_clients_and_drops_the_rest(mixer, cleanup):
    port = free_port()
    mixer.configure(server(port)).start()
    kept, lost = (
        cleanup.enter_context(closing(Reader(dial(port, ip)))) for ip in ("127.0.0.1", "127.0.0.2")
    )
    mixer.wait(SERVER, clients(2))
    mixer.reload(server(port, ", allow_from: [127.0.0.1]"))
    with dial(port, "127.0.0.2") as denied:
        assert denied.recv(1) == b""
    mixer.deliver(numbered(1))
    assert kept.lines(1) == [numbered(1)]
    wait_for(lambda: lost.has_ended)
    assert (lost.data, mixer.row(SERVER)["drops"]) == (b"", {"denied": 1})


def test_a_reload_moves_the_server_to_a_wider_address_on_the_same_port(mixer, cleanup):
    port = free_port()
    mixer.configure(server(port)).start()
    mixer.reload(server(port, ", allow_from: [127.0.0.0/8]").replace("127.0.0.1", "0.0.0.0"))
    cleanup.enter_context(socket.create_connection(("127.0.0.2", port)))
    assert mixer.wait(SERVER, clients(1))["address"] == f"0.0.0.0:{port}"


@pytest.mark.skipif(not shutil.which("gpsdecode"), reason="needs gpsd-clients")
def test_gpsdecode_reads_the_same_messages_from_the_stream_as_from_the_file(mixer, cleanup):
    def decoded(data):
        output = subprocess.run(["gpsdecode"], input=data, capture_output=True, check=True).stdout
        return list(dict.fromkeys(output.splitlines()))

    port = free_port()
    mixer.configure(server(port)).start()
    reader = cleanup.enter_context(closing(Reader(dial(port))))
    mixer.wait(SERVER, clients(1))
    heard = [b"".join(t.sentences) for t in islice(transmissions(), 60) for _ in t.heard_by]
    mixer.deliver(*heard)
    assert mixer.process.stop() == 0
    wait_for(lambda: reader.has_ended)
    assert len(decoded(reader.data)) == 60
    assert decoded(reader.data) == decoded(b"".join(heard))


def test_a_dialled_destination_heals_and_sends_nothing_stale(mixer, cleanup):
    port = free_port()
    mixer.configure(
        f"forwarders: [{{id: out, type: tcp, host: 127.0.0.1, port: {port}, tags: no}}]"
    ).start()
    assert mixer.row(CLIENT)["reason"] == f"cannot connect to 127.0.0.1:{port}: connection refused"
    for round_ in (1, 2):
        mixer.wait(CLIENT, lambda row: row["state"] == "down")
        mixer.deliver(numbered(-round_))
        with listen(port) as aggregator:
            reader = Reader(aggregator.accept()[0])
        with closing(reader):
            mixer.wait(CLIENT, lambda row: row["state"] != "down")
            mixer.deliver(numbered(round_))
            assert reader.lines(1) == [numbered(round_)]
    assert mixer.row(CLIENT)["drops"] == {"not_connected": 2}
    assert mixer.process.times_logged("tcp:out is back", at_least=2) == 2


def test_every_connection_is_probed_while_silent():
    with socket.socket() as sock:
        tcp.tune(sock)
        assert sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        idle = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE)
        assert 0 < idle < sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) / 1000 < 60
