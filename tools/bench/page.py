"""What the status page costs a hub: for each message, and for each page that is open."""

import gzip
import http.client
import json
import select
import threading
import time
from contextlib import ExitStack, closing
from functools import cache
from statistics import median
from typing import NamedTuple

from aismixer.demo.messages import position_report, static_report
from tests.support.net import free_port
from tools.load.relay import LOOPBACK, listen_on, mixer, send_to
from tools.load.traffic import Counter, Receiver, address_of

VESSELS, SENDERS, PAGES = 10_000, 40, 5
RATE, SECONDS = 1000, 30
_FILLING_RATE = 3000
_FIRST_MMSI = 211_000_000
_ROUNDS_AT_MOST = 3


class Run(NamedTuple):
    cores: float
    lost: int
    fewest_shown: int
    slowest_answer: float
    megabytes: float


class Page(threading.Thread):
    """Asks as a browser does that shows the map, with a vessel and a station chosen."""

    def __init__(self, port, delay):
        super().__init__()
        self.shown, self.slowest, self.closing = set(), 0.0, threading.Event()
        self._port, self._delay, self._cursor = port, delay, ""

    def run(self):
        pauses = {self._overview: 3, self._map: 3, self._coverage: 20}
        due = dict.fromkeys(pauses, time.monotonic() + self._delay)
        while not self.closing.wait(min(due.values()) - time.monotonic()):
            task = min(due, key=due.get)
            task()
            due[task] = time.monotonic() + pauses[task]

    def close(self):
        self.closing.set()
        self.join()

    def _overview(self):
        self._get("overview")

    def _map(self):
        answer = {"has_more": True}
        while answer["has_more"] and not self.closing.is_set():
            answer = self._get(f"map?since={self._cursor}")
            self._cursor = answer["cursor"]
            self.shown.update(row[0] for row in answer["vessels"])
        self._get(f"vessel?mmsi={_FIRST_MMSI}")

    def _coverage(self):
        self._get(f"coverage?name={self._get('fleet')['rows'][0]['name']}")

    def _get(self, route):
        began = time.monotonic()
        with closing(http.client.HTTPConnection(LOOPBACK, self._port, 30)) as link:
            link.request("GET", f"/api/{route}", headers={"Accept-Encoding": "gzip"})
            response = link.getresponse()
            body = response.read()
        self.slowest = max(self.slowest, time.monotonic() - began)
        return json.loads(gzip.decompress(body) if response.getheader("Content-Encoding") else body)


def _position(vessel, turn):
    """The vessels lie on a grid, and steam north, so that every position is believed."""
    lat, lon = 53.5 + vessel // 100 / 50 + turn / 2000, 8.5 + vessel % 100 / 33
    return position_report(_FIRST_MMSI + vessel, lat, lon, 11, 0, turn % 60)


def _name(vessel, turn):
    return static_report(_FIRST_MMSI + vessel, f"Ship {vessel}", "Kiel", turn % 60)


@cache
def _traffic():
    """What tells of every vessel, and then what is measured, of which a twentieth is names."""
    filling = [make(vessel, 0) for vessel in range(VESSELS) for make in (_position, _name)]
    measured = [
        (_position if n % 20 else _name)(n % VESSELS, 1 + n // VESSELS)
        for n in range(RATE * SECONDS)
    ]
    return [[bits.sentences("A", n) for n, bits in enumerate(each)] for each in (filling, measured)]


def _send(traffic, rate, senders, sink):
    """Gives how many lines were lost, once all have been relayed or no more come."""
    began, step = time.monotonic(), rate // 100
    expected = sink.drain() + sum(map(len, traffic))
    for at in range(0, len(traffic), step):
        for number, lines in enumerate(traffic[at : at + step], at):
            for line in lines:
                senders[number % len(senders)].send(line)
        time.sleep(max(0, began + (at + step) / rate - time.monotonic()))
        sink.drain()
    while sink.drain() < expected and select.select([sink.sock], [], [], 2)[0]:
        pass
    return expected - sink.count


def run(has_http, pages):
    """The pages are opened as the measuring begins, so their first load counts."""
    port, http_port, (filling, measured) = free_port(), free_port(), _traffic()
    with ExitStack() as stack:
        sink = stack.enter_context(closing(Counter()))
        config = {
            "udp_inputs": [listen_on(port)],
            "forwarders": [send_to(sink.port)],
            "position": {"lat": 54.5, "lon": 10},
            **({"http": listen_on(http_port)} if has_http else {}),
        }
        relay = stack.enter_context(mixer(config))
        senders = [
            stack.enter_context(closing(Receiver(port, address_of(n)))) for n in range(SENDERS)
        ]
        _send(filling, _FILLING_RATE, senders, sink)
        viewers = [Page(http_port, 3 * n / pages) for n in range(pages)]
        cpu, began = relay.cpu_seconds(), time.monotonic()
        for viewer in viewers:
            viewer.start()
            stack.callback(viewer.close)
        lost = _send(measured, RATE, senders, sink)
        return Run(
            cores=(relay.cpu_seconds() - cpu) / (time.monotonic() - began),
            lost=lost,
            fewest_shown=min((len(each.shown) * each.is_alive() for each in viewers), default=0),
            slowest_answer=max((each.slowest for each in viewers), default=0),
            megabytes=relay.megabytes(),
        )


def page(options):
    yield (
        f"{VESSELS:,} vessels, {RATE:,} messages a second",
        *("CPU, of a core", "Beyond the row above", "Lines lost", "Memory"),
        *("Fewest vessels on a page", "Slowest answer"),
    )
    setups = {"No `http`": (False, 0), "No page open": (True, 0), f"{PAGES} pages": (True, PAGES)}
    rounds = [
        [run(*setup) for setup in setups.values()]
        for _ in range(min(options.rounds, _ROUNDS_AT_MOST))
    ]
    before = None
    for (name, (_, pages)), runs in zip(setups.items(), zip(*rounds, strict=True), strict=True):
        cores = median(each.cores for each in runs)
        more = "" if before is None else f"{cores - before:.1%}"
        if more and not pages:
            more += f", or {(cores - before) / RATE * 1e6:.0f} µs a message"
        yield (
            *(name, f"{cores:.1%}", more, f"{sum(each.lost for each in runs):,}"),
            f"{max(each.megabytes for each in runs):.0f} MB",
            f"{min(each.fewest_shown for each in runs):,}" if pages else "",
            f"{max(each.slowest_answer for each in runs):.2f} s" if pages else "",
        )
        before = cores
