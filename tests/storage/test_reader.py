import random
import shutil
import subprocess
import sys
import tempfile
import tracemalloc

import pytest

from aismixer.storage import archive_reader
from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.storage.archive_writer import Limits
from tests.storage.support import (
    DAY,
    HOUR,
    SENDERS,
    as_ordinary_user,
    contents,
    execute,
    exit_code,
    fork,
    numbers,
    read,
    reception,
)

pytestmark = pytest.mark.usefixtures("small_segments")


def write_at_random(mixer, chance):
    """Live and late receptions over several files. Gives (time, MMSI, sender, text) of each."""
    model = []
    for _ in range(80):
        mixer.wait(chance.choice([0.001, 4, 4, 700, 8 * HOUR]))
        batches = []
        for _ in range(chance.randrange(4)):
            ago = chance.choice([0, 0, 1, chance.randrange(600), chance.randrange(DAY)])
            batches.append((mixer.uptime - ago, []))
            for _ in range(chance.randrange(20)):
                mmsi = chance.randrange(1, 12)
                (text,), sender = reception(len(model), mmsi)
                texts = (text, "!AIVDM,2,2,1,A,000,2*00")[: chance.randint(1, 2)]
                batches[-1][1].append((texts, sender))
                time = round(1000 * (mixer.true_time - ago))
                model.append((time, mmsi, sender, "\n".join(texts)))
        mixer.store.write(batches, mixer.clock, mixer.limits)
        if chance.random() < 0.05:
            mixer.restart()
    return model


@pytest.mark.parametrize("max_held", [2, 40, 200_000])
@pytest.mark.parametrize("seed", range(3))
def test_any_query_gives_what_a_plain_list_would(mixer, monkeypatch, seed, max_held):
    monkeypatch.setattr(archive_reader, "MAX_HELD", max_held)
    chance = random.Random(seed)
    model = write_at_random(mixer, chance)
    assert len(mixer.files) > 2
    assert len(mixer.read()) == len(model)
    for _ in range(8):
        start, end = sorted(row[0] + chance.randrange(2) for row in chance.sample(model, 2))
        mmsis = set(chance.sample(range(1, 13), chance.randrange(3)))
        senders = chance.sample(SENDERS, chance.randint(1, 3))
        found = mixer.read(start=start, end=end, mmsis=mmsis, wants_sender=senders.__contains__)
        assert [row[:2] for row in found] == sorted(row[:2] for row in found)
        assert {(time, sender, text) for time, _, sender, text, _ in found} == {
            (time, sender, text)
            for time, mmsi, sender, text in model
            if start <= time < end and mmsi in (mmsis or [mmsi]) and sender in senders
        }
        assert len(set(found)) == len(found)


def test_receptions_of_one_millisecond_keep_their_order(mixer):
    for _ in range(5):
        mixer.hear(70, after=0)
    assert mixer.numbers() == mixer.stored


def test_late_receptions_take_their_place_in_time(mixer):
    mixer.run_for(3 * DAY, step=HOUR)
    for hours in 5.5, 60.5, 0.5, 30.5:
        mixer.hear(3, ago=hours * HOUR)
    for _ in "from the journal", "from segments":
        assert mixer.numbers() == sorted(mixer.stored, key=mixer.times.__getitem__)
        late = mixer.times[-1]
        assert numbers(mixer.read(start=late, end=late + 1)) == mixer.stored[-3:]
        mixer.restart()


def test_memory_is_bounded_though_every_segment_overlaps_the_others(mixer, monkeypatch):
    for segment in range(30):
        batches = [(n + segment / 1000, [reception(30 * n + segment)]) for n in range(100)]
        mixer.store.write(batches, mixer.clock, mixer.limits)

    def peak(max_held):
        monkeypatch.setattr(archive_reader, "MAX_HELD", max_held)
        tracemalloc.start()
        try:
            for number, row in zip(range(3000), ArchiveReader(mixer.folder, Query()), strict=True):
                assert numbers([row]) == [number]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(600) < peak(10_000) / 2


def test_a_reader_sees_the_archive_as_it_was_when_it_began(mixer):
    for _ in range(5):
        mixer.hear(60)
    reader, expected = ArchiveReader(mixer.folder, Query()), mixer.stored
    rows = iter(reader)
    found = [next(rows)]
    mixer.hear(200)
    mixer.fill_files(2)
    assert numbers([*found, *rows]) == expected
    assert reader.problems == {}


def test_a_slow_reader_does_not_take_a_new_file_for_the_deleted_one_of_that_name(mixer):
    mixer.fill_files(1)
    reader, files = ArchiveReader(mixer.folder, Query()), mixer.files
    mixer.idle()
    mixer.idle(31 * DAY)
    mixer.fill_files(1)
    assert mixer.files == files
    assert (list(reader), reader.problems) == ([], {})


def test_reading_while_another_process_writes_compacts_and_deletes(mixer):
    mixer.limits = Limits(keep=200, max_size=10**9)
    mixer.fill_files(1)
    done = mixer.state_dir / "done"

    def write():
        try:
            for _ in range(500):
                mixer.hear(30)
        finally:
            done.touch()

    writer, newest = fork(write), 0
    try:
        while not done.exists():
            # The oldest files may go while we read. Whatever is left must be whole.
            found = mixer.numbers()
            assert found == sorted(set(found))
            newest = max([newest, *found])
            left = mixer.numbers()[:1]
            kept = [number for number in found if left and number >= left[0]]
            assert kept == list(range(newest + 1 - len(kept), newest + 1))
    finally:
        assert exit_code(writer) == 0
    assert mixer.numbers()[0] > 10_000


def test_a_reader_in_the_writers_process_leaves_the_writer_its_locks(mixer):
    mixer.hear()
    mixer.read()
    # If it found no lock, this other reader would delete the log that the writer is using.
    code = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(sys.argv[2]))"
    count = [sys.executable, "-c", code, mixer.files[0], "SELECT count(*) FROM journal"]
    assert subprocess.check_output(count) == b"(1,)\n"
    mixer.hear()
    assert subprocess.check_output(count) == b"(2,)\n"


def copy_of(mixer, place, leave_out=""):
    """Made by another process, as closing a file here would drop the writer's locks."""
    subprocess.run(["cp", "-r", mixer.folder, place / "copy"], check=True)
    for path in (place / "copy").glob(leave_out or "nothing"):
        path.unlink()
    return place / "copy"


@pytest.mark.parametrize("is_read_only", [False, True])
@pytest.mark.parametrize("taken", ["stopped", "running", "running, no index", "left in WAL mode"])
def test_a_copied_folder_can_be_read(mixer, place, taken, is_read_only):
    mixer.fill_files(2)
    for _ in range(3):
        mixer.hear(60)
    if not taken.startswith("running"):
        mixer.restart()
    if taken == "left in WAL mode":
        execute(mixer.files[-1], "PRAGMA journal_mode = WAL")
    copy = copy_of(mixer, place, "*-shm" if taken == "running, no index" else "")
    before = contents(copy)
    mixer.store.close()
    shutil.rmtree(mixer.state_dir)
    for path in copy, *copy.iterdir():
        path.chmod(0o555 if is_read_only else 0o777)

    (place / "tmp").mkdir()
    (place / "tmp").chmod(0o777)

    def check():
        tempfile.tempdir = str(place / "tmp")
        assert numbers(read(copy)) == mixer.stored

    as_ordinary_user(check)
    assert list((place / "tmp").iterdir()) == []
    assert contents(copy) == before or not is_read_only
