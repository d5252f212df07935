"""What a station makes of a link that fails without a word, and of a clock that was wrong."""

import random

import pytest

from aismixer.egress.udpsec import LOSSY_FROM
from aismixer.udpsec.station import PING_AFTER
from tests.udpsec.test_backlog import tagged
from tests.udpsec.test_station import EPOCH, LATENCY, World


def test_a_busy_station_soon_finds_a_silent_hub():
    world = World().run(1)
    world.fate = lambda _: []
    assert world.run(11, rate=20).station.is_unanswered(world.now)


@pytest.mark.parametrize(("rate", "pings"), [(1, 4), (10, 1200 / PING_AFTER), (100, 60)])
def test_pings_stay_a_small_share_of_the_traffic(rate, pings):
    assert len(World().run(120, rate).packets("ping")) == pytest.approx(pings, abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_loss_is_seen_and_then_forgotten(seed):
    world, dice = World().run(1), random.Random(seed)
    world.fate = lambda _: [LATENCY] if dice.random() > 0.2 else []
    assert any(world.run(5, 20).station.answered.count(False) >= LOSSY_FROM for _ in range(12))
    world.fate = lambda _: [LATENCY]
    assert all(world.run(60, rate=20).station.answered)


def test_neither_an_outage_nor_a_slow_link_passes_for_loss():
    world = World().run(10, rate=20)
    world.fate = lambda _: []
    world.run(20, rate=20).fate = lambda _: [1.5]
    answered = world.run(30, rate=20).station.answered
    assert answered and all(answered)


@pytest.mark.parametrize(
    ("step", "stamp", "arrives_as"),
    [
        (-86400, -86400, "s:roof,c:{epoch}"),
        (86400, 86400, "s:roof,c:{epoch}"),
        (-86400, -500, "c:{stamp},s:roof"),
        (0, -1, "c:{stamp},s:roof"),
    ],
    ids=["behind", "ahead", "another clock", "right clock"],
)
def test_a_held_message_loses_the_time_that_our_wrong_clock_gave_it(step, stamp, arrives_as):
    world = World()
    world.station_step = step
    world.station.send(tagged(f"c:{EPOCH + stamp},s:roof"), world.now, EPOCH + step + 0.5)
    world.station_step = 0.5
    expected = tagged(arrives_as.format(epoch=EPOCH, stamp=EPOCH + stamp))
    assert world.run(5).got == [expected.rstrip()]


@pytest.mark.parametrize("wrong_for", range(20, 25))
def test_a_hello_with_the_wrong_time_is_not_repeated_once_the_clock_is_set(wrong_for):
    world = World()
    world.station_step = -86400
    world.run(wrong_for, rate=2).station_step = 0
    assert world.run(1.2, rate=2).station.is_connected
