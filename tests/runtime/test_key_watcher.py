"""A running hub follows authorized_keys.yaml with no reload, whatever state its config is in."""

import asyncio
from contextlib import closing, suppress

import pytest

from aismixer.cli.main import main
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.runtime.service import Service
from aismixer.udpsec import keys
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time, until
from tests.support.net import free_port, received, udp_socket
from tests.support.peers import UdpCollector
from tests.support.plain_udpsec import PlainStation
from tests.support.udpsec import HUB, OTHER, OTHER_KEY, STATION_KEY, hub_config

PROMISE = 5
MISTAKES = {
    "none": lambda text: text,
    "unknown key": lambda text: text + b"\ndebgu: true\n",
    "bad value": lambda text: text.replace(b"127.0.0.1", b"127.0.0.1.1"),
    "open bracket": lambda text: b"routing: [\n" + text,
    "tab": lambda text: text + b"\nlimits:\n\tx: 1\n",
    "not UTF-8": lambda text: b"# \xff\xfe\n" + text,
    "repeated key": lambda text: text + b"\nforwarders: []\n",
    "a list": lambda text: b"- one\n" + text,
}


class HubBench:
    """A running hub that knows pier_4, and the commands that an operator would type."""

    def __init__(self, service, config, port, out, cleanup):
        self.service, self.config, self.out = service, config, out
        self.stations = service.setup.config.authorized_keys_file
        self._port, self._cleanup, self._sent = port, cleanup, 0

    def keys(self, *words):
        assert main(["keys", *words, "--config", str(self.config)]) == 0

    async def connect(self, name, key):
        """A function that tells whether a message gets through, or None if there is no session."""
        sock = self._cleanup.enter_context(udp_socket())
        sock.connect(("127.0.0.1", self._port))
        station = PlainStation(name, key, HUB, self.service.clock.time)
        sock.send(station.hello())
        await asyncio.sleep(0.1)
        if not (answers := received(sock)):
            return None
        sock.send(station.confirm(answers[0]))

        async def is_heard():
            self._sent += 1
            sock.send(station.nmea(numbered(self._sent).decode()))
            await asyncio.sleep(0.1)
            return self._sent in self.out.numbers()

        return is_heard


@pytest.fixture
def play(write, clock, cleanup):
    """play(story) runs `story(hub)` in fake time. `file` is where the stations are kept."""

    async def scene(story, file):
        with closing(UdpCollector()) as out:
            port, more = free_port(), f"authorized_keys_file: {file}\n" if file else ""
            config = hub_config(write, port, out.port, more)
            if file:
                config.with_name("authorized_keys.yaml").rename(config.with_name(file))
            async with Service(load(config), clock, lambda: load(config)).running() as service:
                await story(HubBench(service, config, port, out, cleanup))

    return lambda story, file=None: run_in_fake_time(scene(story, file), clock)


@pytest.mark.parametrize(
    ("mistake", "file"),
    [*((name, "ours.yaml") for name in MISTAKES), ("empty", None), ("missing", None)],
)
def test_revoke_and_authorize_take_effect_whatever_is_in_the_config(play, mistake, file):
    async def story(hub):
        first = await hub.connect("pier_4", STATION_KEY)
        hub.config.write_bytes(MISTAKES.get(mistake, lambda _: b"")(hub.config.read_bytes()))
        if mistake == "missing":
            hub.config.unlink()
        with suppress(ConfigError):
            await hub.service.reload()
        assert bool(hub.service.report().reload_error) == (mistake != "none")

        hub.keys("authorize", "pier_5", keys.as_text(OTHER))
        await asyncio.sleep(PROMISE)
        second = await hub.connect("pier_5", OTHER_KEY)
        assert await first() and await second()

        hub.keys("revoke", "pier_4")
        await asyncio.sleep(PROMISE)
        assert not await first() and not await hub.connect("pier_4", STATION_KEY)
        assert await second()
        assert [row.name for row in hub.service.report().stations] == ["udpsec:pier_5"]

    play(story, file)


def test_a_broken_list_changes_nothing_and_is_shown_until_it_is_put_right(play):
    def warnings(hub):
        return [each for each in hub.service.report().warnings if "stay as they were" in each]

    async def story(hub):
        is_heard, good = await hub.connect("pier_4", STATION_KEY), hub.stations.read_text()
        hub.stations.write_text(good[:-9])
        (warning,) = await until(lambda: warnings(hub), PROMISE)
        assert "authorized_keys.yaml:" in warning and await is_heard()
        hub.stations.write_text(good)
        await until(lambda: not warnings(hub), PROMISE)
        assert await is_heard()

    play(story)


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_a_list_that_is_gone_lets_nobody_in_until_it_is_back(play, how):
    async def story(hub):
        is_heard, good = await hub.connect("pier_4", STATION_KEY), hub.stations.read_text()
        hub.stations.unlink() if how == "deleted" else hub.stations.write_text("")
        await asyncio.sleep(PROMISE)
        assert not await is_heard()
        hub.stations.write_text(good)
        await asyncio.sleep(PROMISE)
        assert await hub.connect("pier_4", STATION_KEY)

    play(story)


def test_a_list_that_is_empty_for_a_moment_of_saving_ends_no_session(play):
    async def story(hub):
        is_heard, good = await hub.connect("pier_4", STATION_KEY), hub.stations.read_text()
        for _ in range(5):  # Each round meets the watcher at another point of its interval.
            hub.stations.write_text("")
            await asyncio.sleep(0.5)
            hub.stations.write_text(good)
            await asyncio.sleep(PROMISE + 0.2)
        assert await is_heard()

    play(story)


def test_a_revocation_is_not_held_up_by_a_script_that_keeps_adding_stations(play):
    async def story(hub):
        is_heard = await hub.connect("pier_4", STATION_KEY)
        hub.keys("revoke", "pier_4")
        for number in range(2 * PROMISE):
            hub.keys("authorize", f"new_{number}", keys.as_text(OTHER))
            await asyncio.sleep(0.5)
        assert not await is_heard()

    play(story)


def test_a_change_of_stations_leaves_the_routing_that_was_set_at_run_time(play):
    async def story(hub):
        await hub.service.replace_routing(None, None)
        before = hub.service.routing_status()
        hub.keys("revoke", "pier_4")
        await until(lambda: not hub.service.report().stations, PROMISE)
        assert hub.service.routing_status() == before

    play(story)
