"""The faults. Each holds until its `yield` returns, and its docstring is its story."""

import resource
import socket
import subprocess
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.drill import floods
from tools.drill import site as plan
from tools.drill.network import HUB, SHORE, STATION, configure_router, router_rules
from tools.drill.programs import Program
from tools.drill.sandbox import FOLDER
from tools.drill.site import Site

Steps = Iterator[None]


@dataclass(frozen=True)
class Fault:
    name: str
    story: str
    holding: Callable[[Site], AbstractContextManager[None]]
    witness: str
    """The mixer whose `aismixerctl` must show the cause."""
    cause: str
    """A pattern for that."""
    hits: Collection[str] = ()
    """The sources, ways and sinks that may be interrupted. Any other flow must lose nothing."""
    target: float = 5.0
    at_start: bool = False
    is_change: bool = False
    """It is never undone, so recovery counts from its beginning."""
    alone: bool = False
    """It takes enough CPU to distort the times of others."""
    quick: bool = False


FAULTS: dict[str, Fault] = {}
_OFF_STATION = ("uplink", "direct_udp", "direct_tcp")


def fault(witness: str, cause: str, **traits: Any) -> Callable[[Callable[[Site], Steps]], None]:
    def register(steps: Callable[[Site], Steps]) -> None:
        name, story = steps.__name__.replace("_", "-"), steps.__doc__ or ""
        FAULTS[name] = Fault(name, story, contextmanager(steps), witness, cause, **traits)

    return register


@fault("hub", "it has gone silent.*", hits=["serial"])
def station_killed(site: Site) -> Steps:
    """The station's mixer gets SIGKILL, and is started again."""
    yield from _killed(site.station)


@fault(
    "station",
    r"\S+ has moved from.*",
    hits=_OFF_STATION,
    target=65,
    is_change=True,
)
def name_moves(site: Site) -> Steps:
    """Two names move to new addresses, and the old ones swallow the station's packets."""
    for host, name in ((HUB, plan.HUB_NAME), (SHORE, plan.SHORE_NAME)):
        host.configure(f"address add {host.address(3)}/24 dev eth0")
        site.names.records[name] = host.address(3)
    old = f"ip saddr {STATION.ip} ip daddr {{ {HUB.ip}, {SHORE.ip} }}"
    with router_rules("udp dport 53 accept", f"{old} drop"):
        yield


@fault("station", "repeats all that.*")
def loop(site: Site) -> Steps:
    """The hub forwards everything back to the station, which forwards to the hub."""
    site.configs["station"]["udp_inputs"].append({"id": "back", **plan.anywhere(plan.RETURN_PORT)})
    site.configs["hub"]["forwarders"].append({"host": STATION.ip, "port": plan.RETURN_PORT})
    _reload(site, site.station, site.hub)
    yield
    site.configs["hub"]["forwarders"].pop()
    _reload(site, site.hub)


@fault("station", "the link is losing.*", hits=_OFF_STATION)
def packet_loss(site: Site) -> Steps:
    """The station's link loses 20% of packets, each way."""
    ways = (f"ip {end} {STATION.ip} numgen random mod 100 < 20 drop" for end in ("saddr", "daddr"))
    with router_rules(*ways):
        yield


@fault("station", "cannot resolve hub.*", hits=_OFF_STATION, at_start=True, quick=True)
def no_network(site: Site) -> Steps:
    """The station starts with no link, address or route."""
    STATION.disconnect()
    yield
    STATION.connect()


@fault("station", "cannot resolve hub.*", hits=_OFF_STATION, at_start=True)
def dns_down(site: Site) -> Steps:
    """The station starts while its name server is silent."""
    with router_rules("udp dport 53 drop"):
        yield


@fault("station", "cannot send to.*unreachable", hits=_OFF_STATION, quick=True)
def link_down(site: Site) -> Steps:
    """The station's interface goes down, and comes up."""
    STATION.configure("link set eth0 down")
    yield
    STATION.connect()


@fault("station", "the hub has stopped answering", hits=_OFF_STATION)
def link_silent(site: Site) -> Steps:
    """The station's link fails further on, and no error comes back."""
    with router_rules(f"ip saddr {STATION.ip} drop", f"ip daddr {STATION.ip} drop"):
        yield


