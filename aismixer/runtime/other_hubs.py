"""What the health monitor asks of a cluster."""

from typing import TYPE_CHECKING, Protocol

from aismixer.health.verdict import Subject

if TYPE_CHECKING:
    from aismixer.ingress.stations import KnownStation


class OtherHubs(Protocol):
    """The other hubs, as of the latest news of them."""

    def locate_stations(self, now: float) -> None:
        """Tell each of our stations whether it is on another hub."""

    def hub_of(self, station: "KnownStation", now: float) -> str | None: ...

    def subjects(self) -> list[Subject]:
        """One for each of the other hubs."""
