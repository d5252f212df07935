"""What a hub shows of a station that has an uplink."""

import asyncio
import socket

import pytest

from aismixer import __version__
from aismixer.ingress.stations import MAX_CONNECTIONS
from aismixer.uplink import send_buffer
from tests.support.net import udp_socket
from tests.support.uplink import LOCAL, in_network, soon

ROW = "udpsec:pier_4"


def connections(hub):
    return hub.service.context.stations.known["pier_4"].connections


@in_network
async def test_the_row_has_the_version_the_lag_and_the_bytes(network):
    hub, station = await network.pair(batch=2)
    await station.hear(range(350), every=0.2)
    await station.drained()
    row, own = hub.row(ROW), station.link.uplink
    assert (row.state, row.total, row.uplink.version) == ("receiving", 350, __version__)
    assert row.uplink.lag == pytest.approx(2, abs=0.1) and row.uplink.backlog == 0
    assert 2000 < row.uplink.bytes_today <= own.bytes_today == own.bytes_this_month
    assert row.totals["bytes"] == pytest.approx(own.bytes_today, rel=0.2)
    assert [(each.name, each.state) for each in row.inputs] == [("udp:roof", "receiving")]


@in_network
async def test_both_ends_show_a_backlog_as_progress_with_the_time_left(network):
    hub = network.hub()
    wire = await network.wire(hub)
    station = await network.station(wire).start()
    await station.hear(range(1500), every=0.001)
    await asyncio.sleep(15)
    wire.delay = 0.5
    await hub.start()
    await soon(lambda: (figures := hub.row(ROW).uplink) and (figures.progress or 0) > 0.5)
    rows, began = [hub.row(ROW), station.link], network.clock.monotonic()
    await hub.all.has(range(1500))
    took = network.clock.monotonic() - began
    for row in rows:
        assert row.code == "backfilling" and "% done, about" in row.reason
        assert 0 < row.uplink.backlog < 750 and row.uplink.time_left == pytest.approx(took, abs=3)
    await soon(lambda: hub.row(ROW).uplink.progress is None, within=5)
    assert (hub.row(ROW).uplink.backlog, hub.report().verdict) == (0, "ok")


@pytest.mark.parametrize(("idle_for", "within"), [(0, 30), (25, 30), (100, 50)])
@in_network
async def test_a_station_that_vanishes_is_noticed(network, idle_for, within):
    hub = await network.hub().start()
    wire = await network.wire(hub)
    station = await network.station(wire).start()
    await station.hear(range(20), every=0.2)
    await asyncio.sleep(idle_for)
    assert hub.row(ROW).state != "down"
    wire.is_silent = True
    await hub.shows(ROW, state="down", code="station_silent", within=within)
    assert hub.report().verdict == "fault" and connections(hub) == []
    wire.is_silent = False
    await soon(lambda: hub.row(ROW).state != "down", within=15)


@in_network
async def test_a_station_that_stops_is_down_only_if_it_stays_away(network):
    hub, station = await network.pair()
    await station.stop()
    await asyncio.sleep(8)
    await station.start()
    await asyncio.sleep(15)
    assert hub.row(ROW).last_outage is None
    await station.stop()
    await hub.shows(ROW, state="down", within=11)


@in_network
async def test_a_station_that_connects_again_replaces_its_old_connection(network):
    hub = await network.hub().start()
    wire = await network.wire(hub)
    station = await network.station(hub, host=[wire.entry, hub.entry]).start()
    hearing = station.keep_hearing(range(150))
    await asyncio.sleep(6)
    (old,) = connections(hub)
    wire.is_silent = True
    await station.connected(hub, within=15)
    (new,) = connections(hub)
    assert new is not old and old.stream.sock.fileno() == -1
    await hearing
    await hub.all.has(range(150))
    assert hub.row(ROW).last_outage is None


