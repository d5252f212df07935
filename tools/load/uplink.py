"""A real station and a real hub that records, joined by an uplink."""

import random
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aismixer.egress.uplink_spooler import WRITE_INTERVAL
from aismixer.storage.spool import Spool
from aismixer.system import time_sync
from aismixer.udpsec import keys
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.records import Batch, Record
from aismixer.uplink.send_buffer import Changes
from aismixer.uplink.spans import Spans
from aismixer.uplink.timing import milliseconds
from aismixer.uplink.wall_clock import WallClock
from tools.load.relay import mixer

RATE = 10
"""Messages a second, from one station."""
AS_PACKAGED = {
    "station_id": None,
    "verify_checksums": True,
    "assembly": "guarded",
    "dedup": {"key": "payload"},
}
_STATION = "pier"


class Pair(NamedTuple):
    """Where the hub listens, and the two keys."""

    ip: str
    port: int
    hub_key: keys.PrivateKey
    station_key: keys.PrivateKey

    @classmethod
    def at(cls, ip, port):
        return cls(ip, port, keys.generate(), keys.generate())

    def hub(self, destination):
        config = hub_config(self.ip, self.port, destination)
        return mixer(config, {_STATION: self.station_key}, key=self.hub_key)

    def station(self, receiver, state_dir, **settings):
        uplink = {"id": "hub", "type": "uplink", "host": self.ip, "port": self.port, **settings}
        uplink["station_id"] = _STATION
        uplink["remote_public_key"] = keys.as_text(keys.public_point(self.hub_key))
        config = {"udp_inputs": [receiver], "forwarders": [uplink], "state_dir": str(state_dir)}
        return mixer(AS_PACKAGED | config, key=self.station_key)


def hub_config(ip, port, destination):
    inputs = [{"listen_ip": ip, "listen_port": port}]
    return AS_PACKAGED | {"uplink_inputs": inputs, "forwarders": [destination], "archive": {}}


@contextmanager
def state_with_backlog(traffic, count):
    """A station's `state_dir`, as an outage that has just ended would have left it."""
    rng, traffic, chunk = random.Random(0), iter(traffic), int(RATE * WRITE_INTERVAL)
    now = time.monotonic()
    clock = WallClock(time_sync.boot_id(), milliseconds(time.time() - now), is_certain=False)
    times = iter(sorted(now - 60 - rng.uniform(0, count / RATE) for _ in range(count)))
    records = (
        Record(milliseconds(heard), each) for heard, each in zip(times, traffic, strict=False)
    )
    batches = (Batch(1, first, list(islice(records, chunk))) for first in range(0, count, chunk))
    with tempfile.TemporaryDirectory() as name:
        spool = Spool(Path(name, "spool", "hub.sqlite"))
        while some := list(islice(batches, 1000)):
            spool.write(Changes(some, Spans(), 0), DataUse(), clock, 10**9)
        spool.close()
        yield name


def uplink_row(station):
    return station.ask()["destinations"][0]


def recorded(hub):
    return sum(row["totals"].get("recorded", 0) for row in hub.ask()["services"])


def wait_until(condition, what, patience=900):
    """It asks seldom, since a report costs the process that is being measured some CPU."""
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.25)


def await_empty_spool(station, count):
    def is_empty():
        row = uplink_row(station)
        return row["totals"].get("sent", 0) >= count and not row["uplink"]["spooled"]

    wait_until(is_empty, "the spool to empty")