@fault("station", "this machine no longer has.*", hits=_OFF_STATION, is_change=True, quick=True)
def new_address(site: Site) -> Steps:
    """The station's own address changes."""
    STATION.configure("address flush dev eth0")
    STATION.connect(3)
    yield


@fault("hub", "its address has changed.*", hits=_OFF_STATION, is_change=True)
def new_nat_address(site: Site) -> Steps:
    """The station's public address changes, which it cannot see."""
    public = "198.18.9.9"
    configure_router(f"route add {public} via {STATION.ip}")
    out = f"ip saddr {STATION.ip} ip saddr set {public}"
    with router_rules(out, f"ip daddr {public} ip daddr set {STATION.ip}"):
        yield


@fault("station", "nothing listens at.*", hits=["uplink", "hub"], quick=True)
def hub_killed(site: Site) -> Steps:
    """The hub gets SIGKILL, and is started again."""
    yield from _killed(site.hub)


@fault("hub", "connected, but.* is missing.*", hits=["serial"], quick=True)
def unplugged(site: Site) -> Steps:
    """The serial receiver is pulled out, and put back."""
    site.serial.unplug()
    yield
    site.serial.plug()


@fault("hub", "lost the connection.*timed out", hits=["tcp", "mast"])
def peer_vanishes(site: Site) -> Steps:
    """A TCP aggregator and a TCP receiver lose power, and so send no reset."""
    ports = f"{{ {plan.PORTS['tcp']}, {plan.RECEIVER_PORT} }}"
    with router_rules(f"tcp sport {ports} drop", f"tcp dport {ports} drop"):
        site.aggregator.hang_up()
        site.mast.forget_client()
        yield


@fault("hub", r"\S+ stalled, and was cut off", hits=["phone"])
def client_stalls(site: Site) -> Steps:
    """One of two TCP clients stops reading."""
    site.phone.reading.clear()
    yield
    site.phone.reading.set()


@fault("hub", r"(lost the connection|cannot connect) to \S+:1883.*", hits=["mqtt"], quick=True)
def broker_restart(site: Site) -> Steps:
    """The MQTT broker gets SIGKILL, and is started again."""
    yield from _killed(site.broker)


@fault("hub", "refused: its clock is.*", hits=["uplink"], at_start=True, quick=True)
def wrong_clock(site: Site) -> Steps:
    """The station starts with its clock a day behind, which is then set."""
    offset, corrected = FOLDER / "clock", FOLDER / "corrected"
    offset.write_text("-1d\n")
    corrected.write_text("+0\n")
    library = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"])
    site.station.environment |= {
        "LD_PRELOAD": library.decode().strip(),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    yield
    corrected.replace(offset)


@fault("hub", "cannot .*too many open files", hits=["tcp"], quick=True)
def no_descriptors(site: Site) -> Steps:
    """Idle clients take the hub's last file descriptors, and then its aggregator hangs up."""
    pid, kind = site.hub.process.pid, resource.RLIMIT_NOFILE
    usual = resource.prlimit(pid, kind)
    highest = max(int(entry.name) for entry in Path(f"/proc/{pid}/fd").iterdir())
    resource.prlimit(pid, kind, (highest + 5, usual[1]))
    with SHORE.entered():
        idlers = [socket.create_connection((HUB.ip, plan.SERVER_PORT)) for _ in range(30)]
    site.aggregator.hang_up()
    yield
    for idler in idlers:
        idler.close()


@fault("hub", "flooded.*(not_ais|malformed).*", alone=True)
def garbage(site: Site) -> Steps:
    """Random bytes flood both of the hub's UDP ports."""
    with floods.flood(floods.garbage):
        yield


@fault("hub", "flooded.*hello_flood.*", alone=True)
def bad_hellos(site: Site) -> Steps:
    """Hellos in the station's name, with a wrong signature, flood the hub."""
    with floods.flood(floods.bad_hellos):
        yield


@fault("hub", "flooded.*incomplete_group.*", alone=True)
def unfinished_groups(site: Site) -> Steps:
    """First fragments that nothing follows flood the hub."""
    with floods.flood(floods.unfinished_groups):
        yield


def _killed(program: Program) -> Steps:
    program.kill()
    yield
    program.start()


def _reload(site: Site, *mixers: Program) -> None:
    site.save_configs()
    for mixer in mixers:
        if mixer.ask("mixer.reload") is None:
            raise RuntimeError(f"the {mixer.name} did not reload")
