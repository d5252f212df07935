"""One hub that records, with a thousand stations on uplinks."""

import asyncio
import collections
import math
import subprocess
import time
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, islice

from aismixer.config.uplink import Hub
from aismixer.nmea.sentence import checksum
from aismixer.udpsec import keys
from tests.support.net import free_port
from tests.support.process import command, environment
from tools.load.captures import captured_then_made_up
from tools.load.relay import LOOPBACK, Relay, mixer, send_to
from tools.load.traffic import Counter, address_of
from tools.load.uplink import hub_config
from tools.load.uplink_station import LightStation

STEADY_SECONDS, OUTAGE_SECONDS = 60, 30
_PATIENCE = 600


def uplink_hub(options):
    yield "Stage", "All connected", "All caught up", "Connections", "Hub's CPU", "Hub's peak memory"
    identities = {f"s{n}": keys.generate() for n in range(options.stations)}
    port, hub_key, owed = free_port(), keys.generate(), collections.Counter()
    hub = partial(Hub, host=LOOPBACK, port=port, key=keys.public_point(hub_key))
    traffic = _all_different(list(islice(captured_then_made_up(options.capture), 50_000)))
    stations = [
        LightStation(name, key, hub(source_ip=address_of(n)), _noted(traffic, name, owed))
        for n, (name, key) in enumerate(identities.items())
    ]
    with ExitStack() as stack:
        plotter = stack.enter_context(closing(Counter()))
        config = hub_config(LOOPBACK, port, send_to(plotter.port))
        trial = _Trial(stack.enter_context(mixer(config, identities, key=hub_key)), stations)
        stack.callback(trial.kill_hub)
        yield from trial.stages(stack.enter_context(asyncio.Runner()).run)
        sent = owed.total()
        owed.subtract(_archived(trial.hub.folder))
    lost, repeated = (+owed).total(), (-owed).total()
    yield f"Of {sent:,} messages, {lost:,} were lost and {repeated:,} repeated", *[""] * 5


class _Trial:
    def __init__(self, hub, stations):
        self.hub, self._stations, self._tasks = hub, stations, []

    def stages(self, run):
        """`run` runs a coroutine, always in the same loop. Each row is given as it is measured."""
        stations = self._stations
        run(self._start())
        yield run(self._reconnection(f"{len(stations):,} stations start at once"))
        yield run(self._steady())
        for station in stations:
            station.hang_up()
        yield run(self._reconnection("All hang up and dial again at once"))
        self.kill_hub()
        run(asyncio.sleep(OUTAGE_SECONDS))
        self.hub = Relay(self.hub.args, self.hub.folder)
        yield run(self._reconnection(f"The hub is killed, and started after {OUTAGE_SECONDS} s"))
        for station in stations:
            station.hears_until = time.monotonic()
        run(self._until_all(lambda station: station.is_done))
        self.kill_hub()

    def kill_hub(self):
        self.hub.kill()
        self.hub.wait()

    async def _start(self):
        now = time.monotonic()
        for number, station in enumerate(self._stations):
            station.hears_from, station.hears_until = now + number / len(self._stations), math.inf
            self._tasks.append(asyncio.create_task(station.run()))

    async def _reconnection(self, title):
        start, before = self._reading(), {each: each.connections for each in self._stations}
        await self._until_all(lambda each: each.line and each.connections > before[each])
        connected = time.monotonic() - start[0]
        await self._until_all(lambda each: each.is_caught_up)
        return self._row(title, start, f"{connected:.1f} s", f"{time.monotonic() - start[0]:.1f} s")

    async def _steady(self):
        start = self._reading()
        await asyncio.sleep(STEADY_SECONDS)
        return self._row(f"Steady, for {STEADY_SECONDS} s", start, "-", "-")

    def _reading(self):
        connections = sum(each.connections for each in self._stations)
        return time.monotonic(), self.hub.cpu_seconds(), connections

    def _row(self, title, start, *times):
        took, cpu, connections = (b - a for a, b in zip(start, self._reading(), strict=True))
        peak = f"{self.hub.megabytes('VmHWM'):.0f} MB"
        return title, *times, f"{connections:,}", f"{cpu / took:.0%} of a core", peak

    async def _until_all(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not all(map(condition, self._stations)):
            if self.hub.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the hub has not recovered:\n{self.hub.log[-2000:]}")
            for task in filter(asyncio.Task.done, self._tasks):
                task.result()  # A station ends only by raising.
            await asyncio.sleep(0.1)


def _all_different(messages):
    """Each round has other MMSIs. With no duplicates, the hub's tables are at their fullest."""
    for round_number in count():
        mark = f"{round_number:03}"
        for first, *rest in messages:
            fields = first[1:-3].split(",")
            fields[5] = fields[5][:1] + mark + fields[5][4:]
            body = ",".join(fields)
            yield f"!{body}*{checksum(body.encode()):02X}", *rest


def _noted(traffic, name, owed):
    for sentences in traffic:
        owed[hash((name, sentences[0]))] += 1
        yield sentences


def _archived(folder):
    """Each reception in the archive, in the form that `_noted` gives it."""
    argv = command("export", "--config", folder / "config.yaml", "--all-copies")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=environment()) as export:
        for line in export.stdout:
            _, tag, sentence = line.rstrip().split("\\")
            if sentence.split(",")[2] == "1":
                fields = dict(field.split(":") for field in tag[:-3].split(","))
                yield hash((fields["s"], sentence))
