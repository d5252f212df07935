"""The spooler with real threads and a real spool, and no hub."""

import asyncio
import threading
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from aismixer.egress import uplink_spooler
from aismixer.egress.uplink_spooler import Spooler
from aismixer.health import storage_reasons
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.storage import database
from aismixer.storage.faults import StorageFault
from aismixer.storage.spool import Spool
from aismixer.storage.spool_file import count_held
from aismixer.system import time_sync
from aismixer.uplink.frames import VERSION, Welcome
from aismixer.uplink.records import Record
from aismixer.uplink.spans import Span, Spans
from aismixer.uplink.timing import milliseconds
from tests.storage.support import number_in, reception
from tests.support.clock import FakeClock, run_in_fake_time, until

LONG = 120


class Running:
    """A spooler, and what a test does to it."""

    def __init__(self, state_dir, clock):
        self.path, self.clock, self.counters = state_dir / "spool/hub.sqlite", clock, Counters()
        spool = SimpleNamespace(max_size=10**6)
        settings = SimpleNamespace(state_dir=state_dir, spool_file=self.path, spool=spool)
        self.spooler = Spooler(lambda: settings, clock, self.counters)
        self.buffer = self.spooler.buffer

    @property
    def code(self):
        fault = self.spooler.fault(self.clock.monotonic())
        return fault and fault.code

    def hear(self, numbers, noise=12):
        now = self.clock.monotonic()
        for number in numbers:
            self.buffer.add(Record(milliseconds(now), reception(number, noise=noise)[0]), now)

    async def shows(self, code):
        await until(lambda: self.code == code, LONG, every=0.05)

    async def saved(self):
        await until(lambda: not self.buffer.has_changes, LONG, every=0.05)

    async def records(self):
        sent, records = Spans(), []
        while batch := await self.spooler.oldest(sent.copy, 1000):
            sent.add(batch.span)
            records += batch.records
        return records

    async def numbers(self):
        return [number_in(record.sentences[0]) for record in await self.records()]


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """Fake time runs on while a thread works, and a loaded machine is not a slow disk."""
    monkeypatch.setattr(uplink_spooler, "SLOW_AFTER", 50)
    monkeypatch.setattr(uplink_spooler, "READ_TIME", 60)


@pytest.fixture
def running(tmp_path, clock):
    @asynccontextmanager
    async def run(folder="state", clock=clock):
        station = Running(tmp_path / folder, clock)
        task = asyncio.create_task(station.spooler.run())
        try:
            yield station
            await station.spooler.finish()
        finally:
            task.cancel()
            station.spooler.close()

    return run


def test_messages_are_saved_every_four_seconds_and_an_idle_spool_is_left_alone(
    running, clock, monkeypatch
):
    async def at_once(call):
        writes.append(clock.monotonic())
        return call()

    async def scenario():
        async with running() as station:
            for number in range(20):
                await asyncio.sleep(1.001)
                station.hear([number])
                assert count_held(station.path) >= number - 3
            await asyncio.sleep(500)
            assert [round(each - writes[0]) for each in writes] == list(range(0, 28, 4))

    writes = []
    monkeypatch.setattr(uplink_spooler, "in_thread", at_once)
    run_in_fake_time(scenario(), clock)


def test_a_stop_saves_everything_and_the_next_run_has_the_backlog_and_the_data_use(running, clock):
    async def scenario():
        async with running() as station:
            station.hear(range(9000))
            station.spooler.count_bytes(70)
            station.buffer.release(Span(station.buffer.live_stream, 0, 8990))
        async with running() as station:
            station.spooler.count_bytes(7)
            station.hear([9000])
            await station.saved()
            assert (len(station.buffer), station.spooler.data_use[1:]) == (11, (77, 77))
            assert await station.numbers() == list(range(8990, 9001))

    run_in_fake_time(scenario(), clock)


def test_what_is_dropped_and_what_is_deleted_are_counted(running, clock):
    async def scenario():
        async with running() as station:
            station.hear(range(5000), noise=240)
            await station.saved()
            held = len(station.buffer)
            assert station.counters.drops == {Drop.SPOOL_FULL: 5000 - held}
            database.remove(station.path)
            assert await station.numbers() == []
            await until(lambda: not station.buffer, LONG, every=0.05)
            assert station.counters.drops[Drop.SPOOL_DAMAGED] == held

    run_in_fake_time(scenario(), clock)


def test_with_no_disk_it_runs_from_memory_says_so_and_heals(running, clock, tmp_path):
    async def scenario():
        async with running("disk/state") as station:
            station.hear(range(10))
            await station.shows("disk_missing")
            assert await station.numbers() == list(range(10))
            station.buffer.release(Span(station.buffer.live_stream, 0, 4))
            (tmp_path / "disk").mkdir()
            await station.shows(None)
            assert (count_held(station.path), len(station.buffer)) == (6, 6)
            assert not station.counters.drops

    run_in_fake_time(scenario(), clock)


