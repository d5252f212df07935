"""The bounded table of connected clients that every listening socket keeps."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from aismixer.config.endpoints import AllowList
from aismixer.net.access import is_allowed

MAX_CLIENTS = 64
C = TypeVar("C")


class ClientTable(Generic[C]):
    """Clients in order of their last activity, the longest idle first.

    The table calls `disconnect` for each client that it evicts. When it is full, the tests in
    `can_evict` are tried in turn, and the first client that passes one is evicted to make room. If
    none does, the new client is refused.
    """

    def __init__(
        self,
        disconnect: Callable[[C], object],
        can_evict: Sequence[Callable[[C], bool]] = (lambda _: True,),
        limit: int = MAX_CLIENTS,
    ) -> None:
        self._disconnect, self._can_evict, self._limit = disconnect, can_evict, limit
        self._ips: dict[C, str | None] = {}

    def __len__(self) -> int:
        return len(self._ips)

    def __iter__(self) -> Iterator[C]:
        """Clients may be removed during the iteration."""
        return iter(list(self._ips))

    def make_room(self) -> bool:
        """Evict a client if the table is full, and return whether there is room for one more."""
        if len(self._ips) < self._limit:
            return True
        leaving = next((each for test in self._can_evict for each in self._ips if test(each)), None)
        if leaving is not None:
            self._evict(leaving)
        return leaving is not None

    def add(self, client: C, ip: str | None = None) -> None:
        """A client of a Unix socket has no IP address."""
        self._ips[client] = ip

    def touch(self, client: C) -> None:
        """Note that a client has been active, so that it is the last to be evicted."""
        if client in self._ips:
            self._ips[client] = self._ips.pop(client)

    def remove(self, client: C) -> None:
        """Forget a client whose connection has ended."""
        self._ips.pop(client, None)

    def enforce(self, allow_from: AllowList) -> None:
        """Disconnect every client that is no longer allowed."""
        for client, ip in list(self._ips.items()):
            if ip and not is_allowed(ip, allow_from):
                self._evict(client)

    def _evict(self, client: C) -> None:
        del self._ips[client]
        self._disconnect(client)
