"""A station with a list of hubs: when it leaves one, and when it returns."""

import asyncio
import socket

import pytest

from aismixer.ingress.uplink_connection import Connection
from aismixer.runtime.recorder import Recorder
from aismixer.uplink.packing import ProtocolError
from tests.support.uplink import in_network, soon

LINK = "uplink:hub"


async def two_hubs(network):
    """The first is behind a wire. Each has a port and a key of its own."""
    first = await network.hub("first", archive={}).start()
    second = await network.hub("second", archive={}).start()
    wire = await network.wire(first)
    return first, wire, second, network.station(second, host=[wire.entry, second.entry])


def make_sick(hub, monkeypatch):
    """It welcomes a station, and hangs up at the station's next frame."""
    handle = Connection._handle

    def refuse(connection, event):
        if connection.station in hub.service.context.known_stations():
            raise ProtocolError("it is sick")
        handle(connection, event)

    monkeypatch.setattr(Connection, "_handle", refuse)


@in_network
async def test_the_second_hub_is_left_alone_while_the_first_is_well(network):
    first, _, second, station = await two_hubs(network)
    await station.start()
    await station.hear(range(100), every=0.3)
    await first.live.has(range(100))
    assert not any(second.port_row.totals.values())


@pytest.mark.parametrize("fault", ["killed", "silent", "frozen"])
@pytest.mark.parametrize("after", [6.0, 7.3])
@in_network
async def test_a_failed_hub_is_left_within_15_s_and_nothing_is_lost(network, fault, after):
    first, wire, second, station = await two_hubs(network)
    await station.start()
    hearing = station.keep_hearing(range(120))
    await asyncio.sleep(after)
    if fault == "killed":
        await first.kill()
    elif fault == "silent":
        wire.is_silent = True
    else:
        wire.delay = 3600
    await soon(lambda: second.live.lines, within=15)
    await hearing
    await station.drained()
    assert {*first.archived(), *second.archived()} == set(range(120))
    row = station.link
    assert (row.code, row.uplink.hub) == ("fallback_hub", second.address)
    assert wire.address in row.reason


@in_network
async def test_going_to_the_second_hub_and_back_doubles_nothing(network):
    first, wire, second, station = await two_hubs(network)
    await station.start()
    hearing = station.keep_hearing(range(200))
    await asyncio.sleep(7)
    await first.stop()
    await station.connected(second, within=3)
    await asyncio.sleep(7)
    await first.start()
    await station.connected(wire, within=12)
    await hearing
    await station.drained()
    assert second.archived()
    assert sorted(first.archived() + second.archived()) == list(range(200))
    assert sorted(first.live.numbers + second.live.numbers) == list(range(200))
    assert (station.link.code, station.link.last_outage) == ("working", None)


@in_network
async def test_a_station_does_not_return_to_a_hub_that_cannot_record(network, monkeypatch):
    first, wire, second, station = await two_hubs(network)
    await first.stop()
    await station.start()
    await station.connected(second)
    assert station.link.last_outage is None, "the second hub had not been tried yet"
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "is_keeping", lambda it: it is second.service.pipeline.recorder)
        await first.start()
        await station.hear(range(35), every=1)
        assert first.all.lines == []
        assert f"the hub at {wire.address} cannot record" in station.link.reason
    await station.connected(wire, within=11)


@in_network
async def test_a_hub_that_only_greets_is_left_and_seldom_tried_again(network, monkeypatch):
    first, _, second, station = await two_hubs(network)
    make_sick(first, monkeypatch)
    await station.start()
    await station.hear(range(120), every=1)
    await second.live.has(range(120))
    assert first.port_row.totals["connections"] == 3


@in_network
async def test_a_sole_hub_that_only_greets_is_one_fault_and_costs_little(
    network, monkeypatch, caplog
):
    hub = await network.hub().start()
    with monkeypatch.context() as patch:
        make_sick(hub, patch)
        station = await network.station(hub).start()
        await station.hear([1])
        row = await station.shows(LINK, state="down", within=10)
        assert row.code == "hub_refuses" and "it is sick" in row.reason
        await asyncio.sleep(200)
        assert hub.port_row.totals["connections"] < 80
        assert caplog.text.count("uplink:hub is down") == 1
    await hub.all.has([1])
    await soon(lambda: station.report().verdict == "ok", within=10)


@in_network
async def test_with_no_hub_the_reason_tells_of_each(network):
    dead, stranger = network.hub("dead"), await network.hub("other", knows=()).start()
    station = await network.station(dead, host=[dead.entry, stranger.entry]).start()
    row = await station.shows(LINK, state="down", within=3)
    assert dead.address in row.reason and "has not authorised" in row.reason


@in_network
async def test_a_name_that_does_not_resolve_is_passed_over_until_it_does(network, monkeypatch):
    _, wire, second, station = await two_hubs(network)
    names, look_up = {"second.invalid": "127.0.0.1"}, socket.getaddrinfo

    def getaddrinfo(host, *args, flags=0, **options):
        host = host if flags else names.get(host, host)
        return look_up(host, *args, flags=socket.AI_NUMERICHOST, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    hosts = [{**wire.entry, "host": "first.invalid"}, "second.invalid"]
    await station.with_uplink(host=hosts).start()
    row = await station.shows(LINK, code="fallback_hub")
    assert row.uplink.hub == f"second.invalid:{second.port}" and "first.invalid" in row.reason
    names["first.invalid"] = "127.0.0.1"
    await soon(lambda: station.link.uplink.hub == f"first.invalid:{wire.port}", within=15)


@in_network
async def test_a_stop_in_the_middle_of_a_return_leaves_no_connection_open(network):
    first, second = network.hub("first"), await network.hub("second").start()
    wire = await network.wire(second)
    station = await network.station(first, host=[first.entry, wire.entry]).start()
    await station.connected(wire)
    await first.start()
    wire.delay = 3
    station.keep_hearing(range(100))
    known = first.service.context.stations.known["pier_4"]
    await soon(lambda: known.connections)
    await asyncio.sleep(0.5)
    await station.kill()
    await soon(lambda: not known.connections, within=1)
