"""What a spool holds, gives back and forgets, while its disk is well."""

import random
import shutil
import sqlite3

import pytest

from aismixer.storage import database
from aismixer.storage.spool_file import STREAMS_AT_ONCE, count_held
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.records import Batch, Record
from aismixer.uplink.spans import MAX_STREAMS, Spans
from aismixer.uplink.wall_clock import WallClock
from tests.storage.spooling import FIRST_BOOT, batch
from tests.storage.support import execute

HOUR = 3_600_000


def test_records_come_back_as_they_were_after_a_restart(station):
    records = [
        Record(-5, ("!AIVDM,2,1,3,B,55,0*00", "!AIVDM,2,2,3,B,00,2*00"), 17, "юг", b"123456", True),
        Record(9, ("$GPGLL,5400.00,N",)),
    ]
    station.write(Batch(2**63 - 1, 2**40 - 2, records))
    station.restart()
    assert station.backlog() == [Batch(2**63 - 1, 2**40 - 2, records)]


@pytest.mark.parametrize("seed", range(3))
def test_it_holds_exactly_what_was_added_and_not_acknowledged(station, seed):
    chance, held, ends = random.Random(seed), {7: set(), 3: set()}, {7: 0, 3: 0}
    for _ in range(40):
        stream = chance.choice([7, 3])
        first = chance.randrange(ends[stream] + 1)
        acknowledged = stream, first, min(ends[stream], first + chance.randrange(30))
        again = chance.choice([0, 0, 5])  # A write that seemed to fail is given again.
        added = batch(max(0, ends[stream] - again), ends[stream] + chance.randint(1, 25), stream)
        ends[stream] = added.span.end
        held[stream] -= set(range(*acknowledged[1:]))
        held[stream] |= set(range(*added.span[1:]))
        written = station.write(added, acknowledged=[acknowledged])
        assert written.held == count_held(station.path) == len(held[7]) + len(held[3])
        skip = stream, chance.randrange(200), chance.randrange(400)
        found = station.numbers(stream, skip=[skip], limit=chance.choice([17, 1000]))
        assert found == sorted(held[stream] - set(range(*skip[1:])))
        if chance.random() < 0.2:
            station.restart()
    assert station.write(acknowledged=[(7, 0, 10**6), (3, 0, 10**6), (4, 0, 9)]).held == 0
    assert execute(station.path, "SELECT * FROM streams") == []
    assert (station.dropped, station.unreadable) == (0, 0)


def test_chunks_are_joined_into_batches_up_to_the_limit(station):
    station.fill(200)
    assert [each.span[1:] for each in station.backlog(limit=90)] == [(0, 90), (90, 180), (180, 200)]


def test_the_oldest_go_to_keep_it_within_its_size_and_are_counted(station):
    station.max_size = 10**6
    for first in range(0, 8000, 40):
        written = station.write(batch(first, first + 40, noise=240))
        assert station.size() <= station.max_size
    assert 2500 < written.held == 8000 - station.dropped < 6000
    assert station.numbers() == list(range(station.dropped, 8000))


def test_the_oldest_go_from_both_of_a_runs_streams_and_first_from_an_earlier_boot(station):
    station.write(batch(0, 40, stream=9, heard=HOUR))
    station.clock, station.max_size = FIRST_BOOT._replace(boot_id="boot 2"), 10**6
    for first in range(0, 4000, 40):
        station.write(*(batch(first, first + 40, stream, noise=240) for stream in (1, 2)))
    live, late = station.numbers(1), station.numbers(2)
    assert (station.numbers(9), live[-1], late[-1]) == ([], 3999, 3999)
    assert live[0] > 0
    assert abs(live[0] - late[0]) <= 40


def test_a_lower_max_size_and_a_delivered_backlog_give_the_room_back(station):
    station.fill(16_000, chunk=4, noise=240)
    station.max_size, room = 10**6, 10**6 - (288 << 10)
    station.write()
    station.restart()
    assert room - 10_000 < station.size() <= room
    station.write(acknowledged=[(1, 0, 16_000)])
    station.restart()
    assert station.size() < 10_000


