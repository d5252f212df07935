"""What a station's uplink delivers, and what it says of itself."""

import asyncio
import logging

import pytest

from aismixer.egress.uplink_spooler import Spooler
from tests.support.ais import numbered, other_nmea, sentence
from tests.support.net import udp_socket
from tests.support.uplink import in_network, soon

OWN_SHIP = sentence(f"1,1,,A,1{'7':0>27},0", "AIVDO")
PARTS = [sentence(f"2,1,3,B,5{'0' * 55},0"), sentence(f"2,2,3,B,{'0' * 15},2")]
GPS = other_nmea("GPGLL,5400.00,N,01000.00,E")


def untagged(lines):
    return [line.rpartition(b"\\")[2].strip() for each in lines for line in each.splitlines()]


async def relayed(hub, station, *datagrams):
    station.send(*datagrams)
    await asyncio.sleep(0.1)
    await station.drained()
    return hub.live.lines


@pytest.mark.parametrize("batch", [0, 1, 5])
@in_network
async def test_a_live_message_waits_for_company_no_longer_than_batch(network, batch):
    hub, station = await network.pair(batch=batch)
    await station.hear([1])
    if batch:
        await asyncio.sleep(batch - 0.2)
        assert hub.live.lines == []
    await hub.live.has([1], within=0.35)


@in_network
async def test_an_outage_is_a_fault_that_loses_nothing(network, caplog):
    caplog.set_level(logging.INFO)
    hub, station = await network.pair({"archive": {}})
    await hub.stop()
    await station.hear(range(300), every=0.2)
    row = station.link
    assert (row.state, row.code, row.queued, row.drops) == ("down", "cannot_connect", 300, {})
    assert "300 messages kept for later" in row.reason and 59 < row.age < 62
    assert station.report().verdict == "fault"

    await hub.start()
    await station.drained()
    assert hub.archived() == hub.all.numbers == list(range(300))
    assert station.report().verdict == "ok" and station.link.totals["sent"] == 300
    assert caplog.text.count("uplink:hub is down") == caplog.text.count("uplink:hub is back") == 1


@in_network
async def test_a_short_break_is_no_fault_and_leaves_no_gap_in_the_live_feed(network):
    hub = await network.hub().start()
    wire = await network.wire(hub)
    station = await network.station(wire).start()
    hearing = station.keep_hearing(range(100))
    for _ in range(3):
        await asyncio.sleep(6.3)
        wire.cut()
    await hearing
    await hub.live.has(range(100))
    assert wire.dialled == 4 and station.link.last_outage is None


@in_network
async def test_an_idle_link_stays_up(network):
    hub, station = await network.pair()
    await asyncio.sleep(200)
    assert hub.port_row.totals["connections"] == 1
    assert (station.link.state, station.link.last_outage) == ("idle", None)
    row = hub.row("udpsec:pier_4")
    assert (row.state, row.last_outage) == ("quiet", None)


@in_network
async def test_max_age_drops_what_has_waited_too_long_and_reads_it_only_once(network, monkeypatch):
    hub, reads, oldest = network.hub(), [], Spooler.oldest

    def counted_read(*args):
        reads.append(args)
        assert len(reads) < 20
        return oldest(*args)

    monkeypatch.setattr(Spooler, "oldest", counted_read)
    station = await network.station(hub, max_age=60).start()
    await station.hear(range(300), every=0.01)
    await asyncio.sleep(50)
    await station.hear(range(300, 320))
    await asyncio.sleep(20)
    await hub.start()
    await station.drained()
    assert hub.all.numbers == list(range(300, 320))
    row = station.link
    assert (row.drops, row.code, station.report().verdict) == ({"too_old": 300}, "too_old", "check")


@in_network
async def test_a_short_max_age_holds_for_the_latest_messages_too(network):
    hub = network.hub()
    station = await network.station(hub, max_age=2, batch=5).start()
    await station.hear([1])
    await asyncio.sleep(3)
    await hub.start()
    await station.connected()
    await station.hear([2])
    await hub.all.has([2], within=2.2)
    assert station.link.drops == {"too_old": 1}


