"""What a cluster costs a hub in rate and in delay, and what one store carries."""

import select
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from statistics import median, quantiles
from typing import NamedTuple

from tests.support.net import free_port
from tools.bench.flood import MAX_LAG
from tools.bench.throughput import RATES, highest_passing
from tools.load.captures import as_lines, made_up, without_repeats
from tools.load.relay import Relay, listen_on, mixer, send_to
from tools.load.store import Store, cluster_row, running_store
from tools.load.traffic import Counter, Receiver
from tools.load.uplink import AS_PACKAGED, wait_until

RATE_SECONDS = 10
DELAY_RATE, DELAY_SECONDS = 1000, 10
STORE_RATES, STORE_SECONDS = (1000, 20_000), 40
"""This is longer than a claim lasts, so the store ends as full as it gets."""


class Site(NamedTuple):
    hub: Relay
    receiver: Receiver
    sinks: list[Counter]
    store: Store | None

    def totals(self):
        return cluster_row(self.hub.ask()).get("totals", {})


def cluster(options):
    yield "Figure", "With no cluster", "In a cluster"
    for destinations, words in ((1, "one destination"), (2, "two destinations")):
        rates = (_highest_rate(each, destinations) for each in (False, True))
        yield f"Highest lossless rate to {words}, messages a second", *rates

    rounds = [[_delays(each) for each in (False, True)] for _ in range(options.rounds)]
    for words, figure in (("median", median), ("99th percentile", _99th_percentile)):
        delays = (median(map(figure, column)) for column in zip(*rounds, strict=True))
        yield f"Delay at {DELAY_RATE:,} a second, {words}", *(f"{each:.2f} ms" for each in delays)

    for rate in STORE_RATES:
        cpu, memory = _store_costs(rate)
        at = f"at {rate:,} a second"
        yield f"The store's CPU for each claim {at}", "", f"{cpu * 1e6:.1f} µs"
        yield "Claims a second that would take all its core", "", f"{round(1 / cpu, -3):,.0f}"
        yield f"The store's memory for each live claim {at}", "", f"{memory:.0f} bytes"


@cache
def _traffic():
    """A datagram for each message."""
    count = max(max(RATES) * RATE_SECONDS, max(STORE_RATES) * STORE_SECONDS)
    traffic = without_repeats(made_up())
    return [as_lines(next(traffic)) for _ in range(count)]


@contextmanager
def _site(is_clustered, destinations=1):
    with ExitStack() as stack:
        enter, port = stack.enter_context, free_port()
        sinks = [enter(closing(Counter())) for _ in range(destinations)]
        forwarders = [send_to(sink.port, id=f"d{n}", tags=False) for n, sink in enumerate(sinks)]
        config = AS_PACKAGED | {"udp_inputs": [listen_on(port)], "forwarders": forwarders}
        store = enter(running_store()) if is_clustered else None
        if store:
            config["cluster"] = {"name": "port", "url": store.url, "hub": "north"}
        hub = enter(mixer(config))
        if store:
            wait_until(lambda: cluster_row(hub.ask())["code"] == "working", "the hub to join", 30)
        yield Site(hub, enter(closing(Receiver(port))), sinks, store)


def _relays_all(site, rate, seconds):
    """Whether every line came out in time, and in a cluster had its claim."""
    traffic, step = _traffic()[: rate * seconds], rate // 1000
    began = time.monotonic()
    for sent in range(0, len(traffic), step):
        for datagram in traffic[sent : sent + step]:
            site.receiver.sock.send(datagram)
        time.sleep(max(0, began + (sent + step) / rate - time.monotonic()))
        for sink in site.sinks:
            sink.drain()
    while select.select([sink.sock for sink in site.sinks], [], [], MAX_LAG)[0]:
        for sink in site.sinks:
            sink.drain()
    lag = time.monotonic() - MAX_LAG - began - seconds
    lines = sum(each.count(b"\n") for each in traffic)
    is_whole = all(sink.count == lines for sink in site.sinks)
    return is_whole and lag < MAX_LAG and _has_claimed(site, len(traffic))


def _has_claimed(site, messages):
    return not site.store or site.totals().get("claimed") == messages * len(site.sinks)


def _highest_rate(is_clustered, destinations):
    def passes(rate):
        with _site(is_clustered, destinations) as site:
            return _relays_all(site, rate, RATE_SECONDS)

    return highest_passing(passes)


def _delays(is_clustered):
    """In milliseconds, for messages of one part that are sent at even intervals."""
    singles = (each for each in _traffic() if each.count(b"\n") == 1)
    traffic = [next(singles) for _ in range(DELAY_RATE * DELAY_SECONDS)]
    sent_at, delays = {}, []
    with _site(is_clustered) as site:
        sock, began = site.sinks[0].sock, time.perf_counter()

        def listen(until):
            while select.select([sock], [], [], max(0, until - time.perf_counter()))[0]:
                line = sock.recv(256)
                delays.append((time.perf_counter() - sent_at.pop(line)) * 1e3)

        for number, datagram in enumerate(traffic):
            listen(until=began + number / DELAY_RATE)
            sent_at[datagram] = time.perf_counter()
            site.receiver.send(datagram)
        listen(until=time.perf_counter() + 2)
        if sent_at or not _has_claimed(site, len(traffic)):
            raise SystemExit(f"{len(sent_at)} were lost, and the claims were {site.totals()}")
    return delays


def _99th_percentile(delays):
    return quantiles(delays, n=100)[-1]


def _store_costs(rate):
    """Seconds of CPU for each claim, its expiry included, and bytes for each that is live."""
    with _site(is_clustered=True) as site:
        store = site.store
        cpu, empty = store.cpu_seconds(), store.tell("INFO")["used_memory"]
        own_keys = store.tell("DBSIZE")
        _relays_all(site, rate, STORE_SECONDS)
        full = store.tell("INFO")
        memory = (full["used_memory"] - empty) / (full["db0"]["keys"] - own_keys)
        totals = site.totals()
        if totals.get("claimed", 0) < 0.99 * rate * STORE_SECONDS:
            raise SystemExit(f"the hub did not make {rate:,} claims a second: {totals}")
        wait_until(lambda: store.tell("DBSIZE") <= own_keys + 10, "the claims to expire")
        return (store.cpu_seconds() - cpu) / totals["claimed"], memory
