"""The faults that the schedule draws from. Each holds until its `yield` returns."""

import json
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from tools.drill.background import PATIENCE
from tools.drill.network import SHORE, router_rules
from tools.drill.system.clocks import DAY, set_clock
from tools.drill.system.plan import STATION_KINDS, Kind, Trouble
from tools.drill.system.site import PORTS, SystemSite
from tools.drill.uplink.site import full_disk

Steps = Iterator[None]
TROUBLES: list[Trouble] = []
HOLDING: dict[str, Callable[[SystemSite, str], AbstractContextManager[None]]] = {}

_STATION_ALERT = "station udpsec:{}"
_WATCHDOG = 30
"""After so many seconds, systemd ends a service that hangs."""


def fault(*strikes: Kind, **traits: Any) -> Callable[[Callable[[SystemSite, str], Steps]], None]:
    def register(steps: Callable[[SystemSite, str], Steps]) -> None:
        name = steps.__name__.replace("_", "-")
        TROUBLES.append(Trouble(name, strikes, **traits))
        HOLDING[name] = contextmanager(steps)

    return register


@fault(*STATION_KINDS, alert=_STATION_ALERT)
def cut(site: SystemSite, name: str) -> Steps:
    site.mixers[name].host.disconnect()
    yield
    site.mixers[name].host.connect()


@fault(*STATION_KINDS, alert=_STATION_ALERT)
def silent(site: SystemSite, name: str) -> Steps:
    with _dropping(site, name):
        yield


@fault(*STATION_KINDS)
def loss(site: SystemSite, name: str) -> Steps:
    with _dropping(site, name, "numgen random mod 100 < 20"):
        yield


@fault(*STATION_KINDS)
def new_address(site: SystemSite, name: str) -> Steps:
    host = site.mixers[name].host
    host.disconnect()
    host.connect(3)
    yield
    host.disconnect()
    host.connect()


@fault(*STATION_KINDS, alert=_STATION_ALERT)
def station_killed(site: SystemSite, name: str) -> Steps:
    _end(site, name, signal.SIGKILL)
    yield
    site.start_mixer(name)


@fault(Kind.UPLINK)
def station_killed_offline(site: SystemSite, name: str) -> Steps:
    with _dropping(site, name):
        yield
        _end(site, name, signal.SIGKILL)
        site.start_mixer(name)


@fault(*STATION_KINDS)
def station_stopped(site: SystemSite, name: str) -> Steps:
    _end(site, name, signal.SIGTERM)
    yield
    site.start_mixer(name)


@fault(Kind.UPLINK)
def station_disk_full(site: SystemSite, name: str) -> Steps:
    """Its link is dead too, so the spool is needed."""
    with full_disk(name), _dropping(site, name):
        yield


@fault(*STATION_KINDS)
def station_clock_jumps(site: SystemSite, name: str) -> Steps:
    set_clock(site.mixers[name], 3 * DAY)
    yield
    set_clock(site.mixers[name], 0)


@fault(Kind.UPLINK)
def station_clock_jumps_offline(site: SystemSite, name: str) -> Steps:
    with _dropping(site, name):
        set_clock(site.mixers[name], -DAY)
        yield
        set_clock(site.mixers[name], 0)


@fault(*STATION_KINDS)
def station_reloaded(site: SystemSite, name: str) -> Steps:
    with _reloaded(site, name):
        yield


@fault(Kind.HUB, longest=5)
def hub_reloaded(site: SystemSite, name: str) -> Steps:
    with _reloaded(site, name):
        yield


@fault(Kind.HUB, alert="hub {}")
def hub_killed(site: SystemSite, name: str) -> Steps:
    _end(site, name, signal.SIGKILL)
    yield
    site.start_mixer(name)


@fault(Kind.HUB)
def hub_stopped(site: SystemSite, name: str) -> Steps:
    _end(site, name, signal.SIGTERM)
    yield
    site.start_mixer(name)


@fault(Kind.HUB, longest=_WATCHDOG)
def hub_hangs(site: SystemSite, name: str) -> Steps:
    site.observers[name].look()
    site.mixers[name].process.send_signal(signal.SIGSTOP)
    yield
    site.mixers[name].kill()
    site.start_mixer(name)


@fault(Kind.HUB)
def hub_vanishes(site: SystemSite, name: str) -> Steps:
    with _dropping(site, name):
        yield


@fault(Kind.HUB, alert="the archive")
def hub_disk_full(site: SystemSite, name: str) -> Steps:
    with full_disk(name):
        yield


@fault(Kind.HUB)
def hub_clock_jumps(site: SystemSite, name: str) -> Steps:
    """It goes back for decades, as a clock with a dead battery does, and is then set."""
    set_clock(site.mixers[name], -10_000 * DAY)
    yield
    set_clock(site.mixers[name], 0)


@fault(Kind.STORE)
def store_killed(site: SystemSite, _: str) -> Steps:
    site.store.master.kill()
    yield
    site.store.master.start()


@fault(Kind.STORE)
def store_frozen(site: SystemSite, _: str) -> Steps:
    site.store.master.process.send_signal(signal.SIGSTOP)
    yield
    site.store.master.process.send_signal(signal.SIGCONT)


@fault(Kind.AGGREGATOR, alert="forwarder tcp:{}")
def aggregator_vanishes(site: SystemSite, name: str) -> Steps:
    with _unreachable(name):
        time.sleep(1)  # It reads what it has acknowledged.
        site.aggregator.hang_up()
        yield


@fault(Kind.BROKER, alert="forwarder mqtt:{}")
def broker_killed(site: SystemSite, name: str) -> Steps:
    """The hubs cannot reach it while our subscriber is away, since that loss would be ours."""
    with _unreachable(name):
        time.sleep(1)
        site.broker.kill()
        yield
        site.broker.start()
        time.sleep(3)


def _end(site: SystemSite, name: str, how: signal.Signals) -> None:
    """A station's receiver is silent meanwhile, since no program can keep what it never heard."""
    site.observers[name].look()
    if name in site.books.stations:
        site.receivers.unplug(name)
    process = site.mixers[name].process
    process.send_signal(how)
    if process.wait(PATIENCE) not in (0, -signal.SIGKILL):
        raise RuntimeError(f"{name} stopped with status {process.returncode}")


@contextmanager
def _reloaded(site: SystemSite, name: str) -> Steps:
    """First with a file that is being saved, and then with its forwarders in another order."""
    mixer = site.mixers[name]
    config = json.loads(mixer.config.read_text())
    mixer.config.write_text("forwarders: [")
    if mixer.reload():
        raise RuntimeError(f"{name} took half a config")
    yield
    config["forwarders"].reverse()
    mixer.config.write_text(json.dumps(config))
    if not mixer.reload():
        raise RuntimeError(f"{name} did not reload")


def _dropping(site: SystemSite, name: str, share: str = "") -> AbstractContextManager[None]:
    subnet = f"{site.mixers[name].host.address(0)}/24"
    return router_rules(
        *(f"ip {end} {subnet} {share} drop" for end in ("saddr", "daddr")), table=name
    )


def _unreachable(sink: str) -> AbstractContextManager[None]:
    ways = (f"ip {end}addr {SHORE.ip} tcp {end}port {PORTS[sink]} drop" for end in "sd")
    return router_rules(*ways, table=sink)
