"""The speed and memory of `aismixer mix`, as a real process, on long made-up captures."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from aismixer.nmea.tag_writer import tag_block
from tests.support.ais import other_nmea
from tests.support.process import command, environment
from tools.bench.setups import ENGINES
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
    """This process stays small, as a child's peak starts from ours."""
    with path.open("wb") as file:
        for first in range(0, count, _CHUNK):
            for serial, lines in enumerate(messages(_CHUNK, first), first):
                file.writelines(dress(serial, lines))


def _run(argv, stdin=None):
    """The CPU seconds, with start-up, and the peak megabytes of one run."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, stdin=stdin, env=environment(), **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(map(str, argv))} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _gpsdecode(path):
    with path.open("rb") as file:
        return _run(["gpsdecode"], file)[0]


def _row(title, path, form, rounds):
    with path.open("rb") as file:
        lines = sum(1 for _ in file)
    seconds, megabytes, config = [], [], path.with_name("config.yaml")
    for engine in ENGINES:
        config.write_text(f"engine: {engine}")
        runs = [_run(command("mix", path, "--config", config, "--format", form)) for _ in rounds]
        seconds.append(median(each for each, _ in runs))
        megabytes += [each for _, each in runs]
    compares = form == "nmea" and shutil.which("gpsdecode")
    seconds.append(median(_gpsdecode(path) for _ in rounds) if compares else None)
    speeds = (f"{round(lines / each, -3):,.0f}" if each else "" for each in seconds)
    return title, form, f"{lines:,}", *speeds, f"{max(megabytes):.0f} MB"


def mix(options):
    yield "Lines a CPU second", "Format", "Lines", *ENGINES, "gpsdecode", "Peak memory"
    with tempfile.TemporaryDirectory() as folder:
        path, rounds = Path(folder) / "capture.nmea", range(options.rounds)
        for title, dress, formats in (
            ("No times", _bare, ["nmea"]),
            ("A boat's log", _boat_log, ["nmea"]),
            ("TAG blocks", _tagged, ["nmea", "json", "csv", "geojson"]),
        ):
            _make(path, dress, MESSAGES)
            yield from (_row(title, path, form, rounds) for form in formats)
        for capture in options.capture:
            data = capture.read_bytes()
            with path.open("wb") as file:
                file.writelines([data] * -(-MESSAGES // data.count(b"\n")))
            yield _row(f"{capture.name}, repeated", path, "nmea", rounds)
