"""An SD card in a file."""

import mmap
import os
import re
import struct
from contextlib import suppress
from pathlib import Path

from aismixer.updates.boot_sectors import BootSectors
from checks.programs import run

BOOT, SLOT_A, SLOT_B, DATA = range(4)


class Card:
    def __init__(self, path):
        self.path = path
        with path.open("rb") as file:
            table = file.read(512)[446:510]
        rows = struct.iter_unpack("<4xB3xII", table)
        self.partitions = [(kind, start * 512, size * 512) for kind, start, size in rows if kind]
        self.boot_state = BootSectors(path)
        self._fat = f"{path}@@{self.partitions[0][1]}"

    def names(self, folder=""):
        listing = run("mdir", "-b", "-i", self._fat, f"::/{folder}")
        return {Path(line).name for line in listing.splitlines()}

    def read(self, name):
        return run("mcopy", "-i", self._fat, f"::/{name}", "-").replace("\r\n", "\n")

    def fetch(self, name, target):
        run("mcopy", "-n", "-i", self._fat, f"::/{name}", target)
        return target

    def put(self, name, data):
        """`data` is bytes, or a file to copy."""
        source, data = (data, None) if isinstance(data, Path) else ("-", data)
        run("mcopy", "-o", "-i", self._fat, source, f"::/{name}", data=data)

    def drop(self, name, text):
        """Saves a file in the set-up folder, as an older Notepad would."""
        self.put(f"aismixer/{name}", text.replace("\n", "\r\n").encode("utf-8-sig"))

    def look(self, number, request):
        """Asks debugfs about an ext4 partition, whose journal it does not replay."""
        return run("debugfs", "-R", request, f"{self.path}?offset={self.partitions[number][1]}")

    def fetch_from(self, number, link, target):
        """Copies the file to which a link in an ext4 partition points."""
        name = re.search('link dest: "(.*)"', self.look(number, f"stat {link}"))[1]
        self.look(number, f"dump {name} {target}")

    def contains(self, number, text):
        """Whether these bytes have reached a partition, in a file or not."""
        _, start, size = Card(self.path).partitions[number]  # It may have grown.
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
        ):
            written = _extents(file.fileno(), start, start + size)
            return any(content.find(text.encode(), *extent) >= 0 for extent in written)

    def copy_slot_a_to_b(self):
        (_, source, size), (_, target, _) = self.partitions[SLOT_A], self.partitions[SLOT_B]
        where = f"skip={source >> 20}", f"seek={target >> 20}", f"count={size >> 20}"
        run("dd", f"if={self.path}", f"of={self.path}", "bs=1M", *where, "conv=sparse,notrunc")

    def start_of(self, number, size=1 << 20):
        with self.path.open("rb") as file:
            file.seek(self.partitions[number][1])
            return file.read(size)

    def change(self, number, *requests):
        change_ext4(f"{self.path}?offset={self.partitions[number][1]}", *requests)


def _extents(descriptor, start, end):
    """The parts of a sparse file that hold data."""
    with suppress(OSError):  # There is no more data.
        while (start := os.lseek(descriptor, start, os.SEEK_DATA)) < end:
            hole = os.lseek(descriptor, start, os.SEEK_HOLE)
            yield start, min(hole, end)
            start = hole


def change_ext4(target, *requests):
    run("debugfs", "-w", "-f", "-", target, data="\n".join([*requests, ""]).encode())


def fact(report, name):
    return re.search(f"(?m)^{name}: (.*)", report)[1].strip()
