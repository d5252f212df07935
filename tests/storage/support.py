"""A store on a machine whose clocks a test sets, and receptions to give it."""

import os
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from hashlib import shake_128

import pytest

from aismixer.clock import ClockReading
from aismixer.core.engine import Sender
from aismixer.storage import archive_file
from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.storage.archive_writer import Limits
from aismixer.storage.faults import StorageFault
from aismixer.storage.store import Store
from tests.support.ais import sentence
from tests.support.process import environment

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
START = 1_800_000_000.0
NOBODY = 65_534
SENDERS = [Sender("udp:roof", None), Sender("udpsec:north", "north"), Sender("udpsec:юг", "юг")]
ARMOUR = 4 * b"0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVW`abcdefghijklmnopqrstuvw"


def reception(number, mmsi=None, sender=None, noise=12):
    """A position report that carries its number, and `noise` characters that do not compress."""
    bits = 1 << 36 | (mmsi or 200_000_000 + number % 7) << 4
    head = bytes([bits >> shift & 63 for shift in range(36, -1, -6)]).translate(ARMOUR).decode()
    tail = shake_128(b"%d" % number).digest(noise).translate(ARMOUR).decode()
    text = sentence(f"1,1,,A,{head}{number:09}{tail},0").decode()
    return (text,), sender or SENDERS[number % len(SENDERS)]


def number_in(text):
    return int(text.split(",")[5][7:16])


class Mixer:
    """Numbers its receptions from 0, and keeps the true time of each that was stored."""

    def __init__(self, state_dir, keep=30 * DAY, max_size=10**9):
        self.state_dir, self.folder = state_dir, state_dir / archive_file.FOLDER
        self.store, self.limits = Store(state_dir), Limits(keep, max_size)
        self.true_time, self.uptime, self.boots = START, 100.0, 1
        self.clock_error, self.is_synchronised = 0.0, True
        self.times = []

    @property
    def clock(self):
        unix = self.true_time + self.clock_error
        return ClockReading(self.uptime, unix, f"boot {self.boots}", self.is_synchronised)

    @property
    def files(self):
        return archive_file.files_in(self.folder)

    @property
    def stored(self):
        return list(range(len(self.times)))

    def wait(self, seconds):
        self.true_time += seconds
        self.uptime += seconds

    def set_clock(self, error, is_synchronised=False):
        self.clock_error, self.is_synchronised = error, is_synchronised

    def hear(self, count=1, after=4, ago=0, noise=12):
        """Wait, and then write. If that raises, the next call gives the same numbers again."""
        self.wait(after)
        first = len(self.times)
        receptions = [reception(number, noise=noise) for number in range(first, first + count)]
        usage = self.store.write([(self.uptime - ago, receptions)], self.clock, self.limits)
        self.times += [round(1000 * (self.true_time - ago))] * count
        return usage

    def idle(self, seconds=4):
        self.wait(seconds)
        return self.store.write([], self.clock, self.limits)

    def run_for(self, seconds, step):
        for _ in range(int(seconds // step)):
            self.hear(after=step)

    def restart(self, stopped_for=0):
        self.store.close()
        self.wait(stopped_for)
        self.store = Store(self.state_dir)

    def reboot(self, stopped_for=60):
        self.restart(stopped_for)
        self.uptime, self.boots = 20.0, self.boots + 1

    def fill_files(self, files, count=50):
        """Leave so many closed files, each with one segment."""
        for _ in range(files):
            self.hear(count)
            self.reboot()

    def fault(self, count=1):
        """The code of the fault that a write must raise."""
        with pytest.raises(StorageFault) as raised:
            self.hear(count)
        return raised.value.reason.code

    def read(self, **query):
        return read(self.folder, **query)

    def numbers(self):
        return numbers(self.read())

    def size(self):
        return sum(path.stat().st_size for path in self.folder.iterdir())


def read(folder, **query):
    """All that matches, from an archive in which nothing may be wrong."""
    found, problems = salvage(folder, **query)
    assert problems == {}
    return found


def salvage(folder, **query):
    reader = ArchiveReader(folder, Query(**query))
    return list(reader), reader.problems


def numbers(found):
    return [number_in(text) for _, _, _, text, _ in found]


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def damage_at_random(path, chance):
    data = bytearray(path.read_bytes())
    if chance.random() < 0.15:
        del data[chance.randrange(len(data)) :]
    else:
        for _ in range(chance.choice([1, 3, 30])):
            # What steers SQLite is in the first page, and at the two ends of the others.
            page = 1024 * chance.randrange(len(data) // 1024)
            at = chance.choice([chance.randrange(1024), page + chance.randrange(-60, 16)])
            data[chance.choice([at, at, chance.randrange(len(data))])] ^= chance.randint(1, 255)
    path.write_bytes(data)


def fork(function):
    """Call a function in a child process, and give the child's id."""
    if child := os.fork():
        return child
    try:
        function()
    except BaseException:
        os.write(2, traceback.format_exc().encode())
        os._exit(1)
    os._exit(0)


def exit_code(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def in_child(function):
    assert exit_code(fork(function)) == 0


def as_ordinary_user(function):
    """Call it in a child process that, unlike root, is bound by the modes of files."""

    def call():
        if os.getuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        function()

    in_child(call)


def on_small_disk(function, folder, megabytes):
    """Call `function(folder)` in a new process, for which the folder is a small file system."""
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0"'
    if subprocess.run(["env", *inside, mount, folder], capture_output=True).returncode:
        pytest.skip("cannot make a mount namespace")
    code = (
        f"from pathlib import Path; from {function.__module__} import {function.__name__} as call;"
        f"call(Path({str(folder)!r}))"
    )
    command = [*inside, f'{mount} && exec "$@"', folder, sys.executable, "-c", code]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
