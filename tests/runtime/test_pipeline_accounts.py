"""Every message that comes in is sent, is counted under a reason, or is still waiting."""

import asyncio
import socket
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from aismixer.demo.messages import position_report, static_report
from aismixer.egress import tcp_writer
from aismixer.net import tcp
from tests.runtime.bench import Bench, garbled, local
from tests.support.ais import sentence
from tests.support.mixer import routing
from tests.support.net import free_port, received
from tests.support.tcp import listen

FILTER = {"area": {"south": 53, "west": 7, "north": 56, "east": 12}, "min_interval": 5}


def heads(lines):
    """How many messages these whole lines are."""
    return sum(b",2,2," not in line for line in lines)


def made_up(random, number):
    """The lines of one message, which may be damaged or incomplete."""
    mmsi = 211_000_000 + random.randrange(20)
    position = position_report(mmsi, random.uniform(52, 57), 10, 10, 0, 0).sentences("A", 0)
    static = static_report(mmsi, f"SHIP {number}", "KIEL", 0).sentences("A", number % 10)
    own = [sentence(f"1,1,,A,B{number:027d},0", "AIVDO") + b"\r\n"]
    cut_off = [position[0][:20] + b"\r\n"]
    kinds = [position, static, own, static[:1], [garbled(number)], cut_off, [b"text\r\n"]]
    return random.choices(kinds, [20, 4, 2, 1, 1, 1, 1])[0]


class Aggregator:
    """A TCP server that reads, stalls and drops its connection, as it is told."""

    def __init__(self, server):
        self._server, self._link = server, None
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        server.setblocking(False)

    def read(self, size):
        with suppress(OSError):
            newer = self._server.accept()[0]
            self.reset()
            self._link = newer
        with suppress(OSError):
            if self._link:
                self._link.recv(size, socket.MSG_DONTWAIT)

    def reset(self):
        if self._link:
            tcp.abort(self._link)
            self._link = None


@pytest.mark.parametrize("is_routed", [False, True], ids=["unrouted", "routed"])
@pytest.mark.parametrize("seed", range(4))
def test_the_accounts_balance(write, sender, clock, cleanup, monkeypatch, seed, is_routed):
    monkeypatch.setattr(tcp_writer, "MAX_BUFFER", 2000)
    monkeypatch.setattr(tcp_writer, "_KERNEL_BUFFER", 2048)
    random, bench, filtered = Random(seed), Bench(write, sender, clock), sender()
    far = Aggregator(cleanup.enter_context(listen(port := free_port())))
    cleanup.callback(far.reset)
    routes = routing("out", "some")
    routes["routes"][0]["to"].append("tcp:far")
    routes["zones"] = {"all": {"include": ["udp:127.0.0.1", "udp:127.0.0.2"]}}
    bench.configure(
        forwarders=[
            {
                "id": "some",
                **local(filtered.getsockname()[1]),
                "filter": FILTER,
                "own_ship": "drop",
            },
            {"id": "far", "type": "tcp", **local(port)},
        ],
        routing=routes if is_routed else None,
    )
    socks = [sender(f"127.0.0.{n}") for n in (1, 2, 3)]
    seen, arrived = Counter(), {"udp:out": [], "udp:some": []}

    def check(offered):
        report = bench.report()
        (heard,), totals = report.inputs, Counter()
        for source in report.sources:
            totals.update(source.totals)
        unfinished = report.assembler["current_groups"]
        assert offered == totals["first"] + totals["duplicates"] + unfinished + sum(
            heard.drops.values()
        )
        arrived["udp:out"] += received(bench.out)
        arrived["udp:some"] += received(filtered)
        for row in report.destinations:
            sent = row.total
            if row.kind == "udp":  # UDP counts datagrams, and each of them must have arrived.
                assert sent == len(arrived[row.name])
                sent = heads(arrived[row.name])
            assert totals["first"] == sent + sum(row.drops.values()) + row.queued, row.name
            seen.update(row.drops.keys(), waiting=row.queued)
        seen.update(heard.drops.keys(), duplicates=totals["duplicates"])

    async def story():
        offered, numbers = 0, iter(range(10**6))
        for step in range(120):
            for _ in range(random.choice([1, 5, 60])):
                lines = made_up(random, next(numbers))
                for sock in random.sample(socks, random.choice([1, 1, 2])):
                    bench.send(b"".join(lines), sock=sock)
                    offered += 1
            far.read(random.choice([1, 100, 100_000]))
            if random.random() < 0.08:
                far.reset()
            if step == 60:
                await bench.service.reload()
            await asyncio.sleep(random.choice([0.01, 0.01, 0.3, 2]))
            check(offered)

    bench.run(story)
    exercised = {
        "duplicates",
        "waiting",
        "incomplete_group",
        "bad_checksum",
        "malformed",
        "not_ais",
    }
    exercised |= {"filter_area", "filter_interval", "own_ship", "buffer_full", "connection_lost"}
    assert exercised | ({"no_route"} if is_routed else set()) <= set(+seen)
