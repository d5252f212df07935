"""Acknowledgements, resending and max_age, in fake time, against a broker that the test scripts."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest

from aismixer.clock import Instant
from aismixer.config.load import load
from tests.support.ais import number_of, numbered, sentence
from tests.support.clock import run_in_fake_time, until
from tests.support.messages import message

mqtt = pytest.importorskip("aismixer.egress.mqtt")


class Broker:
    """Accepts every client, and acknowledges only when it is told to."""

    def __init__(self):
        self.got, self.unanswered = [], []
        self.is_open = True

    async def serve(self, reader, writer):
        self.writer, self.unanswered = writer, []
        try:
            while self.is_open:
                kind, body = await self._packet(reader)
                if kind == 0x10:
                    writer.write(b"\x20\x02\x00\x00")
                elif kind == 0xC0:
                    writer.write(b"\xd0\x00")
                elif kind >> 4 == 3:
                    after_topic = body[2 + int.from_bytes(body[:2]) :]
                    self.unanswered.append(after_topic[:2])
                    self.got.append(number_of(after_topic[2 if kind & 2 else 0 :]))
        except (EOFError, OSError):
            pass
        finally:
            writer.close()

    def acknowledge(self, count):
        self.writer.write(b"".join(b"\x40\x02" + each for each in self.unanswered[:count]))
        del self.unanswered[:count]

    async def _packet(self, reader):
        kind, length, shift = (await reader.readexactly(1))[0], 0, 0
        while (byte := (await reader.readexactly(1))[0]) & 128:
            length, shift = length | (byte & 127) << shift, shift + 7
        return kind, await reader.readexactly(length | byte << shift)


@pytest.fixture
def connected(write, clock):
    """Gives a broker and a destination, and checks at the end that every message is counted."""

    @asynccontextmanager
    async def connect(keys):
        broker, offered = Broker(), []
        server = await asyncio.start_server(broker.serve, "127.0.0.1", 0)
        server.sockets[0].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        port = server.sockets[0].getsockname()[1]
        path = write(f"forwarders: [{{type: mqtt, host: 127.0.0.1, port: {port}, {keys}}}]")
        destination = mqtt.create(load(path).config.forwarders[0], clock)

        def offer(lines):
            for line in lines:
                offered.append(line)
                destination.send(message(line, heard=Instant.now(clock)))

        async def tick():
            while True:
                await asyncio.sleep(1)
                destination.tick(clock.now)

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(destination.run()), group.create_task(tick())]
            await until(lambda: destination.assess(clock.now).state == "idle")
            yield broker, destination, offer
            counted = sent(destination) + sum(destination.counters.drops.values())
            assert len(offered) == counted + destination.queued()
            for task in tasks:
                task.cancel()
        server.close()

    return connect


def sent(destination):
    return destination.counters.totals["sent"]


def test_a_bounded_number_is_in_flight_and_each_is_sent_at_its_acknowledgement(connected, clock):
    async def scenario():
        async with connected("qos: 1") as (broker, destination, offer):
            offer(map(numbered, range(250)))
            await asyncio.sleep(1)
            assert (len(broker.got), sent(destination), destination.queued()) == (100, 0, 250)
            broker.writer.write(b"\x40\x02\xff\xf0")  # We have published nothing with this id.
            broker.acknowledge(30)
            await asyncio.sleep(1)
            assert (broker.got, sent(destination)) == (list(range(130)), 30)
            assert destination.is_flushing()
            await asyncio.sleep(8.5)
            broker.acknowledge(100)
            await until(lambda: destination.queued() == 0)
            assert (len(broker.got), destination.counters.drops) == (130, {"too_old": 120})

    run_in_fake_time(scenario(), clock)


def test_what_is_unacknowledged_and_young_enough_is_resent_in_order(connected, clock):
    async def scenario():
        async with connected("qos: 1") as (broker, destination, offer):
            offer(map(numbered, [0, 1]))
            await asyncio.sleep(7)
            offer(map(numbered, [2, 3]))
            broker.acknowledge(1)
            await asyncio.sleep(0.1)
            broker.is_open = False
            broker.writer.close()
            await asyncio.sleep(3)
            assert destination.assess(clock.now).state == "down"
            assert not destination.is_flushing()
            offer([numbered(4)])
            broker.is_open = True
            await until(lambda: len(broker.got) == 7)
            broker.acknowledge(3)
            await until(lambda: destination.queued() == 0)
            assert broker.got == [0, 1, 2, 3, 2, 3, 4]
            assert destination.counters.totals == {"sent": 4, "resent": 2}
            assert destination.counters.drops == {"too_old": 1}

    run_in_fake_time(scenario(), clock)


def test_a_broker_that_never_acknowledges_is_redialled_and_the_buffer_is_bounded(connected, clock):
    async def scenario():
        async with connected("qos: 1, max_age: null") as (_, destination, offer):
            offer(map(numbered, range(20_000)))
            await asyncio.sleep(12)
            await until(lambda: destination.counters.totals["resent"])
            assert "does not acknowledge" in destination.status.condition.reason.text
            assert destination.counters.drops.keys() == {"buffer_full"}
            assert destination.queued() < 14_000

    run_in_fake_time(scenario(), clock)


def test_messages_expire_behind_a_slow_broker_at_qos_0(connected, clock):
    async def scenario():
        async with connected("max_age: 2") as (broker, destination, offer):
            broker.writer.transport.pause_reading()
            offer(sentence(f"1,1,,A,1{n:04000d},0") for n in range(500))
            await asyncio.sleep(3)
            assert destination.queued() == 1  # This one is partly written.
            assert destination.counters.drops["too_old"] > 300

    run_in_fake_time(scenario(), clock)