def test_a_backlog_of_more_runs_than_either_end_remembers_is_sent_once(station):
    streams, sent = list(range(1, MAX_STREAMS + 10)), []
    station.write(*(batch(0, 1, stream) for stream in streams))
    assert len(station.backlog()) == STREAMS_AT_ONCE
    while backlog := station.backlog():
        sent += [each.stream for each in backlog]
        station.write(acknowledged=[each.span for each in backlog])
    assert sent == streams


def test_the_work_of_opening_reading_and_writing_does_not_grow_with_the_backlog(
    station, monkeypatch
):
    def counting(*args, real=database.connect, **options):
        connection = real(*args, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def work(middle, end):
        station.restart()
        steps.clear()
        station.write(batch(end, end + 1), acknowledged=[(1, middle - 3, middle - 1)])
        found = station.spool.oldest(Spans([batch(0, middle).span]), 10, station.clock)
        assert found.span[1:] == (middle, middle + 10)
        return len(steps)

    steps = []
    station.fill(40, chunk=1)
    monkeypatch.setattr(database, "connect", counting)
    little = work(20, 40)
    station.write(*(batch(n, n + 1) for n in range(41, 2000)))
    assert 0 < work(1000, 2000) < 1.2 * little


def test_a_restored_backup_gives_its_messages_their_old_numbers(station, place):
    station.fill(80)
    station.restart()
    shutil.copy(station.path, place / "backup")
    station.write(batch(0, 40, stream=2), acknowledged=[(1, 0, 80)])
    station.restart()
    shutil.copy(place / "backup", station.path)
    assert station.write(batch(0, 5, stream=3)).held == 85
    assert [each.span for each in station.backlog()] == [(1, 0, 80), (3, 0, 5)]


def test_a_reader_does_not_hold_up_a_write(station):
    station.fill(40)
    reader = sqlite3.connect(station.path, isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM chunks")
    assert station.write(batch(40, 50)).held == 50
    reader.close()


def test_data_use_adds_up_over_a_restart_a_deleted_file_a_day_and_a_month(station):
    def used(day, count):
        return station.write(used=DataUse(day, count, count)).data_use

    assert used(29, 5) == (29, 5, 5)
    station.restart()
    assert used(29, 2) == (29, 7, 7)
    database.remove(station.path)
    assert used(30, 1) == (30, 1, 8)
    station.restart()
    assert used(30, 0) == (30, 1, 8)
    assert used(31, 3) == (31, 3, 3)


def boot(number, after, is_certain=True):
    return WallClock(f"boot {number}", FIRST_BOOT.offset + after, is_certain)


def times(station):
    return [(record.heard, record.is_time_uncertain) for record in station.records(limit=1)]


def test_a_wrong_clock_does_not_matter_within_a_boot(station):
    station.clock = boot(1, -9 * HOUR, is_certain=False)
    station.write(batch(0, 2))
    station.restart()
    station.clock = boot(1, 5 * HOUR, is_certain=False)
    station.write()
    assert times(station) == [(0, False), (100, False)]


@pytest.mark.parametrize(("then", "now"), [(True, True), (True, False), (False, True)])
def test_after_a_reboot_the_wall_clock_gives_the_times_and_a_doubt_is_marked(station, then, now):
    station.clock = boot(1, 0, then)
    station.write(batch(0, 2))
    station.restart()
    station.clock = boot(2, HOUR, now)
    station.write()
    assert times(station) == [(-HOUR, not (then and now)), (100 - HOUR, not (then and now))]


def test_a_time_that_is_learned_holds_for_earlier_and_later_runs_of_that_boot(station):
    wrong = boot(1, -9 * HOUR, is_certain=False)
    for stream, station.clock in enumerate([wrong, FIRST_BOOT, wrong], 1):
        station.write(batch(stream, stream + 1, stream))
        station.restart()
    station.clock = boot(2, HOUR)
    assert times(station) == [(100 * n - HOUR, False) for n in (1, 2, 3)]


def test_a_clock_that_has_gone_back_keeps_the_order_and_spacing_and_puts_all_before_the_boot(
    station,
):
    station.write(batch(0, 1), batch(1, 2, heard=HOUR), batch(2, 3, heard=2 * HOUR))
    station.clock = boot(2, -9 * HOUR, is_certain=False)
    assert times(station) == [(-2 * HOUR, True), (-HOUR, True), (0, True)]
