"""A TLS stream, with another one at its far end."""

import asyncio
import socket
from contextlib import closing
from functools import wraps
from random import Random

import pytest

from aismixer.net import tcp
from aismixer.net.pinned_tls import HubTls, peer_key, station_context
from aismixer.net.tls_stream import MAX_UNSENT, TlsStream
from aismixer.udpsec import keys
from tests.support.net import PATIENCE
from tests.support.udpsec import HUB, HUB_KEY, STATION, STATION_KEY


def with_streams(test):
    """Makes a test of a coroutine that takes a station's stream and its hub's."""

    async def connect_and_test():
        tls = HubTls()
        tls.update(keys.private_pem(HUB_KEY), [STATION])
        with socket.create_server(("127.0.0.1", 0)) as listener:
            ends = socket.create_connection(listener.getsockname()), listener.accept()[0]
        for end in ends:
            end.setblocking(False)
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 64 << 10)
            end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
        station = TlsStream(ends[0], station_context(keys.private_pem(STATION_KEY)))
        with closing(station), closing(TlsStream(ends[1], tls.context)) as hub:
            async with asyncio.timeout(PATIENCE):
                await asyncio.gather(station.handshake(), hub.handshake())
                await test(station, hub)

    @wraps(test)
    def run():
        asyncio.run(connect_and_test())

    del run.__wrapped__  # Or pytest would look for fixtures by the names of the streams.
    return run


async def read_to_the_end(stream, into):
    while True:
        into += await stream.read()


@with_streams
async def test_each_end_learns_the_others_key(station, hub):
    assert (peer_key(station.sock), peer_key(hub.sock)) == (HUB, STATION)


@with_streams
async def test_a_write_never_waits_and_the_end_of_congestion_wakes_the_reader(station, hub):
    data, got = Random(1).randbytes(MAX_UNSENT // 2), b""
    for start in range(0, len(data), 5000):
        station.write(data[start : start + 5000])
    assert station.is_congested
    woken = asyncio.create_task(station.read())
    while len(got) < len(data):
        got += await hub.read()
    assert got == data and await woken == b"" and not station.is_congested


@with_streams
async def test_a_peer_that_does_not_read_is_given_up(station, _):
    for _ in range(4):
        station.write(bytes(MAX_UNSENT // 2))
    with pytest.raises(ConnectionError, match="does not read"):
        await station.read()


@with_streams
async def test_a_read_ends_empty_at_its_timeout_and_at_a_wake_that_came_first(station, _):
    assert await station.read(0.001) == b""
    station.wake()
    assert await station.read() == b""


@with_streams
async def test_closing_gives_its_error_to_the_reader(station, _):
    reading = asyncio.create_task(station.read())
    await asyncio.sleep(0)
    station.close(ConnectionError("for a reason"))
    station.write(b"ignored")
    station.close()
    with pytest.raises(ConnectionError, match="for a reason"):
        await reading


@with_streams
async def test_the_last_words_before_a_reset_are_read_even_after_a_write_has_failed(station, hub):
    hub.write(b"last words")
    await asyncio.sleep(0)
    while tcp.unacknowledged_bytes(hub.sock):
        await asyncio.sleep(0.01)
    tcp.discard_at_close(hub.sock)
    hub.close()
    for _ in range(3):
        station.write(b"too late")
    got = bytearray()
    with pytest.raises(OSError):
        await read_to_the_end(station, got)
    assert got == b"last words"


@with_streams
async def test_a_cancelled_read_loses_nothing(station, hub):
    reading = asyncio.create_task(hub.read())
    await asyncio.sleep(0)
    station.write(b"kept")
    reading.cancel()
    await asyncio.wait([reading])
    assert await hub.read() == b"kept"
