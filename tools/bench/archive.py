"""What the archive costs in CPU and on disk, and how quickly it is searched."""

import os
import random
import shutil
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from aismixer.clock import ClockReading
from aismixer.health.history import HourlyCount
from aismixer.runtime.history_keeper import SAVE_INTERVAL
from aismixer.runtime.recorder import WRITE_INTERVAL
from aismixer.storage import archive_file
from aismixer.storage.archive_writer import Limits
from aismixer.storage.store import Store
from tests.support.process import command, environment
from tools.bench.setups import Setup
from tools.bench.throughput import RATE, run
from tools.load.captures import receptions_in
from tools.load.traffic import messages

DAY = 86_400
BEGAN = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
SECONDS = 14
"""Long enough for a run to include the compaction of several segments."""


def recording(options):
    yield "Load", "CPU a datagram", "With the archive", "Change", "All relayed and recorded"
    for rate in (RATE, 2 * RATE):
        setups = Setup(), Setup(archived=True)
        pairs = [[run(setup, rate, SECONDS) for setup in setups] for _ in range(options.rounds)]
        plain, archived = (median(r.cpu_us for r in runs) for runs in zip(*pairs, strict=True))
        whole = sum(archived_run.is_lossless for _, archived_run in pairs)
        change, rounds = f"{archived / plain - 1:+.0%}", f"{whole} of {len(pairs)} rounds"
        yield f"{rate:,}/s", f"{plain:.1f} µs", f"{archived:.1f} µs", change, rounds


def disk(options):
    yield "Traffic", "Receptions", "Bytes each", "Written in a day at 10 a second"
    traffic = {path.name: path.read_bytes().splitlines() for path in options.capture}
    if len(traffic) > 1:
        traffic["All the captures"] = [line for lines in traffic.values() for line in lines]
    traffic["Simulated"] = [line for lines in messages(100_000) for line in lines]
    for name, lines in traffic.items():
        receptions = receptions_in(lines)
        with tempfile.TemporaryDirectory() as folder:
            _record(Path(folder), receptions, 10)
            size = sum(path.stat().st_size for path in Path(folder, archive_file.FOLDER).iterdir())
        with tempfile.TemporaryDirectory() as folder:
            before = written_to_device(folder)
            _record(Path(folder), list(islice(cycle(receptions), 10 * DAY // 12)), 10)
            written = 12 * (written_to_device(folder) - before)
        each = size / len(receptions)
        yield name, f"{len(receptions):,}", f"{each:.1f}", f"{written / 1e6:.0f} MB"


def exporting(options):
    """A hub that hears ten million in a day, which is the hardest case for both queries."""
    queries = {
        "One vessel's day": ("--mmsi", 211_001_000, "--from", _iso(0), "--to", _iso(DAY)),
        "Ten minutes": ("--from", _iso(DAY / 2), "--to", _iso(DAY / 2 + 600)),
    }
    yield "Receptions", "Size", *queries
    lines = [line for lines in messages(500_000) for line in lines]
    twice = [each for reception in receptions_in(lines) for each in (reception, reception)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _record(folder, twice, 10 * len(twice) / DAY)
        (first,) = archive_file.files_in(folder / archive_file.FOLDER)
        for copies in (10, 100):
            _repeat(first, copies, DAY // 10)
            size = f"{copies * first.stat().st_size / 1e6:,.0f} MB"
            results = (_export(folder, words, options.rounds) for words in queries.values())
            yield f"{copies * len(twice):,}", size, *results


def _record(folder, receptions, rate):
    """Write as the mixer does, on a simulated clock. Receptions come at random moments."""
    store, rng, waiting = Store(folder), random.Random(0), []
    heard = written_at = history_at = 0.0
    for number, reception in enumerate(receptions, 1):
        heard += rng.expovariate(rate)
        waiting.append((heard, [reception]))
        if heard - written_at >= WRITE_INTERVAL or number == len(receptions):
            clock = ClockReading(heard, BEGAN + heard, "boot", True)
            store.write(waiting, clock, Limits(30 * DAY, 10**12))
            waiting, written_at = [], written_at + WRITE_INTERVAL
        if heard - history_at >= SAVE_INTERVAL:
            hour, history_at = int(BEGAN + heard) // 3600 * 3600, heard
            counts = [HourlyCount("input", f"udp:{n}", hour, 600, 0, 60.0) for n in range(4)]
            store.add_history(counts, [], BEGAN + heard)
    store.close()


def written_to_device(folder):
    """By the kernel's count for the whole device, so the file system's journal is included."""
    os.sync()
    device = Path(folder).stat().st_dev
    counts = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text()
    return 512 * int(counts.split()[6])


def _repeat(first, copies, seconds):
    """Grow the archive with copies of its first file, each moved on in time."""
    for number in range(len(archive_file.files_in(first.parent)), copies):
        info = archive_file.read_info(shutil.copy(first, first.with_stem(f"{number + 1:08}")))
        info.timebase = info.timebase._replace(shift=1000 * seconds * number)
        archive_file.save_info(info)


def _export(folder, words, rounds):
    argv, times = command("export", "--state-dir", folder, *words), []
    for _ in range(rounds):
        began = time.monotonic()
        output = subprocess.run(argv, capture_output=True, check=True, env=environment()).stdout
        times.append(time.monotonic() - began)
    return f"{median(times):.2f} s, {len(output.splitlines()):,} lines"


def _iso(seconds):
    return datetime.fromtimestamp(BEGAN + seconds, UTC).isoformat()
