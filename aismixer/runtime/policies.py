"""What the processor must know of each destination."""

from collections.abc import Hashable, Sequence

from aismixer.config.filters import Antenna
from aismixer.config.forwarders import ForwarderSettings
from aismixer.core.filters import MessageFilter
from aismixer.core.targets import TargetPolicy
from aismixer.egress.destination import Destination


def policies_for(
    destinations: Sequence[Destination[ForwarderSettings]],
    antenna: Antenna | None,
    before: Sequence[TargetPolicy],
) -> list[TargetPolicy]:
    """A filter whose rules have not changed carries on, with each vessel's interval."""
    filters: dict[Hashable, MessageFilter | None] = {p.scope: p.filter for p in before}
    policies = []
    for destination in destinations:
        settings, scope = destination.settings, destination.history_key
        chosen = None
        if settings.filter:
            rules, kept = settings.filter.rules(antenna), filters.get(scope)
            chosen = kept if kept and kept.rules == rules else MessageFilter(rules)
        policies.append(
            TargetPolicy(scope, settings.tags, settings.own_ship, destination.tally, chosen)
        )
    return policies
