"""One alert for the whole cluster. Only the child process that calls Apprise is replaced."""

import asyncio
import socket
from functools import partial

import pytest

from aismixer.alerts import service
from aismixer.alerts.outcomes import Outcome, Result
from tests.cluster.support import hub_row, member, rejoined
from tests.support.net import free_port
from tests.support.uplink import LOCAL, in_network, soon

DOWN, BACK = "forwarder tcp:feed is down", "forwarder tcp:feed is back"


class Pager:
    """What people have had. Each hub's URL names it, and those of `cut_off` hubs fail."""

    def __init__(self):
        self.notices, self.cut_off = [], set()

    async def deliver(self, url, notice):
        if notice is None:
            return Outcome(Result.VALID)
        if (hub := url.secret.rpartition("/")[2]) in self.cut_off:
            return Outcome(Result.REFUSED)
        self.notices.append((hub, notice.body))
        return Outcome(Result.SENT)

    @property
    def headlines(self):
        return [
            part.partition("\n")[0] for _, body in self.notices for part in body.split("\n\n")[:-1]
        ]

    async def has(self, *headlines, after=30):
        """These, and no others, once there has been time for them twice over."""
        await asyncio.sleep(after)
        assert self.headlines == list(headlines)


@pytest.fixture
def pager(monkeypatch):
    pytest.importorskip("apprise")
    pager = Pager()
    monkeypatch.setattr(service, "Alerter", partial(service.Alerter, deliver=pager.deliver))
    return pager


async def alerting(network, name, store, *forwarders, knows=(), **config):
    hub = member(network, name, store, *forwarders, knows=knows, alerts={"after": 10}, **config)
    (hub.folder / "keys/alert-urls").write_text(f"json://127.0.0.1/{name}")
    await hub.start()
    await asyncio.sleep(4)
    return hub


def dead_feed():
    return {"id": "feed", "type": "tcp", "host": LOCAL, "port": free_port()}


def revive(network, feed):
    network.closing(socket.create_server((LOCAL, feed["port"])))


async def kill(hub, store):
    """The store's clock is not the fake one, so its lease is ended by hand."""
    assert 0 < store.client.ttl("aismixer:port:alert-lease") <= 10
    await hub.kill()
    await asyncio.sleep(10)
    store.client.delete("aismixer:port:alert-lease")


@in_network
async def test_a_fault_that_every_hub_has_is_told_once(network, store, pager):
    feed = dead_feed()
    _, b, _ = [await alerting(network, name, store, feed) for name in "abc"]
    await pager.has(DOWN)
    assert [row.name for row in b.report().hubs if row.sends_alerts] == ["a"]
    revive(network, feed)
    await pager.has(DOWN, BACK)


@in_network
async def test_a_fault_of_a_hub_with_no_alerts_is_told_with_its_name(network, store, pager):
    await alerting(network, "a", store)
    await member(network, "b", store, feed := dead_feed(), knows=()).start()
    await pager.has(DOWN)
    assert "Cause: on hub b: cannot connect" in pager.notices[0][1]
    revive(network, feed)
    await pager.has(DOWN, BACK)


@in_network
async def test_a_station_is_told_of_once_and_only_when_no_hub_has_it(network, store, pager):
    _, b = [await alerting(network, name, store, knows=["pier_4"]) for name in "ab"]
    station = await network.station(b).start()
    await pager.has(after=90)
    await station.kill()
    await pager.has("station udpsec:pier_4 is down", after=45)


@in_network
async def test_a_dead_sender_is_an_alert_and_what_it_told_is_not_repeated(network, store, pager):
    feed = dead_feed()
    a, _, _ = [await alerting(network, name, store, feed) for name in "abc"]
    await pager.has(DOWN)
    await kill(a, store)
    await pager.has(DOWN, "hub a is down")
    revive(network, feed)
    await pager.has(DOWN, "hub a is down", BACK)
    await a.start()
    await pager.has(DOWN, "hub a is down", BACK, "hub a is back")


@pytest.mark.parametrize("lasted", [1, 6, 9], ids=lambda seconds: f"{seconds}s")
@in_network
async def test_news_that_a_dying_sender_had_not_sent_is_not_lost(network, store, pager, lasted):
    feed = dead_feed()
    a, _ = [await alerting(network, name, store, feed) for name in "ab"]
    await pager.has(DOWN)
    revive(network, feed)
    await asyncio.sleep(lasted)
    await kill(a, store)
    await asyncio.sleep(30)
    assert sorted(pager.headlines) == sorted([DOWN, BACK, "hub a is down"])


@in_network
async def test_restarting_each_hub_in_turn_tells_nothing_again(network, store, pager):
    feed = dead_feed()
    hubs = [await alerting(network, name, store, feed) for name in "ab"]
    await pager.has(DOWN)
    for hub in (*hubs, *hubs):
        await hub.stop()
        await asyncio.sleep(3)
        await hub.start()
        await asyncio.sleep(8)
    await pager.has(DOWN)


@in_network
async def test_a_hub_that_was_away_for_an_alert_tells_its_end(network, store, pager):
    feed = dead_feed()
    b, a = [await alerting(network, name, store, feed) for name in "ba"]
    await b.stop()
    await pager.has(DOWN, "hub b is down")
    revive(network, feed)
    await b.start()
    await asyncio.sleep(4)
    await a.stop()
    await asyncio.sleep(40)
    assert sorted(pager.headlines[2:]) == [BACK, "hub a is down", "hub b is back"]


@in_network
async def test_an_alert_that_ended_while_a_hub_was_away_is_not_told_again(network, store, pager):
    feed = dead_feed()
    a, b = [await alerting(network, name, store, feed) for name in "ab"]
    await pager.has(DOWN)
    await a.stop()
    revive(network, feed)
    await asyncio.sleep(30)
    assert sorted(pager.headlines[1:]) == [BACK, "hub a is down"]
    await a.start()
    await asyncio.sleep(4)
    await b.stop()
    await asyncio.sleep(40)
    assert sorted(pager.headlines[3:]) == ["hub a is back", "hub b is down"]


@in_network
async def test_a_hub_whose_alerts_cannot_get_out_hands_them_over(network, store, pager):
    pager.cut_off = {"a"}
    feed = dead_feed()
    a, _ = [await alerting(network, name, store, feed) for name in "ab"]
    await pager.has(DOWN)
    assert hub_row(a, "b").sends_alerts


@in_network
async def test_without_the_store_each_hub_tells_for_itself_and_one_tells_the_end(
    network, store, pager
):
    hubs = [await alerting(network, name, store) for name in "ab"]
    store.kill()
    await pager.has(*["cluster is in need of a look"] * 2, after=100)
    store.start()
    await rejoined(*hubs)
    await pager.has(*["cluster is in need of a look"] * 2, "cluster is well again")
    await soon(lambda: sum(row.sends_alerts for row in hubs[0].report().hubs) == 1)
