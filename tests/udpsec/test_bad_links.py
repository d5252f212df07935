"""What a station makes of a link that fails without a word, and of a clock that was wrong."""

import random

import pytest

from aismixer.clock import Instant
from aismixer.egress.udpsec import LOSSY_FROM
from aismixer.udpsec.station import PING_AFTER
from tests.udpsec.test_backlog import tagged
from tests.udpsec.test_station import EPOCH, LATENCY, Simulation


def test_a_busy_station_soon_finds_a_silent_hub():
    simulation = Simulation().run(1)
    simulation.fate = lambda _: []
    assert simulation.run(11, rate=20).station.is_unanswered(simulation.now)


@pytest.mark.parametrize(("rate", "pings"), [(1, 4), (10, 1200 / PING_AFTER), (100, 60)])
def test_pings_stay_a_small_share_of_the_traffic(rate, pings):
    assert len(Simulation().run(120, rate).packets("ping")) == pytest.approx(pings, abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_loss_is_seen_and_then_forgotten(seed):
    simulation, dice = Simulation().run(1), random.Random(seed)
    simulation.fate = lambda _: [LATENCY] if dice.random() > 0.2 else []
    assert any(simulation.run(5, 20).station.answered.count(False) >= LOSSY_FROM for _ in range(12))
    simulation.fate = lambda _: [LATENCY]
    assert all(simulation.run(60, rate=20).station.answered)


def test_neither_an_outage_nor_a_slow_link_passes_for_loss():
    simulation = Simulation().run(10, rate=20)
    simulation.fate = lambda _: []
    simulation.run(20, rate=20).fate = lambda _: [1.5]
    answered = simulation.run(30, rate=20).station.answered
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
    simulation = Simulation()
    simulation.station_step = step
    simulation.station.send(tagged(f"c:{EPOCH + stamp},s:roof"), simulation.now, EPOCH + step + 0.5)
    simulation.station_step = 0.5
    expected = tagged(arrives_as.format(epoch=EPOCH, stamp=EPOCH + stamp))
    assert simulation.run(5).got == [expected.rstrip()]


@pytest.mark.parametrize("step", [-86400, 86400])
@pytest.mark.parametrize("has_session", [False, True])
def test_a_clock_that_is_set_between_hearing_and_sending_leaves_no_wrong_time(step, has_session):
    simulation = Simulation().run(5 if has_session else 0)
    now, wall = simulation.clocks
    heard = Instant(now - 1, wall - 1 + step)
    packets = simulation.station.send(tagged(f"c:{int(heard.unix)},s:roof"), now, wall, heard)
    simulation.carry_up(packets)
    assert simulation.run(5).got == [tagged(f"s:roof,c:{int(wall) - 1}").rstrip()]


@pytest.mark.parametrize("wrong_for", range(20, 25))
def test_a_hello_with_the_wrong_time_is_not_repeated_once_the_clock_is_set(wrong_for):
    simulation = Simulation()
    simulation.station_step = -86400
    simulation.run(wrong_for, rate=2).station_step = 0
    assert simulation.run(1.2, rate=2).station.is_connected
