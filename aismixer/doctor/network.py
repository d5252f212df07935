"""The clock, the addresses and groups that we listen on, and the names that we send to."""

import asyncio
from collections.abc import Iterator
from ipaddress import ip_address

from aismixer.config.endpoints import Dialling, Listener
from aismixer.config.interfaces import is_local
from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, fault, ok
from aismixer.health import reasons
from aismixer.net.multicast import links_for
from aismixer.net.resolver import look_up
from aismixer.net.sockets import describe
from aismixer.net.threads import in_thread

LOOKUP_TIMEOUT = 8.0


def check_listeners(setup: Setup) -> Iterator[Finding]:
    for listener in setup.listeners:
        if listener.joins_group:
            yield _about_group(listener)
        elif not ip_address(listener.ip).is_unspecified and not is_local(listener.ip):
            yield fault(
                f"{listener.owner} listens on {listener.ip}, which this machine does not have",
                "bring that interface up, or set listen_ip to 0.0.0.0",
            )


def _about_group(listener: Listener) -> Finding:
    try:
        names = ", ".join(link.name for link in links_for(listener.interface))
    except OSError as error:
        reason = reasons.cannot_join(listener.ip, listener.interface, describe(error))
        return fault(f"{listener.owner} {reason.text}", reason.fix)
    return ok(f"{listener.owner} can join its group on {names}")


def check_names(setup: Setup) -> Iterator[Finding]:
    endpoints = [endpoint for each in setup.with_feeders for endpoint in each.config.endpoints]
    named = {each.host: each for e in endpoints for each in e.remotes if each.is_named}

    async def resolve_all() -> list[Finding]:
        return await asyncio.gather(*map(_resolve, named.values()))

    yield from asyncio.run(resolve_all())


async def _resolve(remote: Dialling) -> Finding:
    try:
        addresses = await asyncio.wait_for(in_thread(lambda: look_up(remote)), LOOKUP_TIMEOUT)
    except OSError as error:
        return fault(
            f"cannot resolve {remote.host}, for {remote.name}: {describe(error)}",
            "check its spelling, then the network and /etc/resolv.conf",
        )
    return ok(f"{remote.host} resolves to {addresses[0].ip}")
