"""What one uplink costs in bytes, how long it delays a message, and how fast a backlog drains."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import NamedTuple

from aismixer.nmea.sentence import payload_of
from aismixer.uplink.timing import IDLE_PING_INTERVAL
from tests.support.net import free_port
from tools.load.captures import as_lines, captured, captured_then_made_up, made_up
from tools.load.relay import LOOPBACK, Relay, listen_on, send_to
from tools.load.traffic import Counter, Receiver
from tools.load.uplink import (
    RATE,
    Pair,
    await_empty_spool,
    recorded,
    state_with_backlog,
    uplink_row,
    wait_until,
)
from tools.load.wire import End, wire

DAY = 860_000
"""Messages."""
LIVE_SECONDS, IDLE_SECONDS, DELAY_SECONDS = 180, 10 * IDLE_PING_INTERVAL, 90
MONTH = 30 * 86_400
SLOW_LINK = 256
"""Kilobits a second."""
_RECEIVER_PORT, _HUB_PORT = 10110, 19999
_starting = threading.Lock()
"""Starting takes far more CPU than running, so the setups that run side by side start in turn."""


class Site(NamedTuple):
    """`link` is the station's end of it."""

    station: Relay
    hub: Relay
    link: End
    receiver: Receiver
    plotter: Counter


def uplink_bytes(options):
    yield "Traffic", "Case", "Measured over", "Cost", "The station's own count"
    traffic = {path.name: captured([path]) for path in options.capture}
    traffic["Simulated"] = list(islice(made_up(), 30_000))
    runs = [
        partial(run, *each) for run in (_live_bytes, _backlog_bytes) for each in traffic.items()
    ]
    yield from _side_by_side([_idle_bytes, *runs])


def uplink_delay(options):
    yield "Link", "`batch`", "Meanwhile", "Messages", "Delay, median", "Longest"
    traffic = list(islice(captured_then_made_up(options.capture), 50_000))
    live, old = traffic[: RATE * DELAY_SECONDS], traffic[RATE * DELAY_SECONDS :]
    runs = [partial(_delay, live, batch) for batch in (0.2, 1, 5)]
    runs += [partial(_delay, live, 1, old, queue) for queue in (0.2, 5)]
    yield from _side_by_side(runs)


def uplink_drain(options):
    yield (
        "Backlog",
        "Recorded",
        "Time",
        "Station's CPU",
        "Hub's CPU",
        "Station's peak",
        "Hub's peak",
    )
    traffic = list(islice(captured_then_made_up(options.capture), 50_000))
    for count in (DAY // 4, DAY):
        pair = Pair.at(LOOPBACK, free_port())
        with (
            state_with_backlog(cycle(traffic), count) as state_dir,
            closing(Counter()) as plotter,
            pair.hub(send_to(plotter.port)) as hub,
        ):
            began = time.monotonic()
            with pair.station(listen_on(free_port()), state_dir) as station:
                await_empty_spool(station, count)
                yield (
                    *(f"{count:,}", f"{recorded(hub):,}", f"{time.monotonic() - began:.0f} s"),
                    *(f"{each.cpu_seconds():.0f} s" for each in (station, hub)),
                    *(f"{each.megabytes('VmHWM'):.0f} MB" for each in (station, hub)),
                )


def _side_by_side(runs):
    with ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(lambda run: run(), runs))


@contextmanager
def _site(backlog=(), count=0, queue=None, **settings):
    """With a `queue`, in seconds, the link is slow."""
    with ExitStack() as stack:
        enter = stack.enter_context
        with _starting:
            near, far = enter(wire())
            for end in (near, far) if queue else ():
                end.limit(SLOW_LINK, queue)
            state_dir = enter(state_with_backlog(cycle(backlog), count))
            pair = Pair.at(far.ip, _HUB_PORT)
            with far.entered():
                plotter = enter(closing(Counter()))
                hub = enter(pair.hub(send_to(plotter.port, tags=False)))
            with near.entered():
                station = enter(pair.station(listen_on(_RECEIVER_PORT), state_dir, **settings))
                receiver = enter(closing(Receiver(_RECEIVER_PORT)))
            wait_until(lambda: uplink_row(station)["uplink"]["hub"], "the uplink to connect")
        yield Site(station, hub, near, receiver, plotter)


