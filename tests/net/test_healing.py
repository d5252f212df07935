"""What shortens a recovery. Every name is answered by a stub."""

import asyncio
import socket
import threading
import time
from contextlib import closing

import pytest

from aismixer.config.forwarders import TcpForwarder, UdpForwarder, UdpsecForwarder
from aismixer.egress import udpsec
from aismixer.egress.tcp import TcpDestination
from aismixer.net import dialler, resolver
from aismixer.net.sockets import has_lost_its_address, numeric
from aismixer.udpsec import keys
from tests.support.net import PATIENCE, free_port
from tests.support.rig import listen
from tests.support.udpsec import HUB, STATION_KEY

OLD, NEW = numeric("127.0.0.2", 4001), numeric("127.0.0.3", 4001)
IP_FREEBIND = 15


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
def resolving(monkeypatch):
    """resolving(look_up, story) runs `story(resolver)` beside a running resolver."""

    def run(look_up, story):
        async def scenario():
            subject = resolver.Resolver(UdpForwarder(host="feed.test", port=4001))
            task = asyncio.create_task(subject.run(lambda: None))
            await story(subject)
            task.cancel()

        monkeypatch.setattr(resolver, "look_up", look_up)
        monkeypatch.setattr(resolver, "ASK_AGAIN_AFTER", 0.01)
        monkeypatch.setattr(resolver, "RECHECK_INTERVAL", 0.01)
        asyncio.run(scenario())

    return run


@pytest.mark.parametrize("answered", [0, resolver.MAX_LOOKUPS - 1], ids=["slow", "back"])
def test_silent_dns_is_named_and_asked_again_and_any_try_may_answer(resolving, cleanup, answered):
    gates = []
    cleanup.callback(lambda: [gate.set() for gate in gates])

    def look_up(_):
        gates.append(gate := threading.Event())
        gate.wait()
        return [OLD]

    async def story(subject):
        await until(lambda: len(gates) >= resolver.MAX_LOOKUPS)
        await asyncio.sleep(0.05)
        assert len(gates) == resolver.MAX_LOOKUPS
        assert subject.problem == "cannot resolve feed.test: DNS does not answer"
        gates[answered].set()
        await until(lambda: (subject.current, subject.problem) == (OLD, None))

    resolving(look_up, story)


def test_a_name_is_looked_up_early_only_when_its_address_fails(resolving):
    answers = [OLD]

    async def story(subject):
        await until(lambda: subject.current == OLD)
        answers[0] = NEW
        await asyncio.sleep(0.05)
        assert subject.current == OLD
        subject.rotate()
        subject.rotate()
        await until(lambda: subject.current == NEW)
        assert subject.remark(time.monotonic()) == f"feed.test has moved from {OLD} to {NEW}"
        assert subject.remark(time.monotonic() + 60) is None

    resolving(lambda _: list(answers), story)


def test_an_uplink_whose_hub_is_silent_follows_its_name(monkeypatch, sink):
    old, new = sink(), sink()
    ports = iter([old.port, *[new.port] * 100])
    monkeypatch.setattr(resolver, "look_up", lambda _: [numeric("127.0.0.1", next(ports))])
    monkeypatch.setattr(resolver, "RECHECK_INTERVAL", 0.01)
    settings = UdpsecForwarder(
        host="hub.test",
        port=1,
        station_id="pier_4",
        remote_public_key=HUB,
        private_key=keys.private_pem(STATION_KEY),
    )

    async def scenario():
        with closing(udpsec.UdpsecDestination(settings)) as subject:
            doubted = time.monotonic() + udpsec.GRACE
            task = asyncio.create_task(subject.run())
            await until(lambda: old.got)
            subject.tick(doubted)
            await until(lambda: new.got)
            task.cancel()

    asyncio.run(scenario())


@pytest.mark.parametrize(("ip", "is_lost"), [("127.0.0.1", False), ("203.0.113.77", True)])
def test_a_socket_can_tell_that_its_address_is_not_the_machines(ip, is_lost):
    with socket.socket() as sock:
        sock.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
        sock.bind((ip, 0))
        assert has_lost_its_address(sock) is is_lost


def test_a_connection_from_a_lost_address_is_remade_and_the_cause_is_kept(monkeypatch):
    async def scenario():
        with closing(TcpDestination(TcpForwarder(host="127.0.0.1", port=port))) as subject:
            task = asyncio.create_task(subject.run())
            await until(lambda: subject.tally.totals["connections"] == 1)
            subject.tick(0)
            await asyncio.sleep(0.05)
            assert "connected" in subject.assess(0).reason
            monkeypatch.setattr(dialler, "has_lost_its_address", lambda _: True)
            subject.tick(0)
            await until(lambda: subject.tally.totals["connections"] == 2)
            subject.refresh()
            task.cancel()
            return subject.status.last_outage.cause

    with listen(port := free_port()):
        assert asyncio.run(scenario()).endswith("no longer has the address 127.0.0.1")
