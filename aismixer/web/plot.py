"""The range plot's data: each vessel by its distance and bearing from the antenna."""

from itertools import islice
from statistics import median_low

from aismixer.core.geography import Position, bearing, distance_nm
from aismixer.core.vessels import Vessels
from aismixer.web.views import Json

MAX_AGE = 3600.0
MAX_PLOTTED = 2000


def plot(vessels: Vessels, antenna: Position | None) -> Json:
    """With no antenna position, the centre is the middle of what has been heard."""
    recent = vessels.recent(MAX_AGE)
    heard = list(islice(recent, MAX_PLOTTED))
    centre = antenna or (0.0, 0.0)
    if heard and not antenna:
        lats, lons = zip(*(position for _, _, position in heard), strict=True)
        centre = median_low(lats), median_low(lons)
    return {
        "around_antenna": antenna is not None,
        "omitted": sum(1 for _ in recent),
        "vessels": [
            {
                "mmsi": mmsi,
                "age": round(age),
                "nm": round(distance_nm(centre, position), 2),
                "bearing": round(bearing(centre, position), 1),
            }
            for mmsi, age, position in heard
        ],
    }
