"""Reads the lines of a capture, as people really save them: packed, in UTF-16, or cut short."""

import gzip
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader, FileIO
from itertools import chain
from pathlib import Path

from aismixer.health.counters import Counters
from aismixer.net.sockets import describe
from aismixer.nmea.lines import LineSplitter
from aismixer.text import printable

STANDARD_INPUT = "-"

_BLOCK_SIZE = 16 << 10
_GZIP = b"\x1f\x8b"
_OTHER_PACKINGS = {
    b"PK\x03\x04": "a zip archive",
    b"BZh": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"7z\xbc\xaf": "a 7-Zip archive",
}
# NMEA is ASCII, so UTF-16 and UTF-32 become plain text once their NULs and byte order marks are
# gone. Unlike a decoder, this also reads a plain file to which PowerShell has appended UTF-16, and
# one in which a power cut has left a run of NULs.
_NOT_TEXT = b"\x00\xff\xfe\xef\xbb\xbf"


class CaptureError(Exception):
    """A capture cannot be read at all. The message names the file and the cause."""


class CaptureFile:
    """An open capture. If it breaks off partway, its lines end there and `damage` says why."""

    def __init__(self, path: str) -> None:
        is_standard_input = path == STANDARD_INPUT
        self.name = "stdin" if is_standard_input else printable(path)
        self.counters = Counters()
        """The total of `lines`, and the lines that were dropped as too long."""
        self.damage: str | None = None
        self.bytes_read = 0
        """How far a regular file has been read, before any unpacking."""
        try:
            raw = FileIO(0, closefd=False) if is_standard_input else FileIO(path)
        except OSError as error:
            raise CaptureError(f"cannot read {self.name}: {describe(error)}") from None
        self._file = BufferedReader(raw)
        self._status = os.fstat(raw.fileno())

    @property
    def base_name(self) -> str:
        return Path(self.name).name

    @property
    def size(self) -> int | None:
        """The size in bytes, unless this is a pipe or a device."""
        return self._status.st_size if stat.S_ISREG(self._status.st_mode) else None

    def is_open_as(self, descriptor: int) -> bool:
        """Whether the descriptor is open on this same regular file."""
        return self.size is not None and os.path.samestat(self._status, os.fstat(descriptor))

    def lines(self, on_progress: Callable[[], None] = lambda: None) -> Iterator[bytes]:
        """The lines that are not empty, without their line ends. They can be read once."""
        return chain.from_iterable(self._lines_by_block(on_progress))

    def close(self) -> None:
        self._file.close()

    def _lines_by_block(self, on_progress: Callable[[], None]) -> Iterator[list[bytes]]:
        splitter = LineSplitter(self.counters)
        for block in chain(self._blocks(), [b"\n"]):
            lines = splitter.feed(block.translate(None, _NOT_TEXT))
            self.counters.totals["lines"] += len(lines)
            on_progress()
            yield lines

    def _blocks(self) -> Iterator[bytes]:
        is_regular = self.size is not None
        try:
            stream = self._unpacked()
            while block := stream.read1(_BLOCK_SIZE):
                if is_regular:
                    self.bytes_read = self._file.tell()
                yield block
        except EOFError:
            self.damage = "the gzip data is cut short"
        except (gzip.BadGzipFile, zlib.error):
            self.damage = "the gzip data is damaged"
        except OSError as error:
            self.damage = f"reading failed ({describe(error)})"

    def _unpacked(self) -> BufferedIOBase:
        start = self._file.peek()
        for signature, packing in _OTHER_PACKINGS.items():
            if start.startswith(signature):
                raise CaptureError(f"cannot read {self.name}: it is {packing}; unpack it first")
        return gzip.GzipFile(fileobj=self._file) if start.startswith(_GZIP) else self._file
