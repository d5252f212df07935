"""What shortens a recovery. Every name is answered by a stub."""

import asyncio
import socket
import threading
from contextlib import closing

import pytest

from aismixer.config.forwarders import UdpForwarder, UdpsecForwarder
from aismixer.egress import udpsec
from aismixer.egress.tcp import TcpDestination, TcpForwarder
from aismixer.net import dialler, resolver
from aismixer.net.sockets import has_lost_its_address, numeric
from aismixer.udpsec import keys
from tests.support.clock import run_in_fake_time, until
from tests.support.net import free_port, received
from tests.support.tcp import listen
from tests.support.udpsec import HUB, STATION_KEY

OLD, NEW = numeric("127.0.0.2", 4001), numeric("127.0.0.3", 4001)
IP_FREEBIND = 15


@pytest.fixture
def resolving(monkeypatch, clock):
    """resolving(look_up, story) runs `story(resolver)` beside a running resolver."""

    def run(look_up, story):
        async def scenario():
            subject = resolver.Resolver(UdpForwarder(host="feed.test", port=4001), clock)
            task = asyncio.create_task(subject.run(lambda: None))
            await story(subject)
            task.cancel()

        monkeypatch.setattr(resolver, "look_up", look_up)
        run_in_fake_time(scenario(), clock)

    return run


@pytest.mark.parametrize("answered", [0, resolver.MAX_LOOKUPS - 1], ids=["slow", "back"])
def test_silent_dns_is_named_and_asked_again_and_any_try_may_answer(
    resolving, clock, cleanup, answered
):
    gates = []
    cleanup.callback(lambda: [gate.set() for gate in gates])

    def look_up(_):
        gates.append(gate := threading.Event())
        gate.wait()
        return [OLD]

    async def story(subject):
        # Fake time runs at its real speed while a look-up hangs, so the test moves it on.
        for count in range(1, resolver.MAX_LOOKUPS + 3):
            await until(lambda n=count: len(gates) >= min(n, resolver.MAX_LOOKUPS))
            clock.advance(resolver.ASK_AGAIN_AFTER)
            await asyncio.sleep(0.01)
        assert len(gates) == resolver.MAX_LOOKUPS
        assert subject.problem.text == "cannot resolve feed.test: DNS does not answer"
        gates[answered].set()
        await until(lambda: (subject.current, subject.problem) == (OLD, None))

    resolving(look_up, story)


def test_a_name_is_looked_up_early_only_when_its_address_fails(resolving, clock):
    answers = [OLD]

    async def story(subject):
        await until(lambda: subject.current == OLD)
        answers[0] = NEW
        await asyncio.sleep(2 * resolver.RECHECK_INTERVAL)
        assert subject.current == OLD
        subject.rotate()
        subject.rotate()
        await until(lambda: subject.current == NEW, within=resolver.RECHECK_INTERVAL)
        assert subject.remark(clock.monotonic()).text == f"feed.test has moved from {OLD} to {NEW}"
        assert subject.remark(clock.monotonic() + 60) is None

    resolving(lambda _: list(answers), story)


def test_an_uplink_whose_hub_is_silent_follows_its_name(monkeypatch, sender, clock):
    old, new = sender(), sender()
    ports = iter([old.getsockname()[1], *[new.getsockname()[1]] * 100])
    monkeypatch.setattr(resolver, "look_up", lambda _: [numeric("127.0.0.1", next(ports))])
    settings = UdpsecForwarder(
        host="hub.test",
        port=1,
        station_id="pier_4",
        remote_public_key=HUB,
        private_key=keys.private_pem(STATION_KEY),
    )

    async def scenario():
        with closing(udpsec.UdpsecDestination(settings, clock)) as subject:
            task = asyncio.create_task(subject.run())
            await until(lambda: received(old))
            await asyncio.sleep(udpsec.GRACE)
            subject.tick(clock.monotonic())
            await until(lambda: received(new), within=resolver.RECHECK_INTERVAL)
            task.cancel()

    run_in_fake_time(scenario(), clock)


@pytest.mark.parametrize(("ip", "is_lost"), [("127.0.0.1", False), ("203.0.113.77", True)])
def test_a_socket_can_tell_that_its_address_is_not_the_machines(ip, is_lost):
    with socket.socket() as sock:
        sock.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
        sock.bind((ip, 0))
        assert has_lost_its_address(sock) is is_lost


def test_a_connection_from_a_lost_address_is_remade_and_the_cause_is_kept(monkeypatch, clock):
    async def scenario():
        settings = TcpForwarder(host="127.0.0.1", port=port)
        with closing(TcpDestination(settings, clock)) as subject:
            task = asyncio.create_task(subject.run())
            await until(lambda: subject.counters.totals["connections"] == 1)
            subject.tick(clock.monotonic())
            await asyncio.sleep(0.05)
            assert "connected" in subject.assess(clock.monotonic()).reason.text
            monkeypatch.setattr(dialler, "has_lost_its_address", lambda _: True)
            subject.tick(clock.monotonic())
            await until(lambda: subject.counters.totals["connections"] == 2)
            subject.refresh()
            task.cancel()
            return subject.status.last_outage.cause.text

    with listen(port := free_port()):
        assert run_in_fake_time(scenario(), clock).endswith("no longer has the address 127.0.0.1")
