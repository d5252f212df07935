"""Decides whose backlog a hub takes next, so that a thousand backlogs cannot arrive at once."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

MAX_GRANTED = 4000
"""Messages that stations have been told to send, and that have not come yet."""
LAPSE_AFTER = 1.0
"""A grant stops counting after this time, so that slow links do not hold up the others."""

K = TypeVar("K", bound=Hashable)


class Grants(Generic[K]):
    """Offers are granted in the order in which they came. A connection has one at a time."""

    def __init__(self) -> None:
        self._offers: dict[K, int] = {}
        self._granted: dict[K, tuple[float, int]] = {}

    @property
    def has_offers(self) -> bool:
        return bool(self._offers)

    def offer(self, connection: K, size: int) -> None:
        self._granted.pop(connection, None)
        self._offers[connection] = size

    def forget(self, connection: K) -> None:
        """Drop a connection's offer or grant, because its batch has come or it has closed."""
        self._offers.pop(connection, None)
        self._granted.pop(connection, None)

    def grant(self, now: float) -> Iterator[K]:
        """The connections that may now send what they have offered."""
        self._granted = {key: each for key, each in self._granted.items() if now < each[0]}
        granted = sum(size for _, size in self._granted.values())
        while self._offers and granted < MAX_GRANTED:
            connection = next(iter(self._offers))
            size = self._offers.pop(connection)
            self._granted[connection] = now + LAPSE_AFTER, size
            granted += size
            yield connection
