"""The reasons that only a cluster gives. The rules of `reasons.py` hold here too."""

from aismixer.health.condition import Reason

_CHECK_STORE = "check that the store runs, listens on that address, and lets this hub in"
_FORGET = "if it has been retired, run `sudo aismixerctl forget` with its name"


# The store. While it cannot be used, each hub relays by itself.


def in_cluster(cluster: str, hub: str, store: str) -> Reason:
    return Reason("working", f"hub {hub} of {cluster}, with the store at {store}")


def relaying_alone(cause: Reason) -> Reason:
    return cause._replace(text=f"{cause.text}; shared destinations may get messages twice")


def rejoined(cause: Reason) -> Reason:
    return cause._replace(text=f"back in the cluster, after this: {cause.text}")


def store_unreachable(address: str, error: str) -> Reason:
    return Reason("store_unreachable", f"cannot reach {address}: {error}", _CHECK_STORE)


def store_slow(address: str) -> Reason:
    fix = "check the load on the store and on this hub, and the network between them"
    return Reason("store_slow", f"{address} is too slow to answer, or hangs", fix)


def store_full(address: str) -> Reason:
    return Reason("store_full", f"the store at {address} is full", "raise the store's maxmemory")


def store_read_only(address: str) -> Reason:
    fix = "name the master and not a replica; a store that cannot save to its disk is read-only too"
    return Reason("store_read_only", f"the store at {address} is read-only", fix)


def store_refuses(address: str, error: str) -> Reason:
    fix = "check password_file, and that this is Valkey or Redis and lets that user run scripts"
    return Reason("store_refuses", f"{address} refuses us: {error}", fix)


def store_garbled(address: str) -> Reason:
    fix = "check that this is Valkey or Redis, and that both ends use TLS or neither does"
    return Reason("store_garbled", f"{address} gives answers that make no sense", fix)


def store_replaced(address: str) -> Reason:
    fix = "find out why the Sentinels gave that server up; this clears by itself"
    return Reason("store_replaced", f"the Sentinels have replaced the store at {address}", fix)


def no_master(master: str, cause: Reason | None) -> Reason:
    if cause:
        return Reason("no_master", f"no Sentinel names the store: {cause.text}", cause.fix)
    fix = "set cluster.master to the name that follows 'sentinel monitor' in sentinel.conf"
    return Reason("no_master", f"the Sentinels watch no master named {master}", fix)


def hub_name_shared(hub: str) -> Reason:
    fix = "give each hub a name of its own, as cluster.hub"
    return Reason("hub_name_shared", f"another hub is called {hub} too", fix)


# Other hubs.

HUB_SILENT = Reason(
    "hub_silent",
    "it has gone silent, or cannot reach the store",
    f"run `sudo aismixer doctor` on that hub; {_FORGET}",
)
HUB_STOPPED = Reason("hub_stopped", "it was told to stop", f"start it again; {_FORGET}")
HUB_UNKNOWN = Reason("hub_unknown", "there has been no news of it, as the store was out of reach")
HUB_UNREADABLE = Reason(
    "hub_unreadable",
    "what it has published cannot be read",
    "run the same version on every hub, and let nothing else write to the cluster's keys",
)


def hub_working(summary: str) -> Reason:
    return Reason("working", summary)


def hubs_differ(differences: list[str]) -> Reason:
    fix = "give every hub the same shared forwarders, dedup settings and authorized_keys file"
    return Reason("hubs_differ", "; ".join(differences), fix)


def on_hub(hub: str, reason: Reason) -> Reason:
    return reason._replace(text=f"on hub {hub}: {reason.text}" if reason.text else f"on hub {hub}")


def see_that_hub(code: str, text: str) -> Reason:
    return Reason(code, text, "run `sudo aismixer doctor` on that hub")


def station_unknown(hub: str | None) -> Reason:
    where = f"it was on hub {hub}" if hub else "it may be on another hub"
    return Reason("station_unknown", f"{where}, and there is no news from there")
