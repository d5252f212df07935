"""Decides which running components a reload keeps, and opens the ports of the new ones."""

import socket
from collections.abc import Sequence

from aismixer.config.endpoints import Endpoint
from aismixer.net.component import Component
from aismixer.net.sockets import bind


def match(
    running: Sequence[Component[Endpoint]], wanted: Sequence[Endpoint]
) -> dict[int, Component[Endpoint]]:
    """The running component that can serve each of the `wanted` settings, by its index there."""
    spare, kept = list(running), {}
    # Two forwarders may share an address, so components are matched by id first.
    for by_id in (True, False):
        for index, settings in enumerate(wanted):
            if index not in kept and (component := _find(spare, settings, by_id)):
                kept[index] = component
                spare.remove(component)
    return kept


def bind_beside(settings: Endpoint, leaving: Sequence[Component[Endpoint]]) -> socket.socket | None:
    """Open the port that the settings name, even if a leaving component still has it."""
    wanted = settings.listener
    if wanted is None:
        return None
    in_the_way = [
        each.listener
        for each in leaving
        if not each.cannot_listen
        if each.listener and each.settings.listener and each.settings.listener.overlaps(wanted)
    ]
    return bind(wanted, in_the_way)


def _find(
    components: Sequence[Component[Endpoint]], settings: Endpoint, by_id: bool
) -> Component[Endpoint] | None:
    identity = settings.identity
    for component in components:
        running = component.settings
        if (not by_id or running.id == settings.id) and running.identity == identity:
            return component
    return None
