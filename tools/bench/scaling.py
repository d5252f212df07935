"""Whether a message costs more when a table is ten times as large."""

import time
from itertools import count

from aismixer.core import AIVDMAssembler, Deduplicator, IngressFrame, PythonDataPlaneProcessor
from aismixer.core.tally import Tally
from aismixer.egress import Forwarder
from aismixer.routing import RouteDefinition, RoutingState, RoutingTable, ZoneDefinition
from aismixer.runtime.pipeline import Pipeline
from tools.bench.setups import Setup
from tools.bench.throughput import cpu_of
from tools.load.traffic import messages


class _Nowhere:
    def send(self, line):
        pass


def _cost(traffic, groups=100, zones=1, entries=25_000):
    """In this process and with no sockets, which would hide a difference. Tables start full."""
    ticks = count()

    def clock():  # Slow enough that nothing expires.
        return next(ticks) / 1e9

    assembler = AIVDMAssembler(clock=clock, max_pending_groups=groups)
    deduplicator = Deduplicator(clock=clock, max_entries=entries)
    for n in range(groups):
        assembler.feed(f"peer {n}", "!AIVDM,2,1,1,A,5,0*00")
    for n in range(entries):
        deduplicator.is_unique(f"{n:047}", 0)
    table = RoutingTable(
        {f"z{n}": ZoneDefinition("include", (f"udp:{n}",)) for n in range(zones)},
        [RouteDefinition(f"r{n}", f"z{n}", ("udp:out",)) for n in range(zones)],
        {"udp:out": 0},
    )
    processor = PythonDataPlaneProcessor(assembler=assembler, deduplicator=deduplicator)
    pipeline = Pipeline(processor, RoutingState(table))
    pipeline.forwarder = Forwarder([("udp:out", _Nowhere())])
    frames = [
        IngressFrame(line, f"udp:{n % zones}", peer, "127.0.0.1", "roof")
        for n, lines in enumerate(traffic)
        for peer in "ab"
        for line in lines
    ]
    began = time.process_time()
    pipeline.run_batch(frames, Tally())
    return (time.process_time() - began) / len(frames) * 1e6


def scaling(rounds):
    def row(title, small, costs):
        sizes = f"{small:,} to {10 * small:,}"
        return (
            title,
            sizes,
            f"{costs[0]:.1f} to {costs[1]:.1f} µs",
            f"{costs[1] / costs[0] - 1:+.0%}",
        )

    yield "Table", "Size", "CPU a datagram", "Change"
    yield row("Peers", 200, cpu_of([Setup(peers=200), Setup(peers=2000)], rounds))
    traffic = messages(20_000)
    for title, key, small in (
        ("Pending groups", "groups", 1000),
        ("Zones", "zones", 100),
        ("Deduplication entries", "entries", 25_000),
    ):
        runs = [
            [_cost(traffic, **{key: n}) for n in (small, 10 * small)] for _ in range(2 * rounds)
        ]
        yield row(title, small, [min(column) for column in zip(*runs, strict=True)])
