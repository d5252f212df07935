"""The faults of a cluster. Each holds until its `yield` returns, and its docstring is its story."""

import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from tools.drill.background import PATIENCE, wait_until
from tools.drill.cluster.site import ClusterSite
from tools.drill.cluster.store import CLUSTER, DOWN_AFTER
from tools.drill.programs import Program
from tools.drill.signs import ANY_VERDICT, Sign
from tools.drill.uplink.faults import cut_off
from tools.load.store import server_program

Steps = Iterator[None]
OVERLAP = 100_000
"""Messages."""


@dataclass(frozen=True)
class ClusterFault:
    name: str
    story: str
    holding: Callable[[ClusterSite], AbstractContextManager[None]]
    sign: Sign | None
    """Every hub must show it, apart from one that is struck."""
    strikes_hub: bool = False
    may_lose_live: bool = False
    """The shared destination may miss what was on its way through the hub that is struck."""
    may_repeat: bool = True
    has_two_masters: bool = False
    """For a moment both take claims, so hubs repeat messages and cannot know it."""
    hold: float = 20.0
    rejoin_within: float = 10.0
    fails_over: bool = False
    """The Sentinels end it, so the hubs must rejoin while it still holds."""
    sentinels: bool = True
    balanced: bool = False
    alone: bool = False
    quick: bool = False
    slow = True

    def what_is_lacking(self) -> str | None:
        needs = {
            "redis-server or valkey-server": server_program(),
            "redis-py": find_spec("redis"),
            "haproxy": shutil.which("haproxy") or not self.balanced,
        }
        return next((name for name, found in needs.items() if not found), None)


CLUSTER_FAULTS: dict[str, ClusterFault] = {}


def fault(sign: Sign | None, **traits: Any) -> Callable[[Callable[[ClusterSite], Steps]], None]:
    def register(steps: Callable[[ClusterSite], Steps]) -> None:
        name, holding = steps.__name__.replace("_", "-"), contextmanager(steps)
        plain = ClusterFault(f"cluster-{name}", steps.__doc__, holding, sign, **traits)
        CLUSTER_FAULTS[plain.name] = plain
        if plain.strikes_hub:
            story = f"As {plain.name}, but the stations come through HAProxy."
            twin = replace(plain, name=f"balanced-{name}", story=story, balanced=True, quick=False)
            CLUSTER_FAULTS[twin.name] = twin

    return register


def _hub_is(code: str) -> Sign:
    return Sign("hub", ANY_VERDICT, code)


def _store_is(code: str) -> Sign:
    return Sign("hub", "check", code, "cluster")


@fault(None, may_repeat=False, hold=0, alone=True)
def overlap(site: ClusterSite) -> Steps:
    """Nothing fails, and all three hubs hear the same 100,000 messages."""
    site.receivers.burst(OVERLAP)
    yield


@fault(_hub_is("hub_silent"), strikes_hub=True, may_lose_live=True, may_repeat=False)
def hub_killed(site: ClusterSite) -> Steps:
    """A hub gets SIGKILL, and is started again later."""
    with _dead(site.victim):
        yield


@fault(_hub_is("hub_silent"), strikes_hub=True, may_lose_live=True)
def hub_vanishes(site: ClusterSite) -> Steps:
    """A hub's machine drops off the network with one of the Sentinels, and returns."""
    with cut_off(site.victim.host.ip):
        yield


@fault(_hub_is("hub_silent"), strikes_hub=True, may_lose_live=True)
def hub_frozen(site: ClusterSite) -> Steps:
    """A hub gets SIGSTOP, and later SIGCONT. Its kernel still takes connections meanwhile."""
    with _frozen(site.victim):
        yield


@fault(_hub_is("hub_stopped"), strikes_hub=True, may_repeat=False, quick=True)
def hub_stopped(site: ClusterSite) -> Steps:
    """A hub gets SIGTERM, and is started again later."""
    site.victim.process.terminate()
    if status := site.victim.process.wait(PATIENCE):
        raise RuntimeError(f"the hub that was told to stop exited with {status}")
    yield
    site.victim.start()


@fault(_store_is("store_unreachable"), sentinels=False, quick=True)
def store_killed(site: ClusterSite) -> Steps:
    """The only server gets SIGKILL, and is started again later with nothing in it."""
    with _dead(site.store.master):
        yield


@fault(_store_is("store_slow"), sentinels=False)
def store_frozen(site: ClusterSite) -> Steps:
    """The only server gets SIGSTOP, and later SIGCONT."""
    with _frozen(site.store.master):
        yield


@fault(_store_is("store_full"), sentinels=False)
def store_full(site: ClusterSite) -> Steps:
    """The only server's `maxmemory` is set below what it uses, and later lifted."""
    site.store.tell_master("CONFIG", "SET", "maxmemory", "1")
    yield
    site.store.tell_master("CONFIG", "SET", "maxmemory", "0")


_FAIL_OVER = {"fails_over": True, "rejoin_within": DOWN_AFTER + 10}


@fault(_store_is("store_unreachable|no_master"), **_FAIL_OVER)
def master_killed(site: ClusterSite) -> Steps:
    """The master gets SIGKILL, and the Sentinels promote its replica. Later it is started again."""
    with _dead(site.store.master):
        yield


@fault(_store_is("store_slow|no_master"), **_FAIL_OVER)
def master_frozen(site: ClusterSite) -> Steps:
    """The master gets SIGSTOP, and the Sentinels promote its replica. Later it gets SIGCONT."""
    with _frozen(site.store.master):
        yield


@fault(None, has_two_masters=True, **_FAIL_OVER)
def master_switched(site: ClusterSite) -> Steps:
    """An operator has the Sentinels promote the replica, while the master is well."""
    site.store.tell_sentinel("SENTINEL", "FAILOVER", CLUSTER)
    wait_until(lambda: site.store.tell_master("INFO")["role"] != "master")
    yield


@contextmanager
def _dead(program: Program) -> Steps:
    program.kill()
    yield
    program.start()


@contextmanager
def _frozen(program: Program) -> Steps:
    program.process.send_signal(signal.SIGSTOP)
    yield
    program.process.send_signal(signal.SIGCONT)
