"""Make a stored format's fixtures: python -m tests.compat.stored.make FOLDER

The real storage code records made-up traffic, on a made-up machine that boots four times.
"""

import json
import os
import shutil
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from aismixer.core.engine import Sender
from aismixer.demo.messages import position_report, static_report
from aismixer.health.history import HourlyCount, StoredOutage
from tests.storage.support import DAY, HOUR, Mixer, exit_code, fork
from tests.support.process import aismixer

NOON = 1_772_366_400  # 2026-03-01T12:00Z
ROOF, PIER = Sender("udp:roof", None), Sender("udpsec:pier_4", "pier_4")
OUTAGES = [
    StoredOutage(
        "destination",
        "tcp:port",
        NOON + 4000.0,
        NOON + 4100.0,
        False,
        "cannot_connect",
        "connection refused",
    ),
    StoredOutage(
        "station",
        "udpsec:pier_4",
        NOON + 60.5,
        NOON + 3660.25,
        True,
        "station_silent",
        "it is no longer heard",
    ),
]
HOURS = [
    HourlyCount("station", "udpsec:pier_4", NOON + HOUR, 5, 1, 1800.5),
    HourlyCount("station", "udpsec:pier_4", NOON, 3, 0, 3600.0),
]
EXPORTS = {
    "once.nmea": [],
    "all-copies.nmea": ["--all-copies"],
    "all-copies.json": ["--all-copies", "--format", "json"],
    "all-copies.csv": ["--all-copies", "--format", "csv"],
}


def traffic(boot, minute):
    """A position, and a name in two sentences."""
    mmsi = 211_000_000 + boot
    position = position_report(mmsi, 54 + minute / 100, 10.25, 12.5, 90, minute)
    name = static_report(mmsi, f"BOOT {boot}", "KIEL", minute)
    return [
        tuple(line.decode().strip() for line in bits.sentences("A", minute))
        for bits in (position, name)
    ]


def hear(mixer, sender, minute, after=60.125, ago=0):
    mixer.wait(after)
    receptions = [(sentences, sender) for sentences in traffic(mixer.boots, minute)]
    mixer.store.write([(mixer.uptime - ago, receptions)], mixer.clock, mixer.limits)


def record_until_killed(state_dir):
    mixer = Mixer(state_dir)
    mixer.true_time = NOON

    # A closed file. The station delivers a copy, and messages of its own, two hours late.
    hear(mixer, ROOF, 1)
    hear(mixer, ROOF, 3)
    hear(mixer, PIER, 1, after=2 * HOUR, ago=2 * HOUR + 60)
    hear(mixer, PIER, 2, after=0, ago=2 * HOUR + 30)
    mixer.store.add_history(HOURS, OUTAGES, mixer.true_time)

    # A file whose clock is never set.
    mixer.reboot()
    mixer.set_clock(-300 * DAY)
    hear(mixer, ROOF, 1)

    # A file that is corrected.
    mixer.reboot()
    hear(mixer, ROOF, 1)
    mixer.set_clock(0, is_synchronised=True)
    hear(mixer, PIER, 2)

    # A file that is left open. It has a segment, and a journal that is only in its WAL.
    mixer.reboot()
    hear(mixer, ROOF, 1)
    mixer.restart()
    hear(mixer, PIER, 2)
    hear(mixer, ROOF, 3)
    os.kill(os.getpid(), signal.SIGKILL)


def make(folder):
    state_dir, expected = folder / "state", folder / "expected"
    folder.mkdir()
    expected.mkdir()
    state_dir.mkdir()  # The store would make one that other users cannot read.
    assert exit_code(fork(lambda: record_until_killed(state_dir))) == -signal.SIGKILL
    history = {"outages": list(map(asdict, OUTAGES)), "hours": list(map(asdict, HOURS))}
    (expected / "history.json").write_text(json.dumps(history, indent=1) + "\n")
    with TemporaryDirectory() as scratch:
        # An export would recover the file that was left open.
        copy = shutil.copytree(state_dir, Path(scratch, "state"))
        for name, words in EXPORTS.items():
            export = aismixer("export", "--state-dir", copy, *words, text=False, check=True)
            (expected / name).write_bytes(export.stdout)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
