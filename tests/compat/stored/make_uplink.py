"""Make the uplink's stored fixtures: python -m tests.compat.stored.make_uplink FOLDER

A station and its hub are both killed. The hub has recorded some of what the spool still holds.
"""

import json
import os
import signal
import sys
from pathlib import Path

from aismixer.core.engine import Sender
from aismixer.storage.archive_writer import Relayed
from aismixer.uplink.data_use import DataUse, day_of
from aismixer.uplink.records import Batch, Record
from aismixer.uplink.spans import Span
from aismixer.uplink.wall_clock import WallClock
from tests.compat.stored.make import NOON, traffic
from tests.storage.spooling import Station
from tests.storage.support import HOUR, START, Mixer, exit_code, fork

BOOTS = {
    1: WallClock("boot 1", 1000 * NOON, is_certain=True),
    2: WallClock("boot 2", 1000 * (NOON + HOUR), is_certain=False),
}
USED = DataUse(day_of(START), 7_000_000, 90_000_000)
"""On the day on which the tests' clock begins."""


def batch(boot):
    """Its last message has come from another station."""
    texts = [sentences for minute in (1, 2, 3, 4) for sentences in traffic(boot, minute)]
    records = [Record(30_125 * number, sentences) for number, sentences in enumerate(texts)]
    records[-1] = records[-1]._replace(timestamp=NOON, origin="buoy_7", path=b"node 1")
    return Batch((1 << 62) + boot, 0, records)


def reception(boot, record):
    return {
        "time": BOOTS[boot].offset + record.heard,
        "origin": record.origin or "pier_4",
        "is_time_uncertain": not BOOTS[boot].is_certain,
        "sentences": record.sentences,
    }


def store_until_killed(folder):
    station, hub = Station(folder / "station"), Mixer(folder / "hub")
    station.clock = BOOTS[1]
    station.write(batch(1))
    station.restart()
    station.clock = BOOTS[2]  # What follows is only in the spool's WAL.
    station.write(batch(2), acknowledged=[(batch(1).stream, 0, 1)], used=USED)

    # A closed file, and an open one. Between them they leave a hole in the first stream.
    for boot, first, end in (1, 0, 3), (1, 5, 7), (2, 0, 2):
        hub.reboot() if boot == 2 else hub.wait(4)
        part = batch(boot).part(Span(0, first, end))
        sender = Sender("udpsec:pier_4", "pier_4", not BOOTS[boot].is_certain)
        receptions = [(record.sentences, sender) for record in part.records]
        offset = (BOOTS[boot].offset - hub.clock.offset) / 1000
        times = [offset + record.heard / 1000 for record in part.records]
        relayed = Relayed(hub.uptime, receptions, times, ("pier_4", part.span))
        hub.store.write([relayed], hub.clock, hub.limits)
    os.kill(os.getpid(), signal.SIGKILL)


def make(folder):
    for name in "station/spool", "hub":
        (folder / name).mkdir(parents=True)  # The stores would make them private.
    assert exit_code(fork(lambda: store_until_killed(folder))) == -signal.SIGKILL
    expected = {
        "spooled": sum(len(batch(boot).records) for boot in BOOTS) - 1,
        "bytes_this_month": USED.this_month,
        "receptions": [reception(boot, each) for boot in BOOTS for each in batch(boot).records],
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
