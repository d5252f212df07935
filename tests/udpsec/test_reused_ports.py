"""A router gives a station a public port at which the hub still holds some other session."""

import pytest

from aismixer.udpsec import hub as hub_module
from aismixer.udpsec import wire
from aismixer.udpsec.hub import OVERDUE_AFTER
from tests.support.plain_udpsec import PlainStation
from tests.support.udpsec import HUB, OTHER, OTHER_KEY, STATION, STATION_KEY
from tests.udpsec.test_hub import EPOCH, HubHarness
from tests.udpsec.test_unconfirmed import connected, is_exact

HINT = wire.NO_SESSION
FORGED = wire.DATA + bytes(60)
HOLDERS = [("pier_4", STATION_KEY), ("other", OTHER_KEY)]


def occupy(simulation, address, name, key, confirm=True):
    """Another process shakes hands from this address, and then says no more."""
    simulation.hub.authorize({"pier_4": STATION, "other": OTHER})
    clocks = simulation.clocks
    holder = PlainStation(name, key, HUB, lambda: int(clocks[1]))
    answer = simulation.hub.receive(holder.hello(), address, *clocks).reply
    if confirm:
        simulation.hub.receive(holder.confirm(answer), address, *clocks)


@pytest.mark.parametrize("burst", [1, 120])
@pytest.mark.parametrize("gap", [2, 6, 29.9, 100])
def test_a_station_that_returns_to_its_earlier_ports_loses_nothing(gap, burst):
    simulation = connected()
    for simulation.address in "babcab":
        simulation.hear(burst).run(gap)
    assert is_exact(simulation) and set(simulation.refusals) == {"no_session"}


def test_a_busy_station_that_returns_loses_nothing():
    simulation = connected()
    for simulation.address in "baba":
        simulation.run(2, rate=100)
    assert set(simulation.run(1).numbers) == set(range(800))
    assert set(simulation.refusals) == {"no_session"}


@pytest.mark.parametrize("confirm", [True, False], ids=["active", "pending"])
@pytest.mark.parametrize("holder", HOLDERS, ids=["same name", "another station"])
def test_taking_over_a_port_that_was_in_use_a_moment_ago_loses_nothing(holder, confirm):
    simulation = connected()
    occupy(simulation, "b", *holder, confirm)
    simulation.address = "b"
    assert is_exact(simulation.hear(3)) and set(simulation.refusals) == {"no_session"}


@pytest.mark.parametrize("holder", HOLDERS, ids=["same name", "another station"])
def test_a_restarted_station_takes_over_a_port_with_its_hello(holder):
    simulation = connected()
    occupy(simulation, "b", *holder)
    simulation.address = "b"
    simulation.new_station()
    assert is_exact(simulation.hear(3)) and not simulation.refusals


def test_two_stations_that_swap_ports_are_both_hinted():
    harness = HubHarness()
    other = harness.connect("b", "кей", OTHER_KEY)
    harness.refuses(harness.station.nmea(), "no_session", "b", HINT)
    harness.connect("b")  # The hub no longer has the keys of `other`.
    harness.refuses(other.nmea(), "no_session", "a", HINT)


def test_an_overdue_session_does_not_hold_its_port_against_unknown_keys():
    harness = HubHarness()
    harness.now = OVERDUE_AFTER - 1
    harness.refuses(FORGED, "undecryptable")
    harness.now = OVERDUE_AFTER
    harness.refuses(FORGED, "no_session", reply=HINT)
    harness.refuses(FORGED, "no_session")
    assert harness.send(harness.station.nmea()).payload


def test_forged_and_replayed_packets_draw_no_hint_for_two_processes_with_one_name():
    harness = HubHarness()
    twin = harness.connect("b")
    too_old = twin.nmea(timestamp=EPOCH - 240)
    for _ in range(5):
        delivered = twin.nmea()
        assert harness.send(delivered, "b").payload and harness.send(harness.station.nmea()).payload
        for packet in (delivered, too_old, twin.nmea(source_id="кей"), FORGED):
            harness.now += 7
            harness.state.expire(harness.now)
            harness.refuses(packet, "undecryptable")
        harness.refuses(FORGED, "undecryptable", "b")


def test_a_diverted_packet_ends_neither_session_and_is_not_used_up():
    harness = HubHarness()
    packet = harness.connect("b").nmea()
    harness.refuses(packet, "no_session", "a", HINT)
    assert harness.send(packet, "b").payload and harness.send(harness.station.nmea()).payload
    harness.now = 1
    harness.refuses(packet, "undecryptable")
    harness.refuses(FORGED, "undecryptable", "b")


@pytest.mark.parametrize(
    ("addresses", "size", "extra"), [(1, 60, 2 * 15), (30, 60, 10 * 15), (1, 60_000, 2 * 4)]
)
def test_a_flood_of_forged_data_costs_few_extra_decryptions(monkeypatch, addresses, size, extra):
    harness, tries, unseal = HubHarness(), [], wire.unseal
    for address in range(60):
        harness.connect(address)
    monkeypatch.setattr(hub_module, "MAX_SEARCHED", 15)
    monkeypatch.setattr(wire, "unseal", lambda *args: tries.append(1) or unseal(*args))
    for number in range(100):
        harness.refuses(wire.DATA + bytes(size), "undecryptable", number % addresses)
    assert len(tries) == 100 + extra
