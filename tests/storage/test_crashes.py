"""Kills, and writes that are cut short."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import time

import pytest

from aismixer.storage import archive_file, archive_writer, database
from aismixer.storage.archive_writer import Limits
from aismixer.storage.faults import StorageFault
from tests.storage.support import (
    DAY,
    START,
    Mixer,
    execute,
    exit_code,
    fork,
    in_child,
    numbers,
    read,
)

pytestmark = pytest.mark.usefixtures("small_segments")
BATCH, STEP = 30, 4


def assert_whole(mixer):
    assert archive_file.files_set_aside(mixer.folder) == []
    for path in mixer.files:
        assert execute(path, "PRAGMA integrity_check") == [("ok",)]


def write_until_killed(mixer, pipe, chance):
    """Send a byte before the first write, and after each that has returned."""
    while True:
        os.write(pipe, b".")
        mixer.hear(BATCH, after=STEP)
        if chance.random() < 0.2:
            mixer.store.close()
            mixer.store = Mixer(mixer.state_dir).store
        # Times are then corrected, so that kills hit that too.
        mixer.set_clock(*chance.choice([(0, True), (0, True), (-DAY, False)]))


@pytest.mark.parametrize("seed", range(8))
def test_after_a_kill_every_write_that_returned_is_there_once(place, seed):
    chance, mixer = random.Random(seed), Mixer(place / "state", keep=160)
    mixer.hear(BATCH)
    mixer.restart()
    for _ in range(40):
        reading, writing = os.pipe()
        chance.random()
        child = fork(lambda: write_until_killed(mixer, writing, chance))  # noqa: B023
        os.close(writing)
        with os.fdopen(reading, "rb", buffering=0) as pipe:
            dots = b"".join(pipe.read(1) for _ in range(chance.choice([1, 1, 2, 6])))
            time.sleep(chance.uniform(0, 0.008))
            os.kill(child, signal.SIGKILL)
            assert exit_code(child) == -signal.SIGKILL
            returned = len(mixer.times) + BATCH * (len(dots + pipe.read()) - 1)

        # A copy is checked, so that the next writer is the one to recover the original.
        copy = Mixer(place / "copy")
        shutil.rmtree(copy.state_dir, ignore_errors=True)
        shutil.copytree(mixer.state_dir, copy.state_dir)
        found = sorted(copy.numbers())
        assert_whole(copy)
        assert found[-1] + 1 in (returned, returned + BATCH)
        assert found == list(range(found[0], found[-1] + 1))
        assert len(found) >= min(returned, 30 * BATCH)
        mixer.wait((found[-1] + 1 - len(mixer.times)) // BATCH * STEP)
        mixer.times = [None] * (found[-1] + 1)
    mixer.hear(BATCH)
    mixer.store.close()
    assert [row[0] for row in mixer.read()] == [
        1000 * (START + STEP * (number // BATCH + 1)) for number in mixer.numbers()
    ]
    assert mixer.numbers()[0] > 0


def cut(data, start, chance):
    """What a power cut may leave of the bytes from `start`: too few, or some that are wrong."""
    at = chance.randrange(start, len(data))
    hole = chance.choice([bytes, chance.randbytes])(chance.randint(1, min(512, len(data) - at)))
    return chance.choice([data[:at], data[:at] + hole + data[at + len(hole) :]])


@pytest.mark.parametrize("last", [20, 90], ids=["an append", "a compaction"])
def test_a_torn_log_loses_only_the_last_write(mixer, place, last):
    chance, log = random.Random(last), mixer.folder / "00000001.sqlite-wal"

    def write_and_die():
        for _ in range(4):
            mixer.hear(40)
        (place / "synced").write_text(str(log.stat().st_size))
        mixer.hear(last)

    in_child(write_and_die)
    synced, outcomes = int((place / "synced").read_text()), set()
    for number in range(50):
        copy = Mixer(place / str(number))
        shutil.copytree(mixer.state_dir, copy.state_dir)
        (copy.folder / log.name).write_bytes(cut(log.read_bytes(), synced, chance))
        copy.wait(100)
        copy.idle()
        copy.times = [None] * len(copy.read())
        outcomes.add(len(copy.times))
        copy.hear()
        assert copy.numbers() == copy.stored
        copy.store.close()
        assert_whole(copy)
    assert 160 in outcomes
    assert outcomes <= {160, 160 + last}


def test_a_change_to_a_closed_file_that_is_cut_short_is_rolled_back(mixer, place):
    mixer.fill_files(1, count=2000)
    chance, path = random.Random(0), mixer.files[0]
    before = path.read_bytes()

    def change_and_die():
        file = sqlite3.connect(path)
        file.execute("PRAGMA cache_size = 1")  # So that pages are written before the commit.
        file.execute("UPDATE blocks SET data = zeroblob(length(data))")
        os._exit(0)

    in_child(change_and_die)
    after, journal = path.read_bytes(), path.with_name(f"{path.name}-journal").read_bytes()
    assert after != before
    for number in range(30):
        # The journal is synced before the file is touched, so only one of them can be torn.
        at = chance.randrange(len(before))
        torn = (after[:at] + before[at:], journal) if number % 2 else (before, journal[:at])
        copy = place / str(number)
        copy.mkdir()
        (copy / path.name).write_bytes(torn[0])
        (copy / f"{path.name}-journal").write_bytes(torn[1])
        assert numbers(read(copy)) == mixer.stored


@pytest.mark.parametrize("seed", range(4))
def test_writes_that_a_size_limit_cuts_short_are_stored_once_when_given_again(mixer, seed):
    def write():
        chance, faults = random.Random(seed), 0
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        mixer.limits = Limits(keep=4000, max_size=10**9)
        for _ in range(200):
            limit = chance.choice([most, chance.randrange(8000), chance.randrange(80_000)])
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, most))
            try:
                mixer.hear(BATCH)
            except StorageFault:
                faults += 1
                assert limit != most, "it did not heal"
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        assert 20 < faults < 180
        mixer.hear()
        assert mixer.numbers() == mixer.stored
        assert_whole(mixer)

    in_child(write)


def fail(*_):
    raise OSError("the disk has failed")


def test_a_commit_that_reports_failure_but_took_effect_is_not_doubled(mixer, monkeypatch):
    """So it is when an fsync fails after the data has reached the disk."""
    append = archive_file.OpenFile.append
    mixer.hear(5)
    with monkeypatch.context() as patch:
        patch.setattr(archive_file.OpenFile, "append", lambda *args: fail(append(*args)))
        assert [mixer.fault(5), mixer.fault(200)] == ["disk_error"] * 2
    mixer.hear(200)
    assert mixer.numbers() == mixer.stored


@pytest.mark.parametrize(
    ("owner", "name"),
    [(database, "size_of"), (archive_writer.shutil, "disk_usage"), (archive_file, "pack")],
)
def test_wherever_a_write_fails_it_either_raises_or_stores(mixer, monkeypatch, owner, name):
    real, chance = getattr(owner, name), random.Random(0)

    def sometimes(*args):
        return fail() if chance.random() < 0.08 else real(*args)

    monkeypatch.setattr(owner, name, sometimes)
    faults = 0
    for _ in range(150):
        try:
            mixer.hear(BATCH)
        except StorageFault:
            faults += 1
    assert faults
    assert mixer.numbers() == mixer.stored


def test_receptions_do_not_wait_for_a_compaction_and_one_that_keeps_failing_is_reported(
    mixer, monkeypatch
):
    mixer.hear(99)
    with monkeypatch.context() as patch:
        patch.setattr(archive_file.OpenFile, "_write_segment", fail)
        mixer.hear(5)
        assert mixer.numbers() == mixer.stored
        assert mixer.fault() == "disk_error"
    mixer.hear()
    assert mixer.numbers() == mixer.stored


def test_the_draft_of_a_file_is_cleared_away(mixer):
    mixer.folder.mkdir(parents=True)
    (mixer.folder / "00000001.sqlite.new").write_bytes(b"half")
    mixer.fill_files(1)
    assert [path.name for path in mixer.folder.iterdir()] == ["00000001.sqlite"]
