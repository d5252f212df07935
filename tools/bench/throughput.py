"""CPU for each datagram, the highest lossless rate, and latency, all with real processes."""

import select
import time
from functools import cache
from statistics import median
from typing import NamedTuple

from aismixer.runtime.recorder import WRITE_INTERVAL
from tools.bench import flood
from tools.bench.flood import MAX_LAG
from tools.bench.setups import BASELINE, ENGINES, SETUPS
from tools.load.traffic import messages

SECONDS = 3
RATE = 10_000
RATES = [n * 1000 for n in (5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80, 100)]


class Run(NamedTuple):
    cpu_us: float
    is_lossless: bool
    delay_ms: float


@cache
def _traffic():
    return messages(max(RATES) * SECONDS // 2)


def run(setup, rate, seconds=SECONDS):
    """Every message is sent twice, by two peers where there are two."""
    traffic = _traffic()[: int(rate * seconds / 2.1)]
    with setup.running() as (relay, peers, sinks):
        load = [
            (peer.sock.send, peer.packet(line))
            for n, lines in enumerate(traffic)
            for peer in (peers[2 * n % len(peers)], peers[(2 * n + 1) % len(peers)])
            for line in lines
        ]
        out_for_each_in = 1 if setup.bare else 0.5
        cpu, began, step, delays = relay.cpu_seconds(), time.monotonic(), rate // 1000, []
        for sent in range(0, len(load), step):
            for send, packet in load[sent : sent + step]:
                send(packet)
            time.sleep(max(0, began + (sent + step) / rate - time.monotonic()))
            heard = min(sink.drain() for sink in sinks)
            delays.append((sent + step - heard / out_for_each_in) / rate)
        while select.select([sink.sock for sink in sinks], [], [], MAX_LAG)[0]:
            heard = min(sink.drain() for sink in sinks)
        lag = time.monotonic() - MAX_LAG - began - len(load) / rate
        unrecorded = 2 * len(traffic) - _recorded(relay) if setup.archived else 0
        cpu = relay.cpu_seconds() - cpu
    excused = setup.excused(len(traffic))
    is_lossless = 0 <= len(load) * out_for_each_in - heard <= excused and lag < MAX_LAG
    return Run(cpu / len(load) * 1e6, is_lossless and not unrecorded, median(delays) * 1e3)


def _recorded(relay):
    time.sleep(WRITE_INTERVAL + 0.5)
    (archive,) = (row for row in relay.ask()["services"] if row["name"] == "archive")
    return archive["total"]


def cpu_of(setups, rounds):
    """The median for each. They take turns, so that a noisy moment hits them alike."""
    runs = [[run(setup, RATE).cpu_us for setup in setups] for _ in range(rounds)]
    return [median(column) for column in zip(*runs, strict=True)]


def highest_lossless(setup):
    if setup.secure or setup.archived or "native" not in ENGINES:
        return highest_passing(lambda rate: run(setup, rate).is_lossless)
    return highest_passing(lambda rate: flood.is_lossless(setup, rate), flood.RATES)


def highest_passing(passes, steps=RATES):
    low, high = -1, len(steps)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(steps[middle]) else (low, middle)
    return f"{steps[low]:,}" if low >= 0 else f"under {steps[0]:,}"


def cpu(options):
    yield f"CPU a datagram at {RATE:,}/s, and against the baseline", *ENGINES
    setups = [each._replace(engine=engine) for each in SETUPS.values() for engine in ENGINES]
    baseline, *costs = cpu_of([BASELINE, *setups], options.rounds)
    cells = (f"{cost:.1f} µs, {cost / baseline:.2f}" for cost in costs)
    for name in SETUPS:
        yield name, *(next(cells) for _ in ENGINES)
    yield "The baseline", f"{baseline:.1f} µs", *[""] * len(ENGINES[1:])


def rates(_):
    yield "Highest lossless rate, datagrams a second", *ENGINES
    for name, setup in SETUPS.items():
        yield name, *(highest_lossless(setup._replace(engine=engine)) for engine in ENGINES)
    yield "The baseline", highest_lossless(BASELINE), *[""] * len(ENGINES[1:])


def latency(_):
    _traffic()
    yield (
        "Setup",
        "Start",
        "Idle memory",
        "Latency, median",
        "99th percentile",
        f"Lag at {RATE:,}/s",
    )
    setups = {"The baseline": BASELINE} | {
        f"{name}, {engine}": SETUPS[name]._replace(engine=engine)
        for name in ("Plain UDP", "UDPSEC, 1 station")
        for engine in ENGINES
    }
    for name, setup in setups.items():
        began = time.monotonic()
        with setup.running() as (relay, (peer, *_), (sink, _)):
            start, memory = time.monotonic() - began, relay.megabytes()
            delays = _delays(peer, sink)
        figures = median(delays), sorted(delays)[len(delays) * 99 // 100], run(setup, RATE).delay_ms
        yield name, f"{start:.2f} s", f"{memory:.0f} MB", *(f"{each:.2f} ms" for each in figures)


def _delays(peer, sink):
    """In milliseconds, at 50 single messages a second."""
    delays = []
    for (line,) in (lines for lines in _traffic()[:500] if len(lines) == 1):
        packet, sent = peer.packet(line), time.perf_counter()
        peer.sock.send(packet)
        if not select.select([sink.sock], [], [], 5)[0]:
            raise SystemExit("nothing was relayed")
        delays.append((time.perf_counter() - sent) * 1e3)
        sink.drain()
        time.sleep(0.02)
    return delays
