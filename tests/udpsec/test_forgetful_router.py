"""Whole services, with a router between them that forgets its mapping before each message."""

import asyncio
from contextlib import AsyncExitStack, closing

import pytest

from aismixer.config import feeder_config
from aismixer.config.load import load, load_feeder
from aismixer.runtime.feeder import Feeder
from aismixer.runtime.service import Service
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time
from tests.support.net import free_port
from tests.support.peers import ForgetfulRouter, PlainHubPeer, UdpCollector
from tests.support.udpsec import hub_config, station_config
from tests.udpsec.test_processes import uplinked_mixer


def mixer_station(write, clock, port, hub_port):
    return Service(load(uplinked_mixer(write, port, hub_port)), clock)


def feeder_station(write, clock, port, hub_port):
    text = f"""
        listen_ip: 127.0.0.1
        listen_port: {port}
        output: {{type: udpsec, port: {hub_port}}}
        station_id: pier_4
        remote_public_key: keys/hub.pem
    """
    setup = load_feeder(feeder_config.read_section(station_config(write, text)))
    return Feeder("feeder", setup, clock, lambda: setup)


async def our_hub(write, clock, stack):
    """Its deduplication is too brief to hide a message that comes twice."""
    port, out = free_port(), stack.enter_context(closing(UdpCollector()))
    config = hub_config(write, port, out.port, "dedup: {ttl: 0.01}")
    await stack.enter_async_context(Service(load(config), clock).running())
    return port, out


async def plain_hub(_write, clock, stack):
    hub = stack.enter_context(closing(PlainHubPeer(clock)))
    return hub.port, hub


@pytest.mark.parametrize("gap", [2, 8])
@pytest.mark.parametrize("make_hub", [our_hub, plain_hub])
@pytest.mark.parametrize("make_station", [mixer_station, feeder_station])
def test_six_of_six_arrive_once_even_if_a_stop_follows_the_last(
    write, clock, sender, make_station, make_hub, gap
):
    async def scene():
        async with AsyncExitStack() as stack:
            port, (hub_port, out) = free_port(), await make_hub(write, clock, stack)
            router = stack.enter_context(closing(ForgetfulRouter(hub_port)))
            async with make_station(write, clock, port, router.port).running():
                for number in range(6):
                    await asyncio.sleep(gap if number < 5 else 8)
                    router.forget()
                    sender().sendto(numbered(number), ("127.0.0.1", port))
            await asyncio.sleep(1)
            assert out.numbers() == list(range(6))

    run_in_fake_time(scene(), clock)
