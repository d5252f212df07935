"""The `filter` section of a forwarder, and the `position` section."""

from dataclasses import dataclass
from typing import Annotated

from aismixer.ais.filters import Rules
from aismixer.ais.geography import Box, Position
from aismixer.config.faults import Faults
from aismixer.config.section import Section
from aismixer.config.values import Latitude, Longitude, duration, integer, number

MessageType = Annotated[int, integer(0, 63)]
Mmsi = Annotated[int, integer(0, 2**30 - 1)]


@dataclass(frozen=True, kw_only=True)
class Antenna(Section):
    """The `position` section, which says where the receiving antenna is."""

    lat: Latitude
    lon: Longitude

    @property
    def position(self) -> Position:
        return self.lat, self.lon


@dataclass(frozen=True, kw_only=True)
class Area(Section):
    """A filter's `area`, bounded by two latitudes and two longitudes."""

    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude

    def check(self, faults: Faults) -> None:
        if self.south > self.north:
            faults.add(self.place("south"), "south lies north of north; swap the two")


@dataclass(frozen=True, kw_only=True)
class Filter(Section):
    """The `filter` section, which selects the messages that a forwarder sends."""

    types: tuple[MessageType, ...] | None = None
    exclude_types: tuple[MessageType, ...] = ()
    mmsi: tuple[Mmsi, ...] | None = None
    exclude_mmsi: tuple[Mmsi, ...] = ()
    area: Area | None = None
    within_nm: Annotated[float, number(0.01, 11_000)] | None = None
    min_interval: Annotated[float, duration(0, 86_400)] = 0.0

    def check(self, faults: Faults) -> None:
        for key in ("types", "mmsi"):
            if getattr(self, key) == ():
                message = f"an empty {key} list lets nothing through; fill it or remove it"
                faults.add(self.place(key), message)

    def rules(self, antenna: Antenna | None) -> Rules:
        """Convert this section to the rules that the filter runs. `within_nm` needs `antenna`."""
        area = self.area
        return Rules(
            None if self.types is None else frozenset(self.types),
            None if self.mmsi is None else frozenset(self.mmsi),
            frozenset(self.exclude_mmsi),
            Box(area.south, area.west, area.north, area.east) if area else None,
            (antenna.position, self.within_nm) if antenna and self.within_nm else None,
            self.min_interval,
            frozenset(self.exclude_types),
        )