def _speak(receiver, messages):
    """Ships report at random moments, at `RATE` in all. Gives the times of sending, by payload."""
    rng, began, sent_at = random.Random(0), time.monotonic(), {}
    moments = sorted(began + rng.uniform(0, len(messages) / RATE) for _ in messages)
    for due, sentences in zip(moments, messages, strict=True):
        time.sleep(max(0, due - time.monotonic()))
        sent_at[payload_of(sentences[0])] = time.monotonic()
        receiver.send(as_lines(sentences))
    return sent_at


def _counts(site):
    """By the interface, and by the station. It counts once a second, so the link must be quiet."""
    while True:
        before = site.link.ip_bytes()
        time.sleep(1.5)
        own = uplink_row(site.station)["totals"]["bytes"]
        if site.link.ip_bytes() == before:
            return before, own


def _bytes_since(site, start=(0, 0)):
    counted, own = (now - then for now, then in zip(_counts(site), start, strict=True))
    return counted, f"{own / counted - 1:+.1%}"


def _live_bytes(name, traffic):
    messages = traffic[: RATE * LIVE_SECONDS]
    with _site() as site:
        start = _counts(site)
        _speak(site.receiver, messages)
        await_empty_spool(site.station, len(messages))
        (used, own), count = _bytes_since(site, start), recorded(site.hub)
    return name, f"{RATE} a second", f"{count:,} messages", f"{used / count:.1f} bytes each", own


def _backlog_bytes(name, traffic):
    with _site(traffic, len(traffic)) as site:
        await_empty_spool(site.station, len(traffic))
        (used, own), count = _bytes_since(site), recorded(site.hub)
    return name, "A backlog", f"{count:,} messages", f"{used / count:.1f} bytes each", own


def _idle_bytes():
    with _site() as site:
        time.sleep(20)  # The first ping comes sooner than the rest.
        start = _counts(site)
        time.sleep(IDLE_SECONDS - 1.5)
        used, own = _bytes_since(site, start)
    month = used * MONTH / IDLE_SECONDS / 1e6
    return "None", "Idle", f"{IDLE_SECONDS} s", f"{month:.1f} MB a month", own


def _delay(messages, batch, backlog=(), queue=None):
    count = DAY // 4 if backlog else 0
    with _site(backlog, count, queue, batch=batch) as site, ThreadPoolExecutor(1) as pool:
        with _starting:  # Let the others start first.
            sent_before = uplink_row(site.station)["totals"].get("sent", 0)
        speaking = pool.submit(_speak, site.receiver, messages)
        arrived_at = _listen(site.plotter.sock, until=time.monotonic() + DELAY_SECONDS + batch + 5)
        sent_at, row = speaking.result(), uplink_row(site.station)
    delays = [arrived_at[each] - sent for each, sent in sent_at.items() if each in arrived_at]
    link, meanwhile = "Unlimited", "-"
    if backlog:
        if not row["uplink"]["backlog"]:
            raise SystemExit("the backfill ended before the measurement did")
        speed = (row["totals"]["sent"] - sent_before - len(messages)) / (DELAY_SECONDS + batch + 5)
        link = f"{SLOW_LINK} kbit/s, with a queue of {queue:g} s"
        meanwhile = f"A backfill of {round(speed, -1):,.0f} a second"
    figures = f"{len(delays)} of {len(messages)}", f"{median(delays):.2f} s", f"{max(delays):.2f} s"
    return link, f"{batch:g} s", meanwhile, *figures


def _listen(sock, until):
    """The times of arrival, by payload."""
    arrived_at = {}
    while (wait := until - time.monotonic()) > 0:
        sock.settimeout(wait)
        try:
            line = sock.recv(256)
        except TimeoutError:
            break
        arrived_at.setdefault(payload_of(line.decode().rstrip()), time.monotonic())
    return arrived_at
