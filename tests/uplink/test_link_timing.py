"""Delays, timeouts and costs on a simulated link. No real time is measured."""

import pytest

from tests.uplink.world import STEP, World

KBIT = 1000 / 8


@pytest.mark.parametrize("batch", [0, 1, 5])
def test_a_live_message_waits_no_longer_than_its_batch(batch):
    world = World()
    world.station.batch_time = batch
    world.run(30)
    world.check()
    assert batch <= max(world.delays(since=1)) <= batch + 2 * STEP + 1e-6


def test_live_traffic_goes_first_during_a_backfill_over_256_kbit():
    world = World(speed=256 * KBIT, latency=0.05)
    world.hear(15_000)
    world.outage(12)
    world.run(12)
    assert 0 < world.station.session.backlog < 10_000
    world.check()
    assert max(world.delays(since=12)) <= 3
    assert {row.message.is_late for row in world.hub.archive if row.number < 15_000} == {True}
    assert {r.message.is_late for r in world.hub.archive if world.heard[r.number] > 12} == {False}


def test_a_short_break_leaves_no_gap_in_live_traffic():
    world = World()
    world.run(5)
    world.outage(5)
    world.run(5)
    world.check()
    assert [row.number for row in world.hub.archive] == list(range(len(world.heard)))
    assert not any(row.message.is_late for row in world.hub.archive)


def test_a_link_slower_than_the_traffic_stays_up_and_what_waited_shows_its_age():
    world = World(rate=150, speed=16 * KBIT)
    world.outage(8)
    world.run(90)
    assert world.station.session.backlog > 0
    assert (world.left_at, world.overdue_at) == ([], [])
    world.speed = 1e9
    world.check(tolerance=0.5)


@pytest.mark.parametrize("after", [10.0, 11.3, 12.6, 13.9])
def test_a_silent_hub_is_left_after_ten_seconds(after):
    world = World()
    world.run(after)
    world.is_silent = True
    world.run(12)
    assert len(world.left_at) == 1
    assert 5 < world.left_at[0] - after <= 11.2


@pytest.mark.parametrize(("rate", "within"), [(10, 25.2), (0, 45.2)])
def test_a_hub_notices_a_vanished_station(rate, within):
    world = World(rate=rate)
    world.run(40.5)
    assert 15 <= world.hub.session.overdue_at - world.now <= within


def test_an_idle_link_stays_up_on_under_30_mb_a_month():
    world = World(rate=0)
    world.run(60)
    before = world.bytes
    world.run(1200)
    assert (world.left_at, world.overdue_at) == ([], [])
    bare_acknowledgements = 52 * 1200 / 30
    assert 0 < (world.bytes - before + bare_acknowledgements) / 1200 * 31 * 86_400 < 30e6


def test_a_hub_that_cannot_keep_is_not_left_and_says_so():
    world = World()
    world.hub.is_keeping = False
    world.run(40)
    assert (world.left_at, world.station.session.hub_is_keeping) == ([], False)
    assert len(world.station.buffer) == len(world.heard)
    world.check()
    assert world.station.session.hub_is_keeping
