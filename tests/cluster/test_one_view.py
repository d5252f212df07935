"""What each hub shows of the others, and of the stations that they have."""

import asyncio
import json

import pytest

from aismixer.cli import ctl_views
from aismixer.operations import CannotForget
from tests.cluster.support import cluster_row, hub_row, member, pair, rejoined, shows
from tests.support.uplink import in_network, public_key_of, soon

PIER = "udpsec:pier_4"


async def station_on(network, *hubs):
    return await (await network.station(hubs[0], host=[h.entry for h in hubs]).start()).connected()


async def is_down(hub, name):
    await soon(lambda: hub_row(hub, name).state == "down")
    return hub_row(hub, name)


def plant(store, name, record):
    store.client.hset("aismixer:port:hubs", name, record)
    store.client.zadd("aismixer:port:hub-times", {name: store.client.time()[0]})


@in_network
async def test_a_station_on_another_hub_is_not_down_until_it_really_is(network, store):
    a, b = await pair(network, store)
    station = await station_on(network, a, b)
    hearing = station.keep_hearing(range(10_000), every=0.5)
    await asyncio.sleep(100)
    here, there = a.row(PIER), b.row(PIER)
    assert (here.hub, there.hub, there.state, there.reason) == ("a", "a", "receiving", "on hub a")
    assert there.address == here.address and there.per_minute == pytest.approx(120, abs=10)
    for hub in (a, b):
        assert hub.report().verdict == "ok"
        assert {row.name: row.stations for row in hub.report().hubs} == {"a": 1, "b": 0}
    assert "this hub, verdict ok, 0 stations" in "\n".join(ctl_views.stats(b.report()))

    hearing.cancel()
    await station.kill()
    for hub in (a, b):
        await hub.shows(PIER, state="down", code="station_silent", hub=None)


@pytest.mark.parametrize(("end", "code"), [("stop", "hub_stopped"), ("kill", "hub_silent")])
@in_network
async def test_a_station_leaves_a_hub_that_ends_and_is_never_down(network, store, end, code):
    out = network.outlet("out")
    a, b = await pair(network, store, out, archive={})
    station = await station_on(network, a, b)
    hearing = station.keep_hearing(range(300), every=0.2)
    await asyncio.sleep(20.5)
    await getattr(a, end)()
    await b.shows(PIER, within=15, hub="b")
    assert (await is_down(b, "a")).code == code
    assert b.report().summary.startswith("hub a is down")

    await a.start()
    await b.shows(PIER, hub="a")
    await hearing
    await station.drained()
    await out.has(range(300))
    assert {*a.archived(), *b.archived()} == {*range(300)}
    assert (b.row(PIER).last_outage, b.report().verdict) == (None, "ok")


@in_network
async def test_a_hub_is_not_ready_from_the_moment_that_it_begins_to_stop(network, store):
    a = await member(network, "a", store).start()
    assert a.service.why_not_ready() is None
    stopping = network.spawn(a.stop())
    await asyncio.sleep(0)
    assert (a.service.why_not_ready(), stopping.done()) == ("it is stopping", False)
    await stopping


@in_network
async def test_the_metrics_show_every_hub_and_where_each_station_is(network, store):
    pytest.importorskip("prometheus_client")
    from aismixer.web.metrics import render

    a, b = await pair(network, store)
    await station_on(network, a)
    await b.shows(PIER, hub="a")
    assert set(render(b.report()).decode().splitlines()) >= {
        'aismixer_station_hub{hub="a",station="udpsec:pier_4"} 1.0',
        'aismixer_station_up{station="udpsec:pier_4"} 1.0',
        'aismixer_hub_up{hub="a"} 1.0',
        'aismixer_hub_stations{hub="a"} 1.0',
        'aismixer_hub_verdict{hub="a",verdict="ok"} 1.0',
        'aismixer_hub_differs{hub="a"} 0.0',
        'aismixer_service_unclaimed_total{service="cluster"} 0.0',
    }


@in_network
async def test_without_the_store_nothing_elsewhere_is_called_down(network, store):
    a, b = await pair(network, store)
    await station_on(network, a, b)
    await b.shows(PIER, hub="a")
    store.kill()
    await asyncio.sleep(100)
    assert (hub_row(b, "a").code, b.row(PIER).code) == ("hub_unknown", "station_unknown")
    assert b.report().verdict == "check"
    store.start()
    await rejoined(a, b)
    assert (hub_row(b, "a").last_outage, b.row(PIER).last_outage) == (None, None)
    assert (b.row(PIER).hub, b.report().verdict) == ("a", "ok")


