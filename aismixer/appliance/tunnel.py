"""Brings up the WireGuard tunnel, and looks its endpoint up again whenever the peer is silent.

The tunnel is a way in. Only the answers to what comes through it, and traffic for the network of
its own address, are routed into it. So a tunnel that is down, or that allows 0.0.0.0/0, cannot
take the feed with it.
"""

import itertools
import logging
from collections.abc import Callable
from contextlib import suppress

from aismixer.appliance.host import Host
from aismixer.appliance.wireguard import Tunnel
from aismixer.clock import Clock
from aismixer.config.endpoints import host_and_port

log = logging.getLogger(__name__)
INTERFACE = "wg0"
SILENT_AFTER = 195.0
"""While keepalives flow, a handshake comes every two minutes, or up to one keepalive later."""
_LOOK_EVERY = 15.0
_TABLE = "51820"
_METRIC = "1000"
"""This is above that of every other interface, so the tunnel never hides a local network."""


def bring_up(tunnel: Tunnel, host: Host) -> None:
    host.run("ip", "link", "add", INTERFACE, "type", "wireguard")
    host.run("wg", "setconf", INTERFACE, "/dev/stdin", stdin=tunnel.for_wg())
    host.run("ip", "link", "set", INTERFACE, "mtu", str(tunnel.mtu), "up")
    for network in tunnel.allowed:
        host.run("ip", "route", "replace", str(network), "dev", INTERFACE, "table", _TABLE)
    for version in (4, 6):
        host.run("ip", f"-{version}", "rule", "flush", "table", _TABLE)
    for address in tunnel.addresses:
        host.run("ip", "address", "replace", str(address), "dev", INTERFACE, "metric", _METRIC)
        with_source = ("from", str(address.ip), "table", _TABLE)
        host.run("ip", f"-{address.version}", "rule", "add", *with_source)


def last_handshake(host: Host) -> int | None:
    """Its Unix time. None if there has been none, or the tunnel is not up."""
    with suppress(OSError, IndexError):
        return int(host.run("wg", "show", INTERFACE, "latest-handshakes").split()[1]) or None
    return None


def keep_up(tunnel: Tunnel, host: Host, clock: Clock, sleep: Callable[[float], None]) -> None:
    """Never returns. It goes by changes of the handshake's time, as the clock may be set."""
    peer, tries = host_and_port(*tunnel.endpoint), itertools.count()
    handshake, silent_from, state = None, clock.monotonic(), ""
    while True:
        if (latest := last_handshake(host)) != handshake:
            handshake, silent_from = latest, clock.monotonic() + SILENT_AFTER
        if clock.monotonic() < silent_from:
            level, now = logging.INFO, "is up"
        elif fault := _set_endpoint(tunnel, host, next(tries)):
            level, now = logging.WARNING, f"is down: {fault}"
        else:
            level, now = logging.WARNING if handshake else logging.INFO, "waits for a handshake"
        if now != state:
            log.log(level, "the tunnel to %s %s", peer, state := now)
        sleep(_LOOK_EVERY)


def _set_endpoint(tunnel: Tunnel, host: Host, attempt: int) -> str | None:
    """Point the tunnel at the next of its endpoint's addresses, or say why it has none."""
    name, port = tunnel.endpoint
    try:
        found = host.addresses_of(name)
    except OSError as error:
        return f"its name does not resolve ({error.strerror})"
    endpoint = host_and_port(found[attempt % len(found)], port)
    host.run("wg", "set", INTERFACE, "peer", tunnel.peer_key, "endpoint", endpoint)
    return None
