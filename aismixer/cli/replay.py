"""Send a capture over UDP, a line a datagram."""

import argparse
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from aismixer.cli.common import Failure, host_port, positive
from aismixer.config.forwarders import UdpForwarder
from aismixer.core.text import counted
from aismixer.net.resolver import look_up
from aismixer.net.sockets import describe

MAX_LINE = 60_000
_MAX_BURST = 0.02  # seconds of traffic, after a pause


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the capture, or - for standard input")
    parser.add_argument("--to", type=host_port, required=True, metavar="HOST:PORT")
    parser.add_argument(
        "--rate", type=positive, default=1000, metavar="N", help="lines a second (%(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    remote = UdpForwarder(host=args.to[0], port=args.to[1])
    try:
        file = sys.stdin.buffer if args.file == "-" else Path(args.file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise Failure(f"cannot read {args.file}: {describe(error)}") from None
    try:
        address = look_up(remote)[0]
        with closing(file), socket.socket(address.family, socket.SOCK_DGRAM) as sock:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            sock.connect(address.sockaddr)
            sent, refused = _send(sock, _paced(file, args.rate))
    except OSError as error:
        raise Failure(f"cannot send to {remote.address}: {describe(error)}") from None
    _progress(f"sent {counted(sent, 'line')} to {remote.address}", last=True)
    if refused:
        raise Failure(f"nothing listened there for at least {refused:,} of them")
    return 0


def _paced(file: BinaryIO, rate: float) -> Iterator[bytes]:
    due = time.monotonic()
    while line := file.readline(MAX_LINE):
        if line.strip():
            wait = due - time.monotonic()
            if wait > 0.001:
                time.sleep(wait)
            due += 1 / rate + max(0.0, -wait - _MAX_BURST)
            yield line


def _send(sock: socket.socket, lines: Iterator[bytes]) -> tuple[int, int]:
    sent = refused = 0
    shown = time.monotonic()
    for line in lines:
        while not _try_send(sock, line):
            refused += 1
        sent += 1
        if time.monotonic() - shown >= (0.2 if sys.stderr.isatty() else 5):
            shown = time.monotonic()
            _progress(f"sent {counted(sent, 'line')}")
    return sent, refused + bool(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def _try_send(sock: socket.socket, line: bytes) -> bool:
    """A refusal is news of an earlier line, and this one has not left yet."""
    try:
        sock.send(line)
    except ConnectionRefusedError:
        return False
    return True


def _progress(text: str, last: bool = False) -> None:
    print(text, end="\n" if last or not sys.stderr.isatty() else "\r", file=sys.stderr, flush=True)