@pytest.mark.parametrize("tags", [True, False])
@in_network
async def test_tags_decides_whether_a_receivers_own_time_is_passed_on(network, tags):
    hub, station = await network.pair(tags=tags)
    heard = int(network.clock.time())
    (line,) = await relayed(hub, station, b"\\c:1700000000*5F\\" + numbered(1))
    assert b"c:%d" % (1700000000 if tags else heard) in line and b"s:pier_4" in line


@pytest.mark.parametrize(
    ("own_ship", "wanted"),
    [("keep", [OWN_SHIP]), ("drop", []), ("as_vdm", [numbered(7).strip()])],
)
@in_network
async def test_own_ship(network, own_ship, wanted):
    hub, station = await network.pair(own_ship=own_ship)
    assert untagged(await relayed(hub, station, OWN_SHIP)) == wanted


@in_network
async def test_a_filter_keeps_messages_off_the_link(network):
    hub, station = await network.pair(filter={"exclude_types": [1]})
    assert untagged(await relayed(hub, station, numbered(1), *PARTS)) == PARTS
    assert station.link.drops == {"filter_type": 1}


@pytest.mark.parametrize("at_station", [[], ["GLL"]])
@in_network
async def test_other_sentences_go_only_where_both_ends_pass_them_through(network, at_station):
    hub = network.hub(archive={})
    hub.live.entry["pass_through"] = ["GLL"]
    await hub.configure().start()
    station = await network.station(hub, pass_through=at_station).start()
    lines = await relayed(hub, station, GPS, numbered(1))
    assert untagged(lines) == [GPS] * len(at_station) + [numbered(1).strip()]
    assert hub.all.numbers == hub.archived() == [1]


@in_network
async def test_over_ipv6(network):
    try:
        udp_socket("::1").close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    hub, station = await network.pair({"ip": "::1"}, source_ip="::1")
    await station.hear([1])
    await hub.live.has([1])
    assert hub.row("udpsec:pier_4").address.startswith("[::1]:")


@in_network
async def test_source_ip(network):
    hub, _ = await network.pair(source_ip="127.0.0.9")
    assert hub.row("udpsec:pier_4").address.startswith("127.0.0.9:")


@in_network
async def test_a_station_whose_address_has_gone_dials_again_at_once(network, monkeypatch):
    hub, station = await network.pair()
    await asyncio.sleep(8)
    answers = iter([True])
    lost = "aismixer.egress.uplink_connection.has_lost_its_address"
    monkeypatch.setattr(lost, lambda _: next(answers, False))
    await soon(lambda: hub.port_row.totals["connections"] == 2, within=1.5)
    await station.hear([1])
    await hub.live.has([1])


@in_network
async def test_a_feeder_sends_whole_messages_and_spools_them(network):
    hub = await network.hub(archive={}).start()
    feeder = await network.feeder(hub).start()
    lines = await relayed(hub, feeder, PARTS[0], numbered(1), PARTS[1])
    assert untagged(lines) == [numbered(1).strip(), *PARTS]
    assert [each.name for each in hub.row("udpsec:pier_4").inputs] == ["udp:feeder"]

    await hub.stop()
    await feeder.hear([2])
    await feeder.stop()
    await asyncio.sleep(60)
    await hub.start()
    await feeder.start()
    await soon(lambda: len(hub.receptions()) == 3)
    assert untagged(hub.all.lines)[-1] == numbered(2).strip()


@in_network
async def test_a_feeder_can_be_reloaded_to_an_uplink_and_back(network):
    hub = await network.hub().start()
    plain, feeder = network.outlet("plain"), network.feeder(hub)
    uplink = feeder.config["output"]
    udp = {"type": "udp", "host": plain.entry["host"], "port": plain.entry["port"]}
    await feeder.configure(output=udp).start()
    await feeder.reload(output=uplink)
    assert untagged(await relayed(hub, feeder, *PARTS)) == PARTS
    await feeder.reload(output=udp)
    feeder.send(PARTS[0])
    await soon(lambda: PARTS[0] in untagged(plain.lines))
