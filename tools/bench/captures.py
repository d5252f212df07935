"""The speed and memory of `aismixer mix`, as a real process, on long made-up captures."""

import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from aismixer.nmea.tag_writer import tag_block
from tests.support.ais import other_nmea
from tests.support.process import command, environment
from tools.load.traffic import messages

MESSAGES = 200_000
_START = 1_700_000_000
_CHUNK = 10_000


def _bare(_, lines):
    return lines


def _tagged(serial, lines):
    """A shore network, at 50 messages a second."""
    block = tag_block(f"c:{_START + serial // 50},s:station_{serial % 5}").encode()
    return [block + line for line in lines]


def _boat_log(serial, lines):
    """Four messages for each RMC."""
    if serial % 4:
        return lines
    minutes, second = divmod(serial // 4, 60)
    clock = f"{minutes // 60 % 24:02}{minutes % 60:02}{second:02}"
    fix = f"GPRMC,{clock},A,5430.0,N,01015.0,E,5.0,90.0,{1 + minutes // 1440:02}0625,,,A"
    return [other_nmea(fix) + b"\r\n", *lines]


def _make(path, dress, count):
    """Gives the number of lines. This process stays small, as a child's peak starts from ours."""
    total = 0
    with path.open("wb") as file:
        for first in range(0, count, _CHUNK):
            for serial, lines in enumerate(messages(_CHUNK, first), first):
                dressed = dress(serial, lines)
                file.writelines(dressed)
                total += len(dressed)
    return total


def _run(*words):
    """The CPU seconds, with start-up, and the peak megabytes of one run."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command("mix", *words), env=environment(), **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"aismixer mix {' '.join(map(str, words))} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def mix(options):
    yield "Captures", "Format", "Lines", "Lines a CPU second", "Peak memory"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "capture.nmea"
        for title, dress, count, copies, formats in (
            ("No times", _bare, MESSAGES, 1, ["nmea"]),
            ("A boat's log", _boat_log, MESSAGES, 1, ["nmea"]),
            ("TAG blocks", _tagged, MESSAGES, 1, ["nmea", "json", "csv", "geojson"]),
            ("TAG blocks, two files alike", _tagged, MESSAGES, 2, ["nmea"]),
            ("TAG blocks, five times as long", _tagged, 5 * MESSAGES, 1, ["nmea", "geojson"]),
        ):
            lines = _make(path, dress, count) * copies
            for name in formats:
                runs = [_run(*[path] * copies, "--format", name) for _ in range(options.rounds)]
                seconds, megabytes = map(median, zip(*runs, strict=True))
                speed = f"{round(lines / seconds, -3):,.0f}"
                yield title, name, f"{lines:,}", speed, f"{megabytes:.0f} MB"
