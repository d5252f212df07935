"""The faults of an uplink. Each holds until its `yield` returns, and its docstring is its story."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from tools.drill.background import wait_until
from tools.drill.network import HUB, STATION, configure_router, router_rules
from tools.drill.signs import Sign
from tools.drill.uplink.site import (
    STATION_ROW,
    UPLINK,
    UplinkSite,
    connect_station,
    full_disk,
    is_listening,
)

Steps = Iterator[None]


@dataclass(frozen=True)
class UplinkFault:
    name: str
    story: str
    holding: Callable[[UplinkSite], AbstractContextManager[None]]
    sign: Sign | None
    shown_within: float = 15.0
    hold: float = 20.0
    """At least. This is long enough for what is heard meanwhile to become late."""
    target: float = 5.0
    """How soon fresh traffic must flow through the first hub once the fault has cleared."""
    is_change: bool = False
    """It is never undone, so recovery counts from its beginning."""
    has_spare_hub: bool = False
    in_backfill: bool = False
    quick: bool = False
    # Every one of these takes about a minute or more, and little CPU.
    slow = True
    alone = False


UPLINK_FAULTS: dict[str, UplinkFault] = {}


def fault(
    sign: Sign | None, also_in_backfill: bool = True, **traits: Any
) -> Callable[[Callable[[UplinkSite], Steps]], None]:
    def register(steps: Callable[[UplinkSite], Steps]) -> None:
        name = steps.__name__.replace("_", "-")
        plain = UplinkFault(f"uplink-{name}", steps.__doc__, contextmanager(steps), sign, **traits)
        UPLINK_FAULTS[plain.name] = plain
        if also_in_backfill:
            story = f"As {plain.name}, in the middle of a backfill."
            twin = replace(plain, name=f"backfill-{name}", story=story, in_backfill=True)
            UPLINK_FAULTS[twin.name] = replace(twin, quick=False)

    return register


_NO_HUB = Sign("station", "fault", "cannot_connect|connection_lost|hub_silent", UPLINK)
_ON_SPARE = Sign("station", "ok|check", "fallback_hub", UPLINK)


@fault(_NO_HUB)
def cut(site: UplinkSite) -> Steps:
    """The station's interface goes down, and comes up."""
    STATION.configure("link set eth0 down")
    yield
    connect_station()


@fault(Sign("hub", "fault", "station_silent", STATION_ROW), shown_within=30)
def silent(site: UplinkSite) -> Steps:
    """The station's link fails further on, and no error comes back to either end."""
    with cut_off(STATION.ip):
        yield


@fault(None, hold=60, target=20)
def loss(site: UplinkSite) -> Steps:
    """The station's link loses 20% of packets, each way."""
    ways = (f"ip {end} {STATION.ip} numgen random mod 100 < 20 drop" for end in ("saddr", "daddr"))
    with router_rules(*ways):
        yield


@fault(None, is_change=True)
def new_address(site: UplinkSite) -> Steps:
    """The station's own address changes."""
    STATION.configure("address flush dev eth0")
    connect_station(3)
    yield


@fault(None, is_change=True)
def new_nat_address(site: UplinkSite) -> Steps:
    """The station's public address changes, which it cannot see."""
    public = "198.18.9.9"
    configure_router(f"route add {public} via {STATION.ip}")
    out = f"ip saddr {STATION.ip} ip saddr set {public}"
    with router_rules(out, f"ip daddr {public} ip daddr set {STATION.ip}"):
        yield


@fault(_NO_HUB, quick=True)
def hub_killed(site: UplinkSite) -> Steps:
    """The hub gets SIGKILL, and is started again later."""
    with _hub_dead(site):
        yield


@fault(None, hold=0)
def hub_restarted(site: UplinkSite) -> Steps:
    """The hub gets SIGKILL, and is started again at once."""
    with _hub_dead(site):
        yield


@fault(Sign("station", "check|fault", "hub_not_recording", UPLINK))
def disk_full(site: UplinkSite) -> Steps:
    """Something else takes every free byte of the hub's disk, and later gives it back."""
    with full_disk("hub"):
        yield


@fault(None, hold=0)
def station_killed(site: UplinkSite) -> Steps:
    """The station gets SIGKILL, and is started again at once."""
    _kill_and_start_station(site)
    yield


@fault(None, also_in_backfill=False, hold=0)
def station_killed_offline(site: UplinkSite) -> Steps:
    """The station is killed 20 s into an outage, so only its spool has what it heard."""
    with cut_off(STATION.ip):
        time.sleep(20)
        _kill_and_start_station(site)
        yield


@fault(_ON_SPARE, also_in_backfill=False, has_spare_hub=True, target=15)
def first_hub_dead(site: UplinkSite) -> Steps:
    """The first of the station's two hubs gets SIGKILL, and is started again later."""
    with _hub_dead(site):
        yield


@fault(_ON_SPARE, also_in_backfill=False, has_spare_hub=True, target=15)
def first_hub_silent(site: UplinkSite) -> Steps:
    """The first of the station's two hubs drops off the network, and returns."""
    with cut_off(HUB.ip):
        yield


def cut_off(ip: str) -> AbstractContextManager[None]:
    return router_rules(f"ip saddr {ip} drop", f"ip daddr {ip} drop")


@contextmanager
def _hub_dead(site: UplinkSite) -> Steps:
    site.hub.kill()
    yield
    site.hub.start()
    wait_until(lambda: is_listening(site.hub))


def _kill_and_start_station(site: UplinkSite) -> None:
    """The receiver is silent meanwhile, since no program can keep what it never heard."""
    site.receiver.stop()
    site.killed_at = time.time()
    site.station.kill()
    site.station.start()
    wait_until(lambda: is_listening(site.station))
    site.receiver.start()
