"""Who sends what, with a real store."""

import asyncio
import random
import socket

from aismixer.cluster import claims
from aismixer.demo.messages import static_report
from tests.cluster.support import all_hear, cluster_row, member, pair, settled
from tests.support.ais import numbered, other_nmea, sentence
from tests.support.net import free_port
from tests.support.tcp import dial
from tests.support.uplink import LOCAL, in_network, numbers, soon

NEVER_EXPIRES = -1


@in_network
async def test_a_shared_destination_gets_each_message_once(network, store):
    out = network.outlet("out")
    hubs = [await member(network, name, store, out).start() for name in "abc"]
    chance = random.Random(1)
    for first in range(0, 600, 20):
        for hub in chance.sample(hubs, 3):
            hub.send(*map(numbered, range(first, first + 20)))
        await settled(hubs)
    await out.has(range(600))
    totals = [cluster_row(hub).totals for hub in hubs]
    assert [sum(each[name] for each in totals) for name in ("claimed", "yielded")] == [600, 1200]
    for hub, total in zip(hubs, totals, strict=True):
        assert hub.row("udp:out").drops == {"other_hub": total["yielded"]}
        assert (hub.report().verdict, total["unclaimed"]) == ("ok", 0)


@in_network
async def test_order_is_kept_and_fragments_stay_together(network, store):
    out = network.outlet("out", tags=False, pass_through=["RMC"])
    hub, sent = await member(network, "a", store, out).start(), []
    for number in range(100):
        name = static_report(211000000 + number, "MARY", "KIEL", 0).sentences("A", number % 10)
        lines = [numbered(number), *name, other_nmea(f"GPRMC,{number}") + b"\r\n"]
        hub.send(*lines)
        sent += lines
        await asyncio.sleep(0)
    await soon(lambda: len(out.lines) == len(sent))
    assert out.lines == sent


@in_network
async def test_what_is_a_hubs_own_sees_all_that_the_hub_hears(network, store):
    out, nameless = network.outlet("out"), network.outlet(None)
    hubs, clients = [], []
    for name in "ab":
        plotter = {
            "id": "chart",
            "type": "tcp_server",
            "listen_ip": LOCAL,
            "listen_port": free_port(),
        }
        hubs.append(await member(network, name, store, out, nameless, plotter, archive={}).start())
        clients.append(network.closing(dial(plotter["listen_port"])))
    await asyncio.sleep(1)
    await all_hear(hubs, range(10))
    await out.has(range(10))
    assert nameless.numbers == sorted([*range(10)] * 2)
    for hub, client in zip(hubs, clients, strict=True):
        assert numbers(client.recv(65536).splitlines()) == [*range(10)]
        await hub.stop()
        assert hub.archived() == [*range(10)]


@in_network
async def test_each_destination_is_claimed_by_itself(network, store):
    both, only_b = network.outlet("both"), network.outlet("only_b")
    a = await member(network, "a", store, both).start()
    b = await member(network, "b", store, only_b, both).start()
    await all_hear([a, b], range(10))
    await both.has(range(10))
    await only_b.has(range(10))


@in_network
async def test_another_cluster_in_the_same_store_is_apart(network, store):
    out = network.outlet("out")
    a = await member(network, "a", store, out).start()
    b = await member(network, "b", {"url": store.url, "name": "river"}, out).start()
    await all_hear([a, b], [1])
    assert out.numbers == [1, 1] and len(a.report().hubs) == 1


@in_network
async def test_a_hub_whose_destination_is_down_leaves_it_to_its_twin(network, store):
    server = network.closing(socket.create_server((LOCAL, 0)))
    feed = {"id": "feed", "type": "tcp", "host": LOCAL}
    a = await member(network, "a", store, {**feed, "port": free_port()}).start()
    b = await member(network, "b", store, {**feed, "port": server.getsockname()[1]}).start()
    consumer = network.closing(server.accept()[0])
    await all_hear([a, b], range(10))
    assert numbers(consumer.recv(65536).splitlines()) == [*range(10)]
    assert cluster_row(a).totals["claimed"] == 0