def test_a_disk_that_is_short_of_room_takes_nothing_but_still_forgets(running, clock, monkeypatch):
    async def scenario():
        async with running() as station:
            station.hear(range(5))
            await station.saved()
            with monkeypatch.context() as patch:
                patch.setattr(Spool, "_has_room", lambda _: False)
                station.hear(range(5, 10))
                station.buffer.release(Span(station.buffer.live_stream, 0, 2))
                await station.shows("disk_full")
                assert (count_held(station.path), len(station.buffer)) == (3, 8)
                assert await station.numbers() == list(range(2, 10))
            await station.shows(None)
            assert count_held(station.path) == len(station.buffer) == 8

    run_in_fake_time(scenario(), clock)


@pytest.mark.parametrize("method", ["write", "oldest"])
def test_a_disk_that_hangs_does_not_hold_back_what_is_in_memory(
    running, clock, monkeypatch, method
):
    def hang(*args):
        is_hanging.set()
        is_back.wait()
        return real(*args)

    async def scenario():
        async with running() as station:
            station.hear([0])
            await station.saved()
            monkeypatch.setattr(Spool, method, hang)
            if method == "write":
                station.hear([1])
                await until(is_hanging.is_set, LONG)
            reading = asyncio.create_task(station.numbers())
            await until(is_hanging.is_set, LONG)
            if method == "oldest":
                station.hear([1])
            await asyncio.sleep(0.01)
            clock.advance(uplink_spooler.READ_TIME)
            assert (await reading, station.code) == ([1], "disk_slow")
            is_back.set()
            await station.saved()
            await station.shows(None)
            assert await station.numbers() == [0, 1]

    real, is_hanging, is_back = getattr(Spool, method), threading.Event(), threading.Event()
    try:
        run_in_fake_time(scenario(), clock)
    finally:
        is_back.set()


def test_a_disk_that_is_always_slow_is_one_fault(running, clock, monkeypatch):
    async def slowly(call):
        await asyncio.sleep(delay)
        return call()

    async def scenario():
        nonlocal delay
        async with running() as station:
            await station.shows("disk_slow")
            for _ in range(200):
                await asyncio.sleep(1)
                assert station.code == "disk_slow"
            delay = 0
            await station.shows(None)

    delay = uplink_spooler.SLOW_AFTER + 1
    monkeypatch.setattr(uplink_spooler, "in_thread", slowly)
    run_in_fake_time(scenario(), clock)


def test_a_backlog_that_cannot_be_read_shows_though_writes_work(running, clock, monkeypatch):
    def fail(*_):
        raise StorageFault(storage_reasons.disk_error("state", "disk I/O error"))

    async def scenario():
        async with running() as station:
            station.hear([0])
            await station.saved()
            with monkeypatch.context() as patch:
                patch.setattr(Spool, "oldest", fail)
                assert await station.numbers() == []
                station.hear([1])
                await station.saved()
                assert station.code == "disk_error"
            assert (await station.numbers(), station.code) == ([0, 1], None)

    monkeypatch.setattr(uplink_spooler, "UNREADABLE_FOR", LONG)
    run_in_fake_time(scenario(), clock)


@pytest.mark.parametrize("is_prompt", [True, False], ids=["a reload", "a second mixer"])
def test_a_spool_that_is_in_use_is_taken_over(running, clock, monkeypatch, is_prompt):
    async def scenario():
        before = running()
        first = await before.__aenter__()
        first.hear([0])
        await first.saved()
        async with running() as second:
            second.hear([2])
            first.hear([1])
            await asyncio.sleep(1 if is_prompt else LONG + 1)
            await second.shows(None if is_prompt else "state_dir_in_use")
            assert await second.numbers() == [2]
            await before.__aexit__(None, None, None)
            await second.saved()
            assert (await second.numbers(), second.code) == ([0, 1, 2], None)

    monkeypatch.setattr(uplink_spooler, "HAND_OVER_TIME", LONG)
    monkeypatch.setattr(uplink_spooler, "_HAND_OVER_POLL", 4)
    run_in_fake_time(scenario(), clock)


def test_a_station_with_no_time_server_keeps_ages_over_a_reboot_by_its_hubs_clock(
    running, monkeypatch
):
    async def boot(name, clock, true_time, numbers):
        monkeypatch.setattr(time_sync, "boot_id", lambda: name)
        clock.unix_offset = 0
        async with running(clock=clock) as station:
            began = clock.monotonic()
            station.hear(numbers)
            await station.saved()
            station.spooler.learn_time(Welcome(VERSION, 1000 * true_time, True, True), began)
            records = await station.records()
        return [(round(began - each.heard / 1000), each.is_time_uncertain) for each in records]

    monkeypatch.setattr(time_sync, "is_synchronised", lambda: False)
    first, second = FakeClock(5000.0), FakeClock(20.0)
    run_in_fake_time(boot("one", first, 1_800_000_000, [0]), first)
    ages = run_in_fake_time(boot("two", second, 1_800_003_600, [1]), second)
    assert ages == [(3600, False), (0, False)]
