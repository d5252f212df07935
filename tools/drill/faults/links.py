"""Faults of the network between the station and the rest."""

import time
from contextlib import AbstractContextManager

from tools.drill import site as plan
from tools.drill.background import wait_until
from tools.drill.configs import anywhere
from tools.drill.faults.fault import Steps, fault
from tools.drill.network import (
    HUB,
    SHORE,
    STATION,
    configure_router,
    router_rules,
    set_router_rules,
)
from tools.drill.signs import ANY_VERDICT, Sign
from tools.drill.site import Site

_OFF_STATION = ("uplink", "direct_udp", "direct_tcp")
_LONG_OUTAGE = 120.0
"""This outlasts every timer at both ends."""
_OUTAGE_SLACK = 10.0
"""The last proof of life comes a little before a cut, and the first one a little after it."""
_QUIET_MESSAGES, _QUIET_GAP = 6, 6.0


@fault(
    Sign("station", ANY_VERDICT, "host_moved"),
    hits=_OFF_STATION,
    target=65,
    is_change=True,
    slow=True,
)
def name_moves(site: Site) -> Steps:
    """Two names move to new addresses, and the old ones swallow the station's packets."""
    for host, name in ((HUB, plan.HUB_NAME), (SHORE, plan.SHORE_NAME)):
        host.configure(f"address add {host.address(3)}/24 dev eth0")
        site.names.records[name] = host.address(3)
    old = f"ip saddr {STATION.ip} ip daddr {{ {HUB.ip}, {SHORE.ip} }}"
    with router_rules("udp dport 53 accept", f"{old} drop"):
        yield


@fault(Sign("station", ANY_VERDICT, words="repeats all that.*"))
def loop(site: Site) -> Steps:
    """The hub forwards everything back to the station, which forwards to the hub."""
    site.configs["station"]["udp_inputs"].append({"id": "back", **anywhere(plan.RETURN_PORT)})
    site.configs["hub"]["forwarders"].append({"host": STATION.ip, "port": plan.RETURN_PORT})
    site.reload(site.station, site.hub)
    yield
    site.configs["hub"]["forwarders"].pop()
    site.reload(site.hub)


@fault(Sign("station", "check|fault", "lossy_link", plan.UPLINK), hits=_OFF_STATION)
def packet_loss(site: Site) -> Steps:
    """The station's link loses 20% of packets, each way."""
    ways = (f"ip {end} {STATION.ip} numgen random mod 100 < 20 drop" for end in ("saddr", "daddr"))
    with router_rules(*ways):
        yield


@fault(
    Sign("station", "fault", "cannot_resolve", plan.UPLINK),
    hits=_OFF_STATION,
    at_start=True,
    quick=True,
)
def no_network(site: Site) -> Steps:
    """The station starts with no link, address or route."""
    STATION.disconnect()
    yield
    STATION.connect()


@fault(Sign("station", "fault", "cannot_resolve", plan.UPLINK), hits=_OFF_STATION, at_start=True)
def dns_down(site: Site) -> Steps:
    """The station starts while its name server is silent."""
    with router_rules("udp dport 53 drop"):
        yield


@fault(Sign("station", "fault", "cannot_send", plan.UPLINK), hits=_OFF_STATION, quick=True)
def link_down(site: Site) -> Steps:
    """The station's interface goes down, and comes up."""
    STATION.configure("link set eth0 down")
    yield
    STATION.connect()


@fault(Sign("station", "fault", "hub_silent", plan.UPLINK), hits=_OFF_STATION)
def link_silent(site: Site) -> Steps:
    """The station's link fails further on, and no error comes back."""
    with _station_cut_off():
        yield


@fault(
    Sign("hub", "fault", "station_silent", plan.STATION_ROW),
    hits=_OFF_STATION,
    hold=_LONG_OUTAGE,
    slow=True,
)
def long_outage(site: Site) -> Steps:
    """The station's link is cut for two minutes, and both ends must report that length."""
    with _station_cut_off():
        began = time.monotonic()
        yield
    length = time.monotonic() - began
    wait_until(site.is_well)
    witnesses = (site.hub, plan.STATION_ROW), (site.station, plan.UPLINK)
    for mixer, name in (*witnesses, (site.station, "tcp:direct_tcp")):
        outage = mixer.row(name)["last_outage"]
        lasted = outage["lasted"] if outage else 0.0
        site.expect(
            length - 1 <= lasted <= length + _OUTAGE_SLACK,
            f"the {mixer.name} gives {name} an outage of {lasted:.0f} s, and it was {length:.0f} s",
        )


@fault(
    Sign("station", ANY_VERDICT, words="this machine no longer has.*"),
    hits=_OFF_STATION,
    is_change=True,
    quick=True,
)
def new_address(site: Site) -> Steps:
    """The station's own address changes."""
    STATION.configure("address flush dev eth0")
    STATION.connect(3)
    yield


@fault(
    Sign("hub", ANY_VERDICT, "station_moved", plan.STATION_ROW), hits=_OFF_STATION, is_change=True
)
def new_nat_address(site: Site) -> Steps:
    """The station's public address changes, which it cannot see."""
    public = "198.18.9.9"
    configure_router(f"route add {public} via {STATION.ip}")
    out = f"ip saddr {STATION.ip} ip saddr set {public}"
    with router_rules(out, f"ip daddr {public} ip daddr set {STATION.ip}"):
        yield


@fault(None, slow=True)
def forgetful_router(site: Site) -> Steps:
    """The station hears little, and its router forgets the mapping before each message."""
    own_port = site.hub.row(plan.STATION_ROW)["address"].rpartition(":")[2]
    site.paused.add("serial")
    time.sleep(_QUIET_GAP)
    for number in range(_QUIET_MESSAGES):
        # These ports lie below those that the kernel hands out, so none is the station's own.
        _map(own_port, public_port=20000 + number)
        site.say_next("serial")
        time.sleep(_QUIET_GAP)
    sessions = site.station.row(plan.UPLINK)["totals"]["sessions"]
    site.expect(sessions > _QUIET_MESSAGES, f"the station needed only {sessions} sessions")
    yield
    # The station returns to its first port, where the hub still holds its first session.
    set_router_rules()
    site.paused.clear()


def _station_cut_off() -> AbstractContextManager[None]:
    return router_rules(f"ip saddr {STATION.ip} drop", f"ip daddr {STATION.ip} drop")


def _map(own_port: str, public_port: int) -> None:
    """The hub sees the uplink come from `public_port`, and no other port leads back."""
    out, back = f"udp dport {plan.SECURE_PORT}", f"udp sport {plan.SECURE_PORT}"
    set_router_rules(
        f"{out} udp sport set {public_port}",
        f"{back} udp dport != {public_port} drop",
        f"{back} udp dport set {own_port}",
    )
