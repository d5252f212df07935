"""A clean stop or a reload at either end of an uplink, with traffic flowing all the while."""

import asyncio

import pytest

from aismixer.runtime.recorder import Recorder
from tests.support.net import free_port
from tests.support.uplink import LOCAL, in_network, soon

SENT = range(100)
with_and_without_archive = pytest.mark.parametrize(
    "config", [{"archive": {}}, {}], ids=["archive", "no archive"]
)


async def in_traffic(station, *changes):
    hearing = station.keep_hearing(SENT)
    for change in changes:
        await asyncio.sleep(5.3)
        await change()
    await hearing
    await asyncio.sleep(10)


def assert_each_once(*hubs):
    assert sorted(number for hub in hubs for number in hub.live.numbers) == list(SENT)
    assert sorted(number for hub in hubs for number in hub.all.numbers) == list(SENT)
    if "archive" in hubs[0].config:
        assert sorted(number for hub in hubs for number in hub.archived()) == list(SENT)


@with_and_without_archive
@in_network
async def test_the_hub_restarts(network, config):
    hub, station = await network.pair(config)

    async def restart():
        await hub.stop()
        await hub.start()

    await in_traffic(station, restart, restart)
    assert_each_once(hub)


@with_and_without_archive
@in_network
async def test_the_station_restarts(network, config):
    hub, station = await network.pair(config)
    for start in range(0, 100, 25):
        await station.hear(SENT[start : start + 25], every=0.1)
        began = network.clock.monotonic()
        await station.stop()
        assert network.clock.monotonic() - began < 1
        await station.start()
        assert station.link.queued == 0
    await asyncio.sleep(10)
    assert_each_once(hub)


@in_network
async def test_a_stopping_station_sends_its_last_messages_to_a_hub_that_cannot_record(
    network, monkeypatch
):
    monkeypatch.setattr(Recorder, "is_keeping", lambda _: False)
    hub, station = await network.pair({"archive": {}})
    await station.hear([1])
    assert station.link.code == "hub_not_recording"
    await station.stop()
    await hub.live.has([1])


@with_and_without_archive
@in_network
async def test_reloads_that_need_no_new_connection(network, config):
    hub, station = await network.pair(config)
    await in_traffic(
        station,
        lambda: station.with_uplink(batch=0.1, spool={"max_size": "5MB"}).reload(debug=False),
        lambda: hub.reload(uplink_inputs=[{**hub.listener, "allow_from": ["127.0.0.0/8"]}]),
    )
    assert_each_once(hub)
    assert hub.port_row.totals["connections"] == 1
    await station.hear([100])
    await hub.live.has(range(101), within=0.25)


@with_and_without_archive
@in_network
async def test_a_reload_to_another_hub_and_back(network, config):
    hub, station = await network.pair(config)
    other = await network.hub("other", **config).start()
    await in_traffic(
        station, lambda: station.link_to(other).reload(), lambda: station.link_to(hub).reload()
    )
    assert other.live.lines
    assert_each_once(hub, other)
    assert (station.report().verdict, station.link.queued) == ("ok", 0)


@in_network
async def test_a_backlog_follows_a_change_of_host(network):
    hub = await network.hub().start()
    station = await network.station(network.hub("dead")).start()
    await station.hear(SENT, every=0.2)
    await station.link_to(hub).reload()
    await hub.all.has(SENT)
    await station.drained()
    assert station.report().verdict == "ok"


@in_network
async def test_reloads_in_quick_succession_hand_the_spool_on_with_nothing_lost(network):
    hub = network.hub()
    station = await network.station(hub).start()
    for start in range(0, 100, 20):
        await station.hear(SENT[start : start + 20])
        await station.with_uplink(source_ip=f"127.0.0.{1 + start}").reload()
    await hub.start()
    await hub.all.has(SENT)


@with_and_without_archive
@in_network
async def test_the_hub_reopens_its_port(network, config):
    hub, station = await network.pair(config)
    hub.listener["listen_ip"] = "127.0.0.2"

    async def move_and_return():
        await hub.reload()
        await hub.reload(uplink_inputs=[{**hub.listener, "listen_ip": LOCAL}])

    await in_traffic(station, move_and_return)
    assert_each_once(hub)


@pytest.mark.parametrize("after", [5.0, 5.25, 5.6])
@in_network
async def test_a_hub_stops_being_one_and_becomes_one_again(network, after):
    hub, station = await network.pair({"archive": {}})
    hearing = station.keep_hearing(SENT)
    network.dial(hub)
    await asyncio.sleep(after)
    await hub.reload(uplink_inputs=[])
    await asyncio.sleep(2)
    await hub.reload(uplink_inputs=[hub.listener])
    await hearing
    await station.drained()
    assert_each_once(hub)


@with_and_without_archive
@in_network
async def test_one_word_moves_a_station_from_udpsec_to_the_uplink_and_back(network, config):
    hub = network.hub(**config)
    await hub.configure(sec_inputs=[hub.listener]).start()
    station = await network.station(hub, type="udpsec").start()
    rows = []

    async def move(kind):
        rows.append(hub.row("udpsec:pier_4"))
        await station.with_uplink(type=kind).reload()

    await in_traffic(station, lambda: move("uplink"), lambda: move("udpsec"))
    await asyncio.sleep(45)
    rows.append(hub.row("udpsec:pier_4"))
    assert_each_once(hub)
    assert [row.uplink is not None for row in rows] == [False, True, False]
    assert rows[-1].last_outage is None and rows[-1].state != "down"


@in_network
async def test_an_idle_station_that_moves_to_another_port_of_its_hub_is_never_down(network):
    hub = network.hub()
    other_port = {**hub.listener, "listen_port": free_port()}
    await hub.configure(uplink_inputs=[hub.listener, other_port]).start()
    station = await network.station(hub).start()
    await asyncio.sleep(15)
    await station.with_uplink(port=other_port["listen_port"]).reload()
    await asyncio.sleep(15)
    await station.with_uplink(port=hub.port).reload()
    await asyncio.sleep(45)
    row = hub.row("udpsec:pier_4")
    assert (row.state, row.last_outage) == ("quiet", None)


@in_network
async def test_a_hub_that_gets_a_new_key_proves_that_one(network):
    hub, station = await network.pair()
    other = network.hub("other")
    await hub.reload(private_key_file=str(other.folder / "keys/aismixer_private.pem"))
    await station.with_uplink(remote_public_key=other.entry["remote_public_key"]).reload()
    await soon(lambda: hub.port_row.totals["connections"] == 2)
