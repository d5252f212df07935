"""CPU for each datagram, the highest lossless rate, and latency, all with real processes."""

import select
import time
from functools import cache
from statistics import median
from typing import NamedTuple

from aismixer.runtime.recorder import WRITE_INTERVAL
from tools.bench.setups import SETUPS, Setup
from tools.load.traffic import messages

SECONDS = 3
RATE = 10_000
RATES = [n * 1000 for n in (5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80, 100)]
MAX_LAG = 0.1
"""A relay that ends further behind than this was only living on its receive buffer."""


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
    # A ship's static data is filtered out until its first position has been heard.
    excused = 2 if setup.filtered else 0
    is_lossless = 0 <= len(load) * out_for_each_in - heard <= excused and lag < MAX_LAG
    return Run(cpu / len(load) * 1e6, is_lossless and not unrecorded, median(delays) * 1e3)


def _recorded(relay):
    time.sleep(WRITE_INTERVAL + 0.5)
    (archive,) = relay.ask("mixer.stats")["services"]
    return archive["total"]


def cpu_of(setups, rounds):
    """The median for each. They take turns, so that a noisy moment hits them alike."""
    runs = [[run(setup, RATE).cpu_us for setup in setups] for _ in range(rounds)]
    return [median(column) for column in zip(*runs, strict=True)]


def highest_lossless(setup):
    return highest_passing(lambda rate: run(setup, rate).is_lossless)


def highest_passing(passes):
    low, high = -1, len(RATES)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(RATES[middle]) else (low, middle)
    return f"{RATES[low]:,}" if low >= 0 else f"under {RATES[0]:,}"


def cpu(options):
    yield "Setup", f"CPU a datagram at {RATE:,}/s", "Against the baseline", "Against plain UDP"
    costs = cpu_of(SETUPS.values(), options.rounds)
    for name, cost in zip(SETUPS, costs, strict=True):
        yield name, f"{cost:.1f} µs", f"{cost / costs[0]:.2f}", f"{cost / costs[1]:.2f}"


def rates(_):
    yield "Setup", "Highest lossless rate, datagrams a second"
    for name, setup in SETUPS.items():
        yield name, highest_lossless(setup)


def latency(_):
    _traffic()
    yield "Setup", "Start", "Idle memory", "Latency, median", "99th percentile"
    for name in ("Bare Python copy loop", "Plain UDP", "UDPSEC, 1 station"):
        began = time.monotonic()
        with SETUPS[name].running() as (relay, (peer, *_), (sink, _)):
            start, memory, delays = time.monotonic() - began, relay.megabytes(), []
            for (line,) in (lines for lines in _traffic()[:500] if len(lines) == 1):
                packet, sent = peer.packet(line), time.perf_counter()
                peer.sock.send(packet)
                if not select.select([sink.sock], [], [], 5)[0]:
                    raise SystemExit(f"{name} relayed nothing")
                delays.append((time.perf_counter() - sent) * 1e3)
                sink.drain()
                time.sleep(0.005)
        slow = sorted(delays)[len(delays) * 99 // 100]
        yield (
            name,
            f"{start:.2f} s",
            f"{memory:.0f} MB",
            f"{median(delays):.2f} ms",
            f"{slow:.2f} ms",
        )
    yield f"Plain UDP at {RATE:,}/s", "", "", f"{run(Setup(), RATE).delay_ms:.0f} ms", ""
