"""Real traffic, from captures that are named on the command line."""

import argparse
import time
from itertools import chain, count
from pathlib import Path

from aismixer.clock import Instant
from aismixer.core import IngressFrame
from aismixer.core.contract import DeduplicationMode
from aismixer.core.engine import Batch
from aismixer.core.plan import Plan, ProcessorOptions, Routes
from aismixer.core.python_engine import PythonEngine
from aismixer.nmea.sentence import payload_of
from tools.load.traffic import messages

_CHUNK = 1000


def add_capture_option(parser, purpose):
    parser.add_argument(
        "--capture",
        type=_existing_file,
        action="append",
        default=[],
        metavar="FILE",
        help=f"real traffic {purpose}; give it once for each file",
    )


def _existing_file(name):
    if not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {name}")
    return Path(name).resolve()


def receptions_in(lines):
    routes = Routes(0, DeduplicationMode.GLOBAL, {"*": ()})
    plan = Plan(ProcessorOptions(verify_checksums=True), routes, keeps_receptions=True)
    frames = [IngressFrame(line, "udp:roof", "peer", "127.0.0.1") for line in lines]
    return PythonEngine.on(time).process(Batch(frames, Instant.now(time)), plan).receptions


def captured(paths):
    """The whole messages in these files, each as its sentences, and with no repeats."""
    found = (receptions_in(path.read_bytes().splitlines()) for path in paths)
    return list(without_repeats(sentences for each in found for sentences, _ in each))


def made_up():
    """Messages in the same form, without end."""
    for first in count(0, _CHUNK):
        for lines in messages(_CHUNK, first):
            yield tuple(line.decode().rstrip() for line in lines)


def captured_then_made_up(paths, start=0):
    """The captures once round, from the message at `start`, and then made-up traffic."""
    real = captured(paths)
    start %= len(real) or 1
    return without_repeats(chain(real[start:], real[:start], made_up()))


def without_repeats(traffic):
    """Each first sentence has a payload of its own, so that no mixer takes it for a duplicate."""
    seen = set()
    for sentences in traffic:
        if (payload := payload_of(sentences[0])) not in seen:
            seen.add(payload)
            yield sentences


def as_lines(sentences):
    return "".join(f"{each}\r\n" for each in sentences).encode()
