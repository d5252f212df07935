"""Late is never live: where a backlog goes at a hub, and along a chain of hubs."""

import asyncio
import json

from aismixer.demo.messages import position_report
from aismixer.egress import uplink_spooler
from tests.support.ais import numbered
from tests.support.net import free_port
from tests.support.uplink import LOCAL, in_network, soon


def at(mmsi, lat):
    return b"".join(position_report(mmsi, lat, 10, 10, 0, 0).sentences("A", 0))


async def chain(network):
    """The station pier_4 sends to the hub `middle`, and that to `top`. None is started."""
    top = network.hub("top", knows=["middle"], archive={})
    middle = network.hub("middle").link_to(top)
    return network.station(middle), middle, top


@in_network
async def test_a_late_message_goes_only_where_max_age_admits_it_and_keeps_its_time(network):
    hub, minute = network.hub(archive={}), network.outlet("minute", max_age=60)
    hub.configure(forwarders=[*hub.config["forwarders"], minute.entry])
    station, times = await network.station(hub).start(), []
    for number, wait in enumerate([70, 30, 0]):
        times.append(network.clock.time())
        await station.hear([number])
        await asyncio.sleep(wait)
    await hub.start()
    await station.drained()
    assert (hub.live.numbers, minute.numbers, hub.all.numbers) == ([2], [1, 2], [0, 1, 2])
    for heard, (recorded, sender, _) in zip(times, hub.receptions(), strict=True):
        assert abs(recorded / 1000 - heard) < 0.1 and sender.source == "udpsec:pier_4"
    assert {line[3:13] for line in hub.all.lines} == {b"%d" % heard for heard in times}
    assert hub.row("udp:live").drops == {"late": 2} and hub.report().verdict == "ok"


@in_network
async def test_a_late_position_never_reaches_the_vessels(network):
    hub = network.hub(http={"listen_ip": LOCAL, "listen_port": free_port()})
    station = await network.station(hub).start()
    station.send(at(211000001, 54), at(211000002, 54))
    await asyncio.sleep(30)
    station.send(at(211000001, 55))
    await hub.start()
    await soon(lambda: len(hub.all.lines) == 3)
    vessels = [(each.mmsi, each.position[0]) for each in hub.service.chart().positions()]
    assert vessels == [(211000001, 55)]


@in_network
async def test_a_late_message_does_not_suppress_the_same_one_live(network):
    hub = network.hub()
    station = await network.station(hub).start()
    await station.hear([1])
    await asyncio.sleep(15)
    await hub.start()
    await hub.all.has([1])
    await hub.hear([1])
    await hub.live.has([1])


@in_network
async def test_age_and_origin_carry_across_a_chain(network):
    station, middle, top = await chain(network)
    as_json = network.outlet("json", format="json", max_age=None)
    top.configure(forwarders=[top.live.entry, top.all.entry, as_json.entry])
    await station.start()
    heard = network.clock.time()
    await station.hear([1])
    await asyncio.sleep(40)
    await middle.start()
    await station.drained()
    await middle.stop()
    await asyncio.sleep(40)
    await top.start()
    await middle.start()
    await station.hear([2])
    await top.all.has([1, 2])
    await middle.drained()

    assert top.live.numbers == [2] and all(b"s:pier_4" in line for line in top.all.lines)
    recorded, sender, _ = top.receptions()[0]
    assert abs(recorded / 1000 - heard) < 0.2
    assert (sender.source, sender.origin) == ("udpsec:middle", "pier_4")
    senders = {(each["source"], each["origin"]) for each in map(json.loads, as_json.lines)}
    assert senders == {("udpsec:middle", "pier_4")}


@in_network
async def test_a_middle_hub_acknowledges_only_what_its_spool_has(network, monkeypatch):
    station, middle, top = await chain(network)
    with monkeypatch.context() as patch:
        patch.setattr(uplink_spooler, "WRITE_INTERVAL", 30)
        await middle.start()
        await station.start()
        await station.hear(range(10))
        await middle.live.has(range(10))
        await asyncio.sleep(15)
        assert station.link.queued == 10
        await station.drained()
        await station.hear(range(10, 20))
        await asyncio.sleep(15)
        await middle.kill()
    await top.start()
    await middle.start()
    await top.all.has(range(20))


@in_network
async def test_a_loop_of_hubs_is_stopped_and_shows_in_the_verdict(network):
    east, west = network.hub("east", knows=["west"]), network.hub("west", knows=["east"])
    await east.link_to(west).start()
    await west.link_to(east).start()
    east.send(numbered(1))
    row = await east.shows("udpsec:west", code="loop")
    report = east.report()
    assert row.drops == {"loop": 1} and report.verdict == "check"
    assert "already passed through this hub" in report.summary
    await asyncio.sleep(70)
    assert east.all.numbers == west.all.numbers == [1]
    assert east.report().verdict == "ok"
