"""What the uplink says and counts when it has no session."""

import asyncio
from contextlib import closing

import pytest

from aismixer.config.forwarders import UdpsecForwarder
from aismixer.egress import udpsec
from aismixer.health.condition import State
from aismixer.udpsec import keys
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time
from tests.support.messages import message
from tests.support.net import PATIENCE, free_port, udp_socket
from tests.support.plain_udpsec import PlainHub
from tests.support.udpsec import HUB, HUB_KEY, OTHER_KEY, STATION, STATION_KEY


def with_uplink(clock, port, story, serve=None):
    """Runs `story(uplink, until)`. `until(words)` waits for them in the uplink's reason."""

    async def run():
        settings = UdpsecForwarder(
            host="127.0.0.1",
            port=port,
            station_id="pier_4",
            remote_public_key=HUB,
            private_key=keys.private_pem(STATION_KEY),
        )

        async def until(words):
            while words not in (condition := uplink.assess(clock.monotonic())).reason.text:
                if serve:
                    serve()
                await asyncio.sleep(0.01)
            return condition

        with closing(udpsec.UdpsecDestination(settings, clock)) as uplink:
            task = asyncio.create_task(uplink.run())
            await asyncio.wait_for(story(uplink, until), PATIENCE)
            task.cancel()

    run_in_fake_time(run(), clock)


def serving(clock, sock, identity):
    hub = PlainHub(identity, {"pier_4": STATION}, clock.time)
    sock.setblocking(False)

    def serve():
        try:
            packet, address = sock.recvfrom(2048)
        except OSError:
            return
        sock.sendto(hub.receive(packet, address), address)

    return sock.getsockname()[1], serve


def test_a_refused_hello_is_no_lost_message(clock):
    async def story(uplink, until):
        uplink.send(message(numbered(1)))
        assert (await until("nothing listens")).state is State.DOWN
        assert (uplink.counters.drops, uplink.queued()) == ({}, 1)

    with_uplink(clock, free_port(), story)


def test_when_the_hub_goes_one_message_is_lost_and_the_rest_are_held(clock):
    async def story(uplink, until):
        await until("secure session")
        sock.close()
        uplink.send(message(numbered(1)))
        while uplink.assess(clock.monotonic()).state is not State.DOWN:
            await asyncio.sleep(0.01)
        uplink.send(message(numbered(2)))
        assert (uplink.counters.drops, uplink.queued()) == ({"refused": 1}, 1)

    with udp_socket() as sock:
        port, serve = serving(clock, sock, HUB_KEY)
        with_uplink(clock, port, story, serve)


@pytest.mark.parametrize(
    ("identity", "synchronised", "words"),
    [
        (OTHER_KEY, True, "another key than remote_public_key"),
        (None, True, "our clock is synchronised"),
        (None, False, "our clock is NOT synchronised"),
        (None, None, "our clock may not be synchronised"),
    ],
)
def test_the_lack_of_a_session_is_explained(monkeypatch, clock, identity, synchronised, words):
    monkeypatch.setattr(udpsec.time_sync, "is_synchronised", lambda: synchronised)

    async def story(_, until):
        assert (await until(words)).state is State.DOWN

    with udp_socket() as sock:
        port, serve = serving(clock, sock, identity)
        with_uplink(clock, port, story, serve if identity else None)
