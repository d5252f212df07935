"""A station counts the messages that its hub never got."""

import random

import pytest

from aismixer.health.drops import Drop
from aismixer.udpsec import wire
from aismixer.udpsec.tally import Tally
from tests.udpsec.test_station import LATENCY, Simulation


@pytest.mark.parametrize("rate", [1, 20])
@pytest.mark.parametrize("seed", range(3))
def test_every_message_lost_on_the_way_is_counted_once(seed, rate):
    simulation, dice = Simulation().run(1), random.Random(seed)
    simulation.fate = lambda _: [LATENCY] * dice.choice([0, 1, 1, 1, 2])
    simulation.run(60, rate).fate = lambda _: [LATENCY]
    lost = simulation.run(35).sent - len(simulation.got)
    assert lost > 0
    assert simulation.counters.drops == {"lossy_link": lost}


def test_what_a_short_outage_swallowed_is_counted_when_the_link_is_back():
    simulation = Simulation().run(10, rate=20)
    simulation.fate = lambda _: []
    simulation.run(15, rate=20).fate = lambda _: [LATENCY]
    assert simulation.run(5, rate=20).counters.drops == {"lossy_link": 300}


def test_a_message_that_a_ping_overtakes_is_not_lost():
    simulation = Simulation().run(10)
    simulation.spoil_next("nmea", [1.0])
    pings = len(simulation.packets("ping"))
    simulation.hear().run(5)
    assert len(simulation.packets("ping")) == pings + 2
    assert (simulation.numbers, simulation.counters.drops) == ([0], {})


def test_a_message_that_could_not_leave_is_counted_only_for_that():
    simulation = Simulation().run(1)
    simulation.spoil_next("nmea", [])
    simulation.hear(3).station.note_unsent(Drop.SEND_BUFFER_FULL)
    assert simulation.run(70).counters.drops == {"send_buffer_full": 1}


def test_no_more_can_be_lost_than_was_sent():
    tally = Tally(sent=4)
    assert [tally.newly_lost(1000) for _ in range(3)] == [0, 4, 0]


@pytest.mark.parametrize("value", [None, True, -1, 1.0, "1", [1], 1 << 64])
def test_an_invalid_count_is_ignored(value):
    assert wire.count_in({"sent": value}, "sent") == 0
