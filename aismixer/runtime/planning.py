"""Turns a config into what the engine and the filters run on."""

from collections.abc import Sequence

from aismixer.ais.filters import MessageFilter
from aismixer.ais.vessels import MAX_VESSELS
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.mixer import Config
from aismixer.core.plan import Plan, Routes

_VESSELS_IN_ALL_FILTERS = 4 * MAX_VESSELS


def make_plan(config: Config, routes: Routes, scopes: Sequence[int] = ()) -> Plan:
    """A forwarder's position in the config is its target id, and its index in `scopes`."""
    forwarders = list(enumerate(config.forwarders))
    return Plan(
        config.options,
        routes,
        config.tables,
        dict(enumerate(scopes)),
        frozenset(target for target, each in forwarders if each.form.own_ship_as_vdm),
        {target: frozenset(each.pass_through) for target, each in forwarders if each.pass_through},
        config.own_mmsi,
    )


def make_filter(
    settings: ForwarderSettings, config: Config, before: MessageFilter | None = None
) -> MessageFilter | None:
    """A forwarder's filter. If its rules have not changed, the one from `before` carries on."""
    if settings.filter is None:
        return None
    rules = settings.filter.rules(config.position)
    chosen = before if before and before.rules == rules else MessageFilter(rules)
    thinning = sum(1 for each in config.forwarders if each.filter and each.filter.min_interval)
    chosen.max_vessels = min(MAX_VESSELS, _VESSELS_IN_ALL_FILTERS // max(1, thinning))
    return chosen
