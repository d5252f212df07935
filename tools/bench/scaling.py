"""Whether a message costs more when a table is ten times as large."""

import time
from itertools import count

from aismixer.clock import Instant
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.mixer import Config, Limits
from aismixer.core import AIVDMAssembler, Deduplicator, IngressFrame
from aismixer.core.engine import Batch
from aismixer.core.python_engine import PythonEngine
from aismixer.egress.destination import Destination
from aismixer.health.counters import Counters
from aismixer.ingress.fan_in import BATCH_FRAMES
from aismixer.routing import RouteDefinition, RoutingState, RoutingTable, ZoneDefinition
from aismixer.runtime.pipeline import Pipeline
from tools.bench.setups import Setup
from tools.bench.throughput import cpu_of
from tools.load.traffic import messages


class _Nowhere(Destination):
    """Makes the bytes of each message, and sends nothing."""

    def send(self, message):
        self.as_bytes(message)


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
    limits = Limits(max_entries=entries, max_pending_groups=groups)
    nowhere = _Nowhere(UdpForwarder(id="out", host="127.0.0.1", port=9), time)
    pipeline = Pipeline(PythonEngine(assembler, deduplicator), time)
    config = Config(station_id=None, limits=limits)
    pipeline.configure(config, RoutingState(table).snapshot(), [nowhere])
    frames = [
        IngressFrame(line, f"udp:{n % zones}", peer, "127.0.0.1", "roof")
        for n, lines in enumerate(traffic)
        for peer in "ab"
        for line in lines
    ]
    counters, began = Counters(), time.process_time()
    for start in range(0, len(frames), BATCH_FRAMES):
        pipeline.process(Batch(frames[start : start + BATCH_FRAMES], Instant.now(time)), counters)
    return (time.process_time() - began) / len(frames) * 1e6


def scaling(options):
    def row(title, small, costs):
        sizes = f"{small:,} to {10 * small:,}"
        return (
            title,
            sizes,
            f"{costs[0]:.1f} to {costs[1]:.1f} µs",
            f"{costs[1] / costs[0] - 1:+.0%}",
        )

    yield "Table", "Size", "CPU a datagram", "Change"
    yield row("Peers", 200, cpu_of([Setup(peers=200), Setup(peers=2000)], options.rounds))
    traffic = messages(20_000)
    for title, key, small in (
        ("Pending groups", "groups", 1000),
        ("Zones", "zones", 100),
        ("Deduplication entries", "entries", 25_000),
    ):
        runs = [
            [_cost(traffic, **{key: n}) for n in (small, 10 * small)]
            for _ in range(2 * options.rounds)
        ]
        yield row(title, small, [min(column) for column in zip(*runs, strict=True)])