@in_network
async def test_own_ship_sent_as_vdm_is_one_with_its_echo(network, store):
    out = network.outlet("out", own_ship="as_vdm")
    a, b = await pair(network, store, out)
    for hub, talker in ((a, "AIVDO"), (b, "AIVDM")):
        hub.send(sentence(f"1,1,,A,1{7:027d},0", talker))
        await settled([hub])
    await out.has([7])


@in_network
async def test_copies_on_two_channels_are_one_if_dedup_goes_by_payload(network, store):
    out = network.outlet("out")
    hubs = await pair(network, store, out, dedup={"key": "payload"})
    for hub, channel in zip(hubs, "AB", strict=True):
        hub.send(sentence(f"1,1,,{channel},1{7:027d},0"))
        await settled([hub])
    await out.has([7])


@in_network
async def test_a_hub_is_not_held_back_by_its_own_earlier_claim(network, store):
    """Fake time ends the hub's own memory of the message, while the store still has the claim."""
    out = network.outlet("out")
    hub = await member(network, "a", store, out).start()
    for _ in range(2):
        await all_hear([hub], [1])
        await asyncio.sleep(31)
    assert out.numbers == [1, 1]


@in_network
async def test_a_late_copy_never_holds_back_a_live_message(network, store):
    out = network.outlet("out", max_age=None)
    a, b = (member(network, name, store, out) for name in "ab")
    station = await network.station(a).start()
    await station.hear([1])
    await asyncio.sleep(100)
    await a.start()
    await out.has([1])
    await all_hear([await b.start()], [1])
    assert out.numbers == [1, 1]


@in_network
async def test_every_key_is_under_the_clusters_name_and_expires(network, store):
    hubs = await pair(network, store, network.outlet("out"), dedup={"ttl": 50})
    await all_hear(hubs, range(3))
    lifetimes = {key.decode(): store.client.ttl(key) for key in store.client.keys("*")}
    assert all(key.startswith("aismixer:port:") for key in lifetimes)
    assert NEVER_EXPIRES not in lifetimes.values()
    claimed = [left for key, left in lifetimes.items() if ":claim:udp:out:" in key]
    assert len(claimed) == 3 and all(0 < left <= 50 for left in claimed)


@in_network
async def test_too_many_waiting_go_out_unclaimed_in_order_and_show(network, store, monkeypatch):
    monkeypatch.setattr(claims, "MAX_WAITING", 50)
    out = network.outlet("out")
    hub = await member(network, "a", store, out).start()
    store.freeze()
    for first in range(0, 80, 20):
        await hub.hear(range(first, first + 20))
    store.thaw()
    await settled([hub])
    assert numbers(out.lines) == [*range(80)]
    assert (cluster_row(hub).code, hub.report().verdict) == ("store_slow", "check")
    assert cluster_row(hub).totals["unclaimed"] > 50


@in_network
async def test_tail_shows_only_what_this_hub_sends(network, store):
    a, b = await pair(network, store, network.outlet("out"))
    shown = []
    with b.service.tail(shown.append):
        await all_hear([a, b], [1, 2])
    assert [(numbers([each.line.encode()]), each.targets) for each in shown] == [([2], ["udp:out"])]


@in_network
async def test_a_reload_or_a_stop_sends_what_is_waiting_for_its_claim(network, store):
    old, new = network.outlet("old"), network.outlet("new")
    hub = await member(network, "a", store, old).start()
    for number, outlet, change in (
        (1, old, lambda: hub.reload(forwarders=[new.entry])),
        (2, new, hub.stop),
    ):
        store.freeze()
        await hub.hear([number])
        assert cluster_row(hub).queued == 1 and not outlet.lines
        asyncio.get_running_loop().call_later(0.1, store.thaw)
        await change()
        assert outlet.numbers == [number]
