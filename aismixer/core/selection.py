"""Applies each forwarder's `own_ship` and `filter` to the messages that an engine has given.

This stands after the engine and not inside it, so that every engine has the same filters.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aismixer.ais.filters import MessageFilter
from aismixer.ais.vessels import Vessels
from aismixer.core.contract import EgressTargetId
from aismixer.core.engine import Delivery
from aismixer.core.message import Kind
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop


class Preferences(NamedTuple):
    """What one target does not want, and the counters for what is kept from it."""

    counters: Counters
    drops_own_ship: bool = False
    filter: MessageFilter | None = None


class Selector:
    """Narrows each message's targets. Targets that have no `preferences` take everything.

    Messages are decoded only if there are `vessels` to keep up to date, which any filter needs.
    """

    def __init__(
        self, preferences: Mapping[EgressTargetId, Preferences], vessels: Vessels | None
    ) -> None:
        self._preferences, self._vessels = preferences, vessels

    def select(self, deliveries: Iterable[Delivery]) -> list[Delivery]:
        selected = []
        for message, targets in deliveries:
            if message.kind is Kind.OTHER:  # It says nothing that a filter could go by.
                selected.append((message, targets))
                continue
            now = message.heard.monotonic
            summary = self._vessels.locate(message.summary, now) if self._vessels else None
            has_position = summary is not None and message.summary.position is not None
            takers = []
            for target in targets:
                wants = self._preferences.get(target)
                if wants is None:
                    takers.append(target)
                elif wants.drops_own_ship and message.kind is Kind.OWN_SHIP:
                    wants.counters.drop(Drop.OWN_SHIP)
                elif (
                    wants.filter
                    and summary
                    and (why := wants.filter.reason_to_drop(summary, now, has_position))
                ):
                    wants.counters.drop(why)
                else:
                    takers.append(target)
            if takers or not targets:
                selected.append((message, tuple(takers)))
        return selected
