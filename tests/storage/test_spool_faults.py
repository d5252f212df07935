"""A spool under kills, damage, and a disk that fails."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing, suppress

import pytest

from aismixer.storage import database
from aismixer.storage.faults import StorageFault
from aismixer.storage.spool import Spool
from aismixer.uplink.spans import Spans
from tests.storage.spooling import Station, batch
from tests.storage.support import (
    as_ordinary_user,
    contents,
    damage_at_random,
    execute,
    exit_code,
    fork,
    in_child,
    on_small_disk,
)


def set_aside(station):
    return sorted(path.name for path in station.path.parent.glob("*.damaged"))


def write_until_killed(station, stream, pipe):
    """Write `step` adds ten messages, and forgets seven. A byte is sent before each."""
    for step in range(10**6):
        os.write(pipe, b".")
        station.write(
            batch(10 * step, 10 * step + 10, stream), acknowledged=[(stream, 0, 7 * step)]
        )
        if step % 3 == 2:
            station.restart()


def test_after_a_kill_it_holds_what_the_last_write_left(place):
    chance = random.Random(0)
    for stream in range(1, 25):
        station = Station(place / str(stream // 4))  # Some kills come as the file is made.
        reading, writing = os.pipe()
        child = fork(lambda: write_until_killed(station, stream, writing))  # noqa: B023
        os.close(writing)
        with os.fdopen(reading, "rb", buffering=0) as pipe:
            dots = b"".join(pipe.read(1) for _ in range(chance.choice([1, 1, 2, 6])))
            time.sleep(chance.uniform(0, 0.008))
            os.kill(child, signal.SIGKILL)
            assert exit_code(child) == -signal.SIGKILL
            begun = len(dots + pipe.read())
        outcomes = [list(range(7 * max(0, done - 1), 10 * done)) for done in (begun - 1, begun)]
        assert station.numbers(stream) in outcomes
        assert station.write().held == len(station.records())
        station.spool.close()
        assert (set_aside(station), station.unreadable) == ([], 0)


def test_writes_that_a_size_limit_cuts_short_are_held_once_when_given_again(station):
    def write():
        chance, faults, end = random.Random(0), 0, 0
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        for _ in range(150):
            limit = chance.choice([most, chance.randrange(8000), chance.randrange(80_000)])
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, most))
            try:
                station.write(batch(end, end + 30), acknowledged=[(1, 0, end // 2)])
                end += 30
            except StorageFault:
                faults += 1
                assert limit != most, "it did not heal"
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        assert 15 < faults < 135
        held = station.write(batch(end, end + 30), acknowledged=[(1, 0, end // 2)]).held
        assert station.numbers() == list(range(end + 30 - held, end + 30))
        assert (held, station.unreadable) == (end + 30 - end // 2, 0)

    in_child(write)


@pytest.mark.parametrize("what", [".", "spool", "spool/hub.sqlite"])
def test_what_is_deleted_is_counted_once_and_made_again(station, what):
    station.fill(80)
    path = station.state_dir / what
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert station.backlog() == []
    assert station.write(batch(80, 90)).held == 10
    station.restart()
    assert (station.numbers(), station.unreadable) == (list(range(80, 90)), 80)


@pytest.mark.parametrize(
    "change", ["data = zeroblob(50)", "data = 'text'", "size = 39", "key = key + 1, size = 39"]
)
def test_a_damaged_chunk_costs_only_its_own_messages(station, change):
    station.fill(120)
    execute(station.path, f"UPDATE chunks SET {change} WHERE key % 1024 = 40")
    assert station.numbers() == [*range(40), *range(80, 120)]
    assert station.write(acknowledged=[(1, 0, 40), (1, 80, 120)]).held == 0
    assert (station.unreadable, set_aside(station)) == (39 if "39" in change else 40, [])


def test_a_chunk_is_never_sent_under_other_numbers(station):
    station.fill(40)
    execute(station.path, "UPDATE streams SET stream = 2")
    assert station.backlog() == []
    assert (station.write().held, station.unreadable) == (0, 40)


def test_the_acknowledged_part_of_a_damaged_chunk_is_no_loss(station):
    station.fill(40)
    execute(station.path, "UPDATE chunks SET data = zeroblob(50)")
    assert (station.write(acknowledged=[(1, 0, 30)]).held, station.unreadable) == (0, 10)


@pytest.mark.parametrize("place_of_damage", ["middle", "end"])
def test_a_bad_page_costs_only_what_it_held(station, place_of_damage):
    station.fill(4000, chunk=10)
    station.restart()
    data = bytearray(station.path.read_bytes())
    if place_of_damage == "end":
        del data[-1024:]
    else:
        ((chunk,),) = execute(station.path, "SELECT data FROM chunks LIMIT 1 OFFSET 200")
        at = data.rindex(chunk) // 1024 * 1024
        data[at : at + 1024] = bytes(1024)
    station.path.write_bytes(data)
    station.numbers()
    held, numbers = station.write().held, station.numbers()
    assert 3900 < held == len(numbers) == 4000 - station.unreadable < 4000
    assert set_aside(station) == ["hub.sqlite.damaged"]
    assert station.path.with_name("hub.sqlite.damaged").read_bytes()[1024:] == data[1024:]


@pytest.mark.parametrize("make", [lambda path: path.write_text("mine"), os.mkdir, os.mkfifo])
def test_something_else_in_its_place_is_set_aside_and_shows_as_a_loss(station, make):
    station.path.parent.mkdir(parents=True)
    make(station.path)
    assert station.fill(40).held == 40
    assert (set_aside(station), station.unreadable) == (["hub.sqlite.damaged"], 1)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE streams SET id = 1 << 40",
        "UPDATE streams SET offset = 1 << 62",
        "UPDATE streams SET held = -40",
        "UPDATE chunks SET size = 1 << 50",
        "UPDATE data_use SET today = (1 << 62) - 1 + (1 << 62)",
        "DELETE FROM data_use",
        "DROP TABLE chunks",
    ],
)
def test_a_value_that_cannot_be_right_is_damage(station, statement):
    station.fill(40)
    station.restart()
    execute(station.path, statement)
    station.write(batch(40, 50))
    assert station.numbers()[-10:] == list(range(40, 50))
    assert set_aside(station) == ["hub.sqlite.damaged"]


def test_no_damage_gives_a_wrong_message_or_stops_the_spool_for_good(station, place):
    station.fill(300, chunk=10)
    station.write(batch(0, 30, stream=2))
    station.spool.close()
    chance, whole = random.Random(0), station.path.read_bytes()
    for number in range(60):
        copy = Station(place / str(number))
        copy.path.parent.mkdir(parents=True)
        copy.path.write_bytes(whole)
        damage_at_random(copy.path, chance)
        try:
            copy.write(batch(0, 5, stream=3), acknowledged=[(1, 0, 15)])
        except StorageFault as fault:
            assert fault.reason.code == "later_format"
        else:
            copy.numbers(1)
            copy.write(batch(0, 5, stream=4))
            assert copy.numbers(4) == list(range(5))
        copy.spool.close()
        shutil.rmtree(copy.state_dir)


def test_a_later_versions_file_is_left_alone(station):
    station.fill(40)
    station.restart()
    execute(station.path, "PRAGMA user_version = 2")
    before = contents(station.path.parent)
    assert station.fault(batch(40, 50)) == "later_format"
    assert contents(station.path.parent) == before
    station.path.unlink()
    assert station.write(batch(40, 50)).held == 10


def test_a_file_that_another_program_has_locked_is_a_fault_that_heals(station, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT", 0.01)
    station.fill(40)
    with closing(sqlite3.connect(station.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert station.fault(batch(40, 50)) == "disk_error"
        assert station.numbers() == list(range(40))
    assert (station.write(batch(40, 50)).held, station.unreadable) == (50, 0)


def test_a_successor_is_kept_out_until_the_close_and_another_uplink_is_not(station):
    station.fill(40)
    successor, other = Station(station.state_dir), Station(station.state_dir)
    other.spool = Spool(station.path.with_stem("other"))
    assert (successor.fault(), other.write().held) == ("state_dir_in_use", 0)
    station.spool.close()
    assert station.fault() == "disk_error"
    assert successor.write().held == 40
    successor.spool.close()
    other.spool.close()


def test_a_disk_that_goes_and_comes_back(place):
    (place / "disk").mkdir()
    station = Station(place / "disk/state")
    station.fill(40)
    (place / "disk").rename(place / "away")
    assert station.fault(batch(40, 50)) == "disk_missing"
    assert not (place / "disk").exists()
    (place / "away").rename(place / "disk")
    station.write(batch(40, 50))
    assert (station.numbers(), station.unreadable) == (list(range(50)), 0)
    station.spool.close()


def test_a_read_only_folder_is_a_fault_that_heals(place):
    def check():
        station = Station(place / "state")
        station.fill(40)
        station.restart()
        paths = [station.state_dir, *station.state_dir.rglob("*")]
        for path in paths:
            path.chmod(0o555)
        assert station.fault(batch(40, 50)) == "disk_read_only"
        for path in paths:
            path.chmod(0o755)
        assert station.write(batch(40, 50)).held == 50

    as_ordinary_user(check)


def fill_the_disk(folder):
    station, other = Station(folder / "state"), folder / "other"
    station.fill(4000)
    with other.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))
    for _ in range(3):
        try:
            assert not station.write(batch(4000, 4040), acknowledged=[(1, 0, 100)]).had_room
        except StorageFault as fault:
            assert fault.reason.code == "disk_full"
        assert station.spool.oldest(Spans(), 10, station.clock).first in (0, 100)
    os.truncate(other, other.stat().st_size - 300_000)
    written = station.write(batch(4000, 4040), acknowledged=[(1, 0, 200)])
    assert (written.had_room, written.held) == (False, 3800)
    other.unlink()
    assert station.write(batch(4000, 4040)).had_room
    assert (station.numbers(), station.unreadable) == (list(range(200, 4040)), 0)


def test_on_a_full_disk_the_backlog_can_still_be_sent_and_nothing_is_lost(place):
    on_small_disk(fill_the_disk, place, 8)
