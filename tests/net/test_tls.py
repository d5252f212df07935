import asyncio
import select
import socket
from contextlib import suppress

import pytest

from aismixer.egress.tcp_writer import MAX_BUFFER, TcpWriter
from aismixer.health.counters import Counters
from aismixer.net import tcp
from aismixer.net.callbacks import Callbacks
from tests.support.ais import numbered
from tests.support.clock import until
from tests.support.net import PATIENCE
from tests.support.tls_server import Authority, connected_pair

GROUPS = [numbered(n) * 3 for n in range(10_000)]


@pytest.fixture
def pair(tmp_path, cleanup):
    return lambda: connected_pair(Authority(tmp_path), cleanup)


def read_when_readable(sock, tls):
    """Read to the end, as an event loop does: only when the socket says that there is more."""
    data = b""
    while select.select([sock], [], [], PATIENCE)[0]:
        with suppress(BlockingIOError):
            if not (more := tls.recv(4096)):
                return data
            data += more
    pytest.fail("something is stranded in the TLS layer")


def read_to_end(server):
    data = b""
    with suppress(OSError):
        while more := server.recv(1 << 16):
            data += more
    return data


def test_neither_data_nor_its_end_is_stranded_while_the_socket_stays_open(pair):
    ours, tls, server = asyncio.run(pair())
    server.sendall(data := b"".join(GROUPS[:300]))
    server.setblocking(False)
    with suppress(OSError):
        server.unwrap()
    assert read_when_readable(ours, tls) == data


def test_what_came_before_a_damaged_record_is_given_before_the_error(pair):
    _, tls, server = asyncio.run(pair())
    server.sendall(numbered(1))
    socket.socket.sendall(server, b"\x17\x03\x03\x00\x20" + bytes(32))
    assert tls.recv(4096) == numbered(1)
    with pytest.raises(ConnectionError, match="its TLS failed"):
        tls.recv(4096)


def test_a_slow_reader_gets_whole_messages_and_the_rest_are_counted(pair, clock):
    async def scene():
        ours, tls, server = await pair()
        counters = Counters()
        writer = TcpWriter(ours, clock, counters, Callbacks(), pytest.fail, tls=tls)
        taken = [group for group in GROUPS if writer.write(group, clock.monotonic() + 5)]
        assert len(taken) == MAX_BUFFER // len(GROUPS[0])
        await asyncio.sleep(0)
        clock.advance(5)
        writer.tick(clock.monotonic())
        kept = len(taken) - counters.drops["too_old"]
        assert counters.totals["sent"] < kept < len(taken)

        reading = asyncio.create_task(asyncio.to_thread(read_to_end, server))
        await until(lambda: not writer.waiting())
        writer.close()
        assert await reading == b"".join(taken[:kept])
        assert counters.totals["sent"] == kept
        assert counters.drops.keys() == {"buffer_full", "too_old"}

    asyncio.run(scene())


def test_sent_counts_exactly_what_a_stalled_peer_can_decrypt(pair, clock):
    async def scene():
        ours, tls, server = await pair()
        counters, ended = Counters(), []
        writer = TcpWriter(ours, clock, counters, Callbacks(), ended.append, tls=tls)
        for group in GROUPS[:6000]:
            writer.write(group)
        await asyncio.sleep(0.5)  # The kernel delays its acknowledgements in real time.
        clock.advance(tcp.DEAD_AFTER)
        writer.tick(clock.monotonic())
        assert ended
        sent = counters.totals["sent"]
        assert 0 < sent == len(read_to_end(server)) // len(GROUPS[0])
        assert counters.drops == {"connection_lost": 6000 - sent}

    asyncio.run(scene())


def test_an_orderly_close_is_announced(pair, clock):
    async def scene():
        ours, tls, server = await pair()
        writer = TcpWriter(ours, clock, Counters(), Callbacks(), pytest.fail, tls=tls)
        writer.write(numbered(1))
        writer.close()
        assert (server.recv(999), server.recv(999)) == (numbered(1), b"")

    asyncio.run(scene())
