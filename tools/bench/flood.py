"""Loads that Python could not send one datagram at a time, so the native calls do."""

import select
import time
from functools import cache

from aismixer.native.sockets import Receiver, send_runs
from aismixer.net.segments import longest_run_on
from tools.load.traffic import messages

SECONDS = 3
RATES = [n * 1000 for n in (10, 20, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300, 400)]
MAX_LAG = 0.1
"""A relay that ends further behind than this was only living on its receive buffer."""
_LINES_A_MESSAGE = 1.05
_SINK_BATCH = 256


@cache
def _traffic():
    return messages(max(RATES) * SECONDS // 2)


def is_lossless(setup, rate):
    """Each millisecond, two peers send the same messages, in runs, with one `sendmmsg` each."""
    step, receiver = round(rate / 2000 / _LINES_A_MESSAGE), Receiver(_SINK_BATCH)
    traffic = _traffic()[: step * 1000 * SECONDS]
    bursts = [
        b"".join(line for lines in traffic[at : at + step] for line in lines)
        for at in range(0, len(traffic), step)
    ]
    with setup.running() as (_, peers, sinks):

        def drain():
            for sink in sinks:
                while count := receiver.receive(sink.sock).number:
                    sink.count += count

        began = time.monotonic()
        for number, burst in enumerate(bursts, 1):
            for peer in peers:
                send_runs(peer.sock, burst, longest_run_on(peer.sock))
            drain()
            time.sleep(max(0, began + number / 1000 - time.monotonic()))
        while select.select([sink.sock for sink in sinks], [], [], MAX_LAG)[0]:
            drain()
        lag = time.monotonic() - MAX_LAG - began - SECONDS
    expected = sum(map(len, traffic)) * (len(peers) if setup.bare else 1)
    excused = setup.excused(len(traffic))
    return lag < MAX_LAG and all(0 <= expected - each.count <= excused for each in sinks)
