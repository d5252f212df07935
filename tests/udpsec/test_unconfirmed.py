"""A station sends again what a hub refused for want of a session, and nothing else."""

import random

import pytest

from aismixer.health.counters import Counters
from aismixer.udpsec import wire
from aismixer.udpsec.backlog import MAX_MESSAGES, Held
from aismixer.udpsec.unconfirmed import KEPT_FOR, Unconfirmed
from tests.udpsec.test_station import LATENCY, Simulation


def connected(delay=LATENCY, **timing):
    simulation = Simulation(**timing)
    simulation.fate = lambda _: [delay]
    return simulation.run(8)


def forget(simulation):
    simulation.address += "'"


def is_exact(simulation):
    """Whether every message has arrived once and in order, with nothing counted as dropped."""
    numbers = simulation.run(10).numbers
    return numbers == list(range(simulation.sent)) and not simulation.counters.drops


@pytest.mark.parametrize("burst", [1, 2, 120])
@pytest.mark.parametrize("gap", [4, 6, 29.9, 30.1, 200])
@pytest.mark.parametrize("delay", [0.001, 0.03, 0.3])
def test_six_of_six_arrive_once_when_the_mapping_is_forgotten_before_each(delay, gap, burst):
    simulation = connected(delay)
    for _ in range(6):
        forget(simulation)
        simulation.hear(burst).run(gap)
    assert is_exact(simulation) and simulation.sent == 6 * burst


@pytest.mark.parametrize("gap", [0.7, 1, 2])
def test_messages_that_follow_each_other_closely_arrive_once(gap):
    simulation = connected()
    for _ in range(6):
        forget(simulation)
        simulation.hear().run(gap)
    assert is_exact(simulation)


def test_what_follows_the_refused_message_before_the_new_session_keeps_its_order():
    simulation = connected(0.3)
    forget(simulation)
    assert is_exact(simulation.run(5, rate=20))


@pytest.mark.parametrize("waking", [0.5, 1.5, 2.5])
def test_a_link_that_is_slow_to_wake_loses_nothing(waking):
    simulation = connected()
    for _ in range(6):
        forget(simulation)
        awake = simulation.now + waking
        simulation.fate = lambda _, awake=awake: [max(0, awake - simulation.now) + LATENCY]
        simulation.hear().run(20)
    assert is_exact(simulation)


def test_a_hint_that_is_later_than_usual_is_taken_for_the_last_packet():
    simulation = connected().hear().run(2)
    forget(simulation)
    simulation.spoil_next("hint", [0.8])
    assert is_exact(simulation.hear(2))


def test_a_busy_station_loses_nothing_and_repeats_only_its_margin():
    simulation = connected().run(2, rate=100)
    forget(simulation)
    numbers = simulation.run(2, rate=100).run(1).numbers
    assert set(numbers) == set(range(400)) and len(numbers) - 400 <= 8


def test_a_lost_hint_costs_no_message():
    simulation = connected()
    forget(simulation)
    simulation.spoil_next("hint", [])
    assert is_exact(simulation.hear())


@pytest.mark.parametrize("kind", ["hello", "answer", "pong"])
def test_a_lost_handshake_packet_costs_no_message(kind):
    simulation = connected()
    forget(simulation)
    simulation.spoil_next(kind, [])
    assert is_exact(simulation.hear())


def test_a_message_that_arrived_after_a_silence_is_not_repeated_with_the_next():
    simulation = connected().hear().run(2)
    forget(simulation)
    assert is_exact(simulation.hear()) and simulation.counters.totals["resent"] == 1


@pytest.mark.parametrize("rate", [1, 20])
@pytest.mark.parametrize("delay", [0.001, 0.03, 0.3])
def test_forged_hints_repeat_no_message(delay, rate):
    simulation, dice = connected(delay), random.Random(rate)
    for _ in range(200):
        simulation.to_station(wire.NO_SESSION)
        simulation.hear(dice.randint(0, 2)).run(dice.expovariate(rate))
    assert is_exact(simulation) and not simulation.counters.totals["resent"]


def test_a_forged_hint_in_the_middle_of_a_rekey_repeats_no_message():
    simulation = connected(session_refresh_interval=12)
    while len(simulation.packets("hello")) < 2:
        simulation.hear().run(0.02)
    simulation.to_station(wire.NO_SESSION)
    assert is_exact(simulation)


def test_a_replayed_pong_does_not_pass_for_proof_of_delivery():
    simulation = connected()
    forget(simulation)
    simulation.hear()
    for _ in range(30):
        simulation.run(0.01).to_station(simulation.packets("pong")[0])
    assert is_exact(simulation)


def test_refused_messages_are_counted_if_no_session_ever_comes():
    simulation = connected()
    forget(simulation)
    simulation.fate = lambda kind: [] if kind == "hello" else [LATENCY]
    assert simulation.hear(3).run(120).counters.drops == {"too_old": 3}


def test_the_copies_are_bounded_and_only_a_doubted_one_is_missed():
    counters = Counters()
    unconfirmed = Unconfirmed(counters)

    def send(count, now):
        for _ in range(count):
            unconfirmed.note_packet(now, Held(now, None, b"x"))

    send(MAX_MESSAGES + 5, 0)
    assert not counters.drops
    send(1, KEPT_FOR + 1)
    unconfirmed.doubt(KEPT_FOR + 1, 0.1)
    send(MAX_MESSAGES + 4, KEPT_FOR + 1)
    assert len(unconfirmed.take()) == MAX_MESSAGES and counters.drops == {"backlog_full": 5}