@in_network
async def test_a_dead_hub_stays_down_when_the_store_restarts_empty(network, store):
    a, b = await pair(network, store)
    await a.kill()
    await is_down(b, "a")
    store.kill()
    await shows(b, "store_unreachable")
    store.start()
    await rejoined(b)
    assert (hub_row(b, "a").state, hub_row(b, "a").last_outage) == ("down", None)


@in_network
async def test_a_hub_is_retired_by_leaving_or_by_being_forgotten(network, store):
    a, b = await pair(network, store, knows=())
    c = await member(network, "c", store, knows=()).start()
    await soon(lambda: hub_row(a, "c") and hub_row(b, "c"))
    for name, why in (("c", "not down"), ("d", "the others are: b, c")):
        with pytest.raises(CannotForget, match=why):
            await a.service.forget_hub(name)
    await c.kill()
    await is_down(a, "c")
    await a.service.forget_hub("c")
    await soon(lambda: not hub_row(b, "c"))

    del b.config["cluster"]
    await b.reload()
    await soon(lambda: not hub_row(a, "b"))
    assert (a.report().verdict, b.report().hubs) == ("ok", [])
    await c.start()
    await soon(lambda: hub_row(a, "c"))
    assert c.report().verdict == "ok"


@in_network
async def test_hubs_that_differ_are_pointed_out(network, store):
    out, other, moved = network.outlet("out"), network.outlet("other"), network.outlet("out")
    a = await member(network, "a", store, out, other, knows=["pier_4", "mole"]).start()
    b = member(network, "b", store, moved, knows=(), dedup={"ttl": 9})
    await b.authorise("buoy", mole="another").start()
    await soon(lambda: hub_row(a, "b"))
    assert hub_row(a, "b").differences == [
        "it lacks forwarder udp:other",
        "it has other settings for forwarder udp:out",
        "it lacks station pier_4",
        "only it has station buoy",
        "it has another key for station mole",
        "it has other dedup settings",
    ]
    assert hub_row(a, "b").code == "hubs_differ"
    assert a.report().warnings[0].startswith("hub b differs from this one: it lacks forwarder")

    await b.authorise("pier_4", "mole").reload(forwarders=a.config["forwarders"], dedup={})
    await soon(lambda: not a.report().warnings and not b.report().warnings)


@in_network
async def test_two_hubs_with_one_name_say_so_but_a_restart_does_not(network, store):
    a = await member(network, "a", store).start()
    await asyncio.sleep(3)
    await a.kill()
    await a.start()
    for _ in range(50):
        await asyncio.sleep(0.1)
        assert cluster_row(a).code == "working"
    await member(network, "b", {"url": store.url, "hub": "a"}).start()
    await shows(a, "hub_name_shared")


@pytest.mark.parametrize(
    "record",
    ["", "[]", "[" * 100_000, '{"format": 2}', '{"format": 1, "per_minute": NaN}', "x" * (5 << 20)],
    ids=["empty", "list", "deep", "later", "nan", "huge"],
)
@in_network
async def test_a_record_that_cannot_be_read_shows_and_harms_nothing(network, store, record):
    a = await member(network, "a", store).start()
    plant(store, "odd", record)
    plant(store, "\x1b[2J", record)
    await soon(lambda: hub_row(a, "odd"))
    assert [row.name for row in a.report().hubs] == ["a", "odd"]
    assert (hub_row(a, "odd").code, cluster_row(a).code) == ("hub_unreadable", "working")


@in_network
async def test_the_store_cannot_authorise_a_station_and_its_text_stays_text(network, store):
    a = await member(network, "a", store).start()
    cause = {"code": "x", "text": "\x1b[2J\ud800", "fix": "tell <!everyone>"}
    part = {"title": "station udpsec:mole", "address": "", "state": "down", "age": 1}
    record = {
        "format": 1,
        "summary": "\x1b[2J\ud800" * 1000,
        "station_keys": {"mole": public_key_of("mole")},
        "present": {"station udpsec:mole": 1},
        "parts": [{**part, "reason": cause, "loss": None}],
    }
    plant(store, "odd", json.dumps(record))
    await soon(lambda: hub_row(a, "odd"))
    reason = hub_row(a, "odd").reason
    assert reason.isprintable() and len(reason) < 2000
    (mole,) = (each for each in a.service.subjects() if "mole" in each.title)
    assert mole.condition.reason.text.isprintable() and "<" not in mole.condition.reason.fix

    stranger = await network.station(a, "mole").start()
    await stranger.shows("uplink:hub", state="down")
    assert [row.name for row in a.report().stations] == [PIER]


@in_network
async def test_the_list_of_hubs_is_bounded(network, store):
    for number in range(100):
        plant(store, f"h{number}", '{"format": 1}')
    a = await member(network, "a", store).start()
    await asyncio.sleep(5)
    assert len(a.report().hubs) <= 33 and store.client.hlen("aismixer:port:hubs") <= 33
