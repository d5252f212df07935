"""The answer of /api/vessels: each vessel by its distance and bearing from the antenna."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

from aismixer.ais.geography import Position, bearing, distance_nm
from aismixer.ais.vessels import LastPosition

MAX_PLOTTED = 2000


@dataclass(frozen=True)
class PlottedVessel:
    """One vessel, as seen from the plot's centre."""

    mmsi: int
    age: int
    nm: float
    bearing: float


@dataclass(frozen=True)
class Plot:
    """The answer of /api/vessels. `omitted` counts the vessels beyond the plot's limit."""

    around_antenna: bool
    omitted: int
    vessels: list[PlottedVessel]


def plot(latest_first: Iterator[LastPosition], antenna: Position | None) -> Plot:
    """With no antenna position, the centre is the middle of what has been heard."""
    heard = list(islice(latest_first, MAX_PLOTTED))
    centre = antenna or (0.0, 0.0)
    if heard and not antenna:
        lats, lons = zip(*(vessel.position for vessel in heard), strict=True)
        centre = median_low(lats), median_low(lons)
    vessels = [
        PlottedVessel(
            mmsi, round(age), round(distance_nm(centre, where), 2), round(bearing(centre, where), 1)
        )
        for mmsi, age, where in heard
    ]
    return Plot(antenna is not None, sum(1 for _ in latest_first), vessels)
