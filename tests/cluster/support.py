"""Clustered hubs on one event loop."""

import asyncio

from tests.support.uplink import soon


def member(network, name, store, *forwarders, **config):
    """A hub of the cluster `port`. `store` is a server, or the cluster's keys for one."""
    keys = store if isinstance(store, dict) else {"url": store.url}
    entries = [getattr(each, "entry", each) for each in forwarders]
    cluster = {"name": "port", "hub": name, **keys}
    return network.hub(name, cluster=cluster, forwarders=entries, **config)


async def pair(network, store, *forwarders, **config):
    """The hubs `a` and `b`, once each has seen the other."""
    a, b = [await member(network, name, store, *forwarders, **config).start() for name in "ab"]
    await soon(lambda: len(a.report().hubs) == len(b.report().hubs) == 2)
    return a, b


async def all_hear(hubs, numbers):
    """They take turns at being first, and the messages have left when this returns."""
    for number in numbers:
        for hub in hubs if number % 2 else reversed(hubs):
            await hub.hear([number])
    await settled(hubs)


async def settled(hubs):
    await asyncio.sleep(0.05)
    await soon(lambda: not any(cluster_row(hub).queued for hub in hubs))


def cluster_row(hub):
    return next(row for row in hub.report().services if row.name == "cluster")


def hub_row(hub, name):
    return next((row for row in hub.report().hubs if row.name == name), None)


async def shows(hub, code, within=30):
    try:
        await soon(lambda: cluster_row(hub).code == code, within)
    except TimeoutError:
        raise AssertionError(f"wanted {code} in {cluster_row(hub)}") from None
    return cluster_row(hub)


async def rejoined(*hubs):
    for hub in hubs:
        await shows(hub, "working")