@in_network
async def test_a_mixer_and_a_feeder_share_a_name_and_neither_hides_the_others_fault(network):
    hub, station = await network.pair({"archive": {}})
    feeder = network.feeder(hub, "feeder", key="pier_4")
    with udp_socket(LOCAL, feeder.roof):
        await feeder.start()
        await hub.shows(ROW, code="station_input_down")
        await station.hear([1])
        await asyncio.sleep(5)
        row = hub.row(ROW)
        assert row.code == "station_input_down" and "udp:feeder" in row.reason
        assert {each.name for each in row.inputs} == {"udp:roof", "udp:feeder"}
    await hub.shows(ROW, state="receiving")
    await feeder.hear([2])
    await feeder.stop()
    await asyncio.sleep(40)
    row = hub.row(ROW)
    assert row.state != "down" and [each.name for each in row.inputs] == ["udp:roof"]
    assert hub.archived() == [1, 2]


@in_network
async def test_a_udpsec_feeder_of_the_same_name_leaves_the_uplinks_figures(network):
    hub = network.hub()
    await hub.configure(sec_inputs=[hub.listener]).start()
    await network.station(hub).start()
    await network.station(hub, "old", key="pier_4", station_id="pier_4", type="udpsec").start()
    await asyncio.sleep(35)
    assert hub.row(ROW).uplink.version == __version__


@in_network
async def test_one_name_has_only_so_many_connections(network):
    hub = await network.hub().start()
    for number in range(MAX_CONNECTIONS + 1):
        await network.station(hub, f"copy{number}", key="pier_4", station_id="pier_4").start()
    await asyncio.sleep(3)
    assert len(connections(hub)) == MAX_CONNECTIONS


@in_network
async def test_a_stations_input_that_is_down_is_the_hubs_fault_too(network):
    hub, station = await network.pair()
    station.config["udp_inputs"][0]["expect_within"] = 5
    await station.reload()
    row = await hub.shows(ROW, state="down", code="station_input_down", within=10)
    assert "udp:roof" in row.reason
    await station.hear([1])
    await hub.shows(ROW, state="receiving", within=4)


@in_network
async def test_a_station_with_no_disk_says_so_at_both_ends(network):
    hub = await network.hub().start()
    station = network.station(hub)
    (station.folder / "state").write_text("a file, where the folder should be")
    await station.start()
    await station.hear([1])
    await hub.live.has([1])
    await station.shows("uplink:hub", code="spool_in_memory")
    assert "runs from memory" in (await hub.shows(ROW, code="station_spool")).reason
    assert hub.report().verdict == station.report().verdict == "check"
    (station.folder / "state").unlink()
    await soon(lambda: hub.report().verdict == station.report().verdict == "ok")


@in_network
async def test_a_full_spool_shows_at_the_hub(network, monkeypatch):
    monkeypatch.setattr(send_buffer, "MAX_UNSAVED", 10)
    hub = network.hub()
    station = await network.station(hub).start()
    await station.hear(range(50))
    await hub.start()
    assert "spool is full" in (await hub.shows(ROW, code="station_spool")).reason


@in_network
async def test_the_ports_id_labels_what_comes_by_it(network):
    hub, station = await network.pair()
    await hub.reload(uplink_inputs=[{**hub.listener, "id": "coast"}])
    await asyncio.sleep(1)
    await station.hear([1])
    assert b"s:coast" in (await soon(lambda: hub.live.lines))[0]


@in_network
async def test_allow_from_holds_for_connections_that_are_open_too(network):
    hub, station = await network.pair(source_ip="127.0.0.9")
    stranger = network.dial(hub, "127.0.0.9")
    await asyncio.sleep(1)
    await hub.reload(uplink_inputs=[{**hub.listener, "allow_from": [LOCAL]}])
    assert stranger.recv(1, socket.MSG_DONTWAIT) == b""
    await station.shows("uplink:hub", state="down", within=10)
    assert hub.port_row.drops["denied"] and "127.0.0.9" in hub.port_row.reason
    await station.with_uplink(source_ip=LOCAL).reload()
    await station.connected()
