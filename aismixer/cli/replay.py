"""Send a capture over UDP, a line a datagram."""

import argparse
import signal
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from aismixer.captures.reader import CaptureError, CaptureFile
from aismixer.captures.schedule import MAX_SILENCE, Schedule
from aismixer.captures.summary import clock_notes, reading_notes
from aismixer.captures.timeline import ASSUMED_RATE, Timeline
from aismixer.cli.common import EXIT_FAILURE, CommandError, host_port, positive, print_error
from aismixer.clock import Clock
from aismixer.config.forwarders import UdpForwarder
from aismixer.net.resolver import look_up
from aismixer.net.sockets import describe
from aismixer.nmea.sentence import SENTENCE
from aismixer.system.clock import SYSTEM_CLOCK, SYSTEM_SLEEP
from aismixer.text import counted

MAX_LINE = 60_000
_MAX_BURST = 0.02  # After a pause, at most this many seconds of traffic are sent at once.
_MAX_WAIT = 86400.0


@dataclass
class _Counts:
    sent: int = 0
    refused: int = 0
    any_ais: bool = False
    is_cut_short: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the capture, or - for standard input")
    parser.add_argument("--to", type=host_port, required=True, metavar="HOST:PORT")
    pace = parser.add_mutually_exclusive_group()
    pace.add_argument(
        "--rate", type=positive, default=1000, metavar="N", help="lines a second (%(default)s)"
    )
    pace.add_argument(
        "--speed", type=positive, metavar="X", help="follow the capture's clock, X times as fast"
    )


def run(args: argparse.Namespace) -> int:
    remote, counts = UdpForwarder(host=args.to[0], port=args.to[1]), _Counts()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if args.speed:
        lines = _by_own_clock(args.file, args.speed, counts, SYSTEM_CLOCK)
    else:
        lines = _paced(_lines(args.file), args.rate, SYSTEM_CLOCK)
    try:
        with suppress(KeyboardInterrupt):
            _send(remote, lines, counts, SYSTEM_CLOCK)
    except CaptureError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"cannot send to {remote.address}: {describe(error)}") from None
    _progress(f"sent {counted(counts.sent, 'line')} to {remote.address}", last=True)
    if counts.sent and not counts.any_ais:
        print_error(
            "none held an AIS sentence; unpack the file, or save it as plain ASCII or UTF-8"
        )
    if counts.refused:
        raise CommandError(f"nothing listened there for at least {counts.refused:,} of them")
    return EXIT_FAILURE if counts.is_cut_short else 0


def _lines(name: str) -> Iterator[bytes]:
    """Latin-1 leaves every byte as it is, and text mode ends a line at CR, LF or both."""
    try:
        with open(0 if name == "-" else name, encoding="latin-1", newline="") as file:  # noqa: PTH123
            while line := file.readline(MAX_LINE):
                if line.strip():
                    yield line.encode("latin-1")
    except OSError as error:
        raise CommandError(f"cannot read {name}: {describe(error)}") from None


def _paced(lines: Iterator[bytes], rate: float, clock: Clock) -> Iterator[bytes]:
    return _when_due(((n / rate, line) for n, line in enumerate(lines)), clock)


def _by_own_clock(name: str, speed: float, counts: _Counts, clock: Clock) -> Iterator[bytes]:
    with closing(CaptureFile(name)) as file:
        timeline = Timeline(file.lines(), ais_only=False)
        if not timeline.is_anchored:
            _note(file, f"it starts with no times; assuming {ASSUMED_RATE} lines to its second")
        schedule = Schedule(timeline)
        yield from _when_due(((at / speed, line + b"\r\n") for at, line in schedule), clock)
    for note in (*clock_notes(timeline.timing), *reading_notes(file)):
        _note(file, note)
    if skipped := schedule.skipped_silences:
        _note(file, f"skipped {counted(skipped, 'silence')} of over {MAX_SILENCE // 60} minutes")
    counts.is_cut_short = file.damage is not None


def _when_due(lines: Iterable[tuple[float, bytes]], clock: Clock) -> Iterator[bytes]:
    """Yield each line at its number of seconds after the start. A pause moves the start on."""
    start = clock.monotonic()
    for seconds, line in lines:
        wait = start + seconds - clock.monotonic()
        if wait > 0.001:
            SYSTEM_SLEEP(min(wait, _MAX_WAIT))
        start += max(0.0, -wait - _MAX_BURST)
        yield line


def _note(file: CaptureFile, text: str) -> None:
    _progress(f"{file.name}: {text}", last=True)


def _send(remote: UdpForwarder, lines: Iterator[bytes], counts: _Counts, clock: Clock) -> None:
    address = look_up(remote)[0]
    with socket.socket(address.family, socket.SOCK_DGRAM) as sock:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        sock.connect(address.sockaddr)
        shown = clock.monotonic()
        for line in lines:
            while not _try_send(sock, line):
                counts.refused += 1
            counts.sent += 1
            counts.any_ais = counts.any_ais or bool(SENTENCE.search(line))
            if clock.monotonic() - shown >= (0.2 if sys.stderr.isatty() else 5):
                shown = clock.monotonic()
                _progress(f"sent {counted(counts.sent, 'line')}")
        counts.refused += bool(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def _try_send(sock: socket.socket, line: bytes) -> bool:
    """Send a line, and return False if it must be tried again.

    The kernel reports the refusal of an earlier datagram by failing the next send.
    """
    try:
        sock.send(line)
    except ConnectionRefusedError:
        return False
    return True


def _progress(text: str, last: bool = False) -> None:
    print(text, end="\n" if last or not sys.stderr.isatty() else "\r", file=sys.stderr, flush=True)
