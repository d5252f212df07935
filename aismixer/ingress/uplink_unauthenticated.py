"""The connections to an uplink port that have not proved a key yet.

They have a table of their own, so no number of them can displace a connected station. They are
grouped by site, which is an IPv4 address or an IPv6 /64. When the table is full, the site with the
most connections loses its oldest. Sites from which a station has connected before are evicted last.
"""

from collections.abc import Callable, Iterator
from ipaddress import ip_network
from typing import Generic, TypeVar

MAX_UNAUTHENTICATED = 512
MAX_STATION_SITES = 4096
MAX_PROTECTED = 64
"""A station's site with more than this many connections is evicted like any other."""

C = TypeVar("C")


class UnauthenticatedConnections(Generic[C]):
    """A bounded table of connections. It calls `disconnect` for each one that it evicts."""

    def __init__(self, disconnect: Callable[[C], object]) -> None:
        self._disconnect = disconnect
        self._by_site: dict[str, list[C]] = {}
        self._sites: dict[C, str] = {}
        self._station_sites: dict[str, None] = {}

    def __iter__(self) -> Iterator[C]:
        return iter(self._sites)

    def add(self, connection: C, ip: str) -> None:
        if len(self._sites) >= MAX_UNAUTHENTICATED:
            leaving = self._by_site[max(self._by_site, key=self._eviction_rank)][0]
            self.remove(leaving)
            self._disconnect(leaving)
        site = self._sites[connection] = _site_of(ip)
        self._by_site.setdefault(site, []).append(connection)

    def remove(self, connection: C, *, is_station: bool = False) -> None:
        site = self._sites.pop(connection, None)
        if site is None:
            return
        self._by_site[site].remove(connection)
        if not self._by_site[site]:
            del self._by_site[site]
        if is_station:
            self._station_sites[site] = self._station_sites.pop(site, None)
            if len(self._station_sites) > MAX_STATION_SITES:
                del self._station_sites[next(iter(self._station_sites))]

    def _eviction_rank(self, site: str) -> tuple[bool, int]:
        count = len(self._by_site[site])
        return site not in self._station_sites or count > MAX_PROTECTED, count


def _site_of(ip: str) -> str:
    """With IPv6, one subscriber has a whole network of addresses."""
    return str(ip_network(f"{ip}/64", strict=False)) if ":" in ip else ip
