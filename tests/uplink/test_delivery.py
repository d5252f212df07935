"""Through any fault, each message reaches the archive once, with the time at which it was heard."""

import random
from contextlib import closing

import pytest

from aismixer.health.drops import Drop
from aismixer.storage.spool import Spool
from aismixer.uplink import send_buffer, spans
from aismixer.uplink.data_use import DataUse
from tests.uplink.world import World


def cut(world):
    world.outage(15)


def blip(world):
    world.hang_up()


def silence(world):
    world.is_silent = True
    world.run(25)
    world.is_silent = False


def stall(world):
    world.is_silent = True
    world.run(3)
    world.is_silent = False


def hub_killed(world):
    world.hub.restart()


def hub_disk_full(world):
    world.hub.is_keeping = False
    world.run(20)
    world.hub.is_keeping = True


def hub_killed_while_full(world):
    world.hub.is_keeping = False
    world.run(6)
    world.hub.restart()
    world.run(6)
    world.hub.is_keeping = True


def station_restarted(world):
    world.station.stop_cleanly()
    world.station.restart()


def station_rebooted(world):
    world.station.reboot()


def station_disk_fails(world):
    world.station.has_disk = False
    world.run(5)
    world.outage(12)
    world.run(5)
    world.station.has_disk = True


def backup_restored(world):
    backup = world.station.backup()
    rate = world.rate
    world.settle()
    world.station.disk, world.rate = backup, rate
    world.station.restart()


def late_traffic(world):
    world.hear(150, age=3600)


FAULTS = [
    *(cut, blip, silence, stall, hub_killed, hub_disk_full, hub_killed_while_full),
    *(station_restarted, station_rebooted, station_disk_fails, backup_restored, late_traffic),
]


@pytest.mark.parametrize("backlog", [0, 1500])
@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_in_live_traffic_or_in_a_backfill(fault, backlog):
    world = World(speed=4000)
    world.hear(backlog)
    world.outage(12)
    world.run(7.3)
    assert (world.station.session.backlog > 0) == (backlog > 0)
    fault(world)
    world.run(5)
    world.check()


@pytest.mark.parametrize("seed", range(20))
def test_faults_at_random(seed):
    rng, world = random.Random(seed), World(rate=3)
    world.station.batch_time = rng.choice([0, 1, 5])
    for _ in range(12):
        world.speed, world.latency = rng.choice([2000, 32_000, 1e9]), rng.uniform(0, 0.3)
        rng.choice(FAULTS)(world)
        world.run(rng.uniform(0, 8))
    world.check(tolerance=0.6)


def test_the_real_spool_does_as_its_stand_in(tmp_path):
    class RealDisk(Spool):
        def write(self, changes, clock):
            return super().write(changes, DataUse(), clock, 10**9).held

    with closing(RealDisk(tmp_path / "spool/hub.sqlite")) as disk:
        world = World(speed=4000, disk=disk)
        for fault in (late_traffic, cut, station_rebooted, hub_killed, station_restarted):
            fault(world)
            world.run(2)
        world.check()
        assert disk.write(world.station.buffer.changes(), world.station.wall_clock) == 0


def test_the_station_counts_each_message_as_sent_once():
    world = World()
    for fault in (cut, hub_killed, hub_disk_full, blip, late_traffic, station_disk_fails):
        world.run(6)
        fault(world)
    world.check()
    counters, session = world.station.counters, world.station.session
    assert (counters.totals["sent"], counters.drops) == (len(world.heard), {})
    assert (session.in_flight, session.backlog) == (0, 0)


def test_a_killed_station_loses_only_its_last_seconds():
    world = World()
    world.outage(23.9)
    world.station.restart()
    world.check(lost=[number for number, heard in enumerate(world.heard) if heard > 23.9 - 5])


def test_a_hub_that_has_lost_its_receipts_repeats_only_what_it_had_not_acknowledged():
    world = World()
    world.run(60)
    held, world.hub.receipts = len(world.station.buffer), spans.Spans()
    world.hub.restart()
    world.settle()
    assert {row.number for row in world.hub.archive} == set(range(len(world.heard)))
    assert len(world.hub.archive) - len(world.heard) <= held <= 100


def test_a_station_with_no_disk_keeps_the_newest_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr(send_buffer, "MAX_UNSAVED", 300)
    world = World()
    world.station.has_disk, world.is_cut = False, True
    world.run(50)
    dropped = len(world.heard) - 300
    world.check(lost=range(dropped))
    assert world.station.counters.drops == {Drop.SPOOL_FULL: dropped}


def test_a_backlog_from_more_restarts_than_there_are_receipts():
    world = World(rate=0)
    for _ in range(spans.MAX_STREAMS + 50):
        world.hear(1)
        station_restarted(world)
    world.latency = 0
    world.run(30)
    world.hang_up()
    world.check()


def test_a_link_that_fails_again_and_again_during_a_backfill():
    world = World(rate=0.5, speed=1000)
    world.hear(300)
    for _ in range(80):
        world.outage(14)
        world.run(1.5)
    assert world.station.session.backlog > 300
    world.speed = 1e9
    world.check(tolerance=0.5)


@pytest.mark.parametrize("rate", [1 - 200e-6, 1 + 200e-6])
def test_clocks_that_drift_apart(rate):
    world = World(rate=0.1)
    world.station.clock_rate = rate
    world.run(1500)
    world.check(tolerance=0.2)


@pytest.mark.parametrize("rate", [11 / 12, 13 / 12])
def test_a_clock_that_is_slewed_as_fast_as_chrony_does_makes_nothing_late(rate):
    world = World(rate=1)
    world.station.clock_rate = rate
    world.run(240)
    world.check(tolerance=2)
    assert not any(row.message.is_late for row in world.hub.archive)


def test_traffic_is_soon_live_again_after_a_suspend():
    world = World(rate=0)
    world.run(11)
    world.station.clock_rate = 0
    world.run(20)
    world.station.clock_rate, world.rate = 1, 2
    world.run(30)
    world.settle()
    assert not world.overdue_at
    assert max(world.time_error(r) for r in world.hub.archive if r.came_at > 38) < 0.3


@pytest.mark.parametrize("error", [-1_800_000_000, -3600, 10**9])
def test_a_wrong_wall_clock_spoils_no_time_once_a_hub_has_been_reached(error):
    world = World(rate=2)
    world.station.reboot(error)
    world.outage(30)
    world.run(5)
    world.outage(30)
    world.station.reboot(-error)
    world.run(5)
    world.check()
    assert not any(row.message.is_time_uncertain for row in world.hub.archive)


@pytest.mark.parametrize("error", [-1_800_000_000, -5, 10**9])
def test_what_was_heard_in_a_boot_that_never_knew_the_time_is_late_and_says_so(error):
    world = World(rate=2)
    world.station.reboot(error)
    world.outage(3)
    world.station.reboot()
    world.settle()
    messages = [row.message for row in world.hub.archive]
    assert len(messages) == len(world.heard)
    assert all(each.is_late and each.is_time_uncertain for each in messages)
    assert max(each.heard.monotonic for each in messages) < 3.3
