"""Positions, areas, distances and bearings, with the Earth treated as a sphere."""

from math import asin, atan2, cos, degrees, radians, sin, sqrt
from typing import NamedTuple

Position = tuple[float, float]
"""Latitude and longitude, in degrees."""

_EARTH_RADIUS_NM = 3440.065


class Box(NamedTuple):
    """An area between two latitudes and two longitudes, including its edges.

    If `west` is greater than `east`, the box crosses the antimeridian.
    """

    south: float
    west: float
    north: float
    east: float

    def contains(self, position: Position) -> bool:
        """Return whether the position is inside the box."""
        lat, lon = position
        if not self.south <= lat <= self.north:
            return False
        if self.west <= self.east:
            return self.west <= lon <= self.east
        return lon >= self.west or lon <= self.east


def distance_nm(start: Position, end: Position) -> float:
    """Return the great-circle distance in nautical miles."""
    lat1, lat2, delta_lon = radians(start[0]), radians(end[0]), radians(end[1] - start[1])
    haversine = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin(delta_lon / 2) ** 2
    return 2 * _EARTH_RADIUS_NM * asin(sqrt(min(1.0, haversine)))


def bearing(start: Position, end: Position) -> float:
    """Return the initial bearing from `start` to `end`, in degrees clockwise from true north."""
    lat1, lat2, delta_lon = radians(start[0]), radians(end[0]), radians(end[1] - start[1])
    north = cos(lat1) * sin(lat2) - sin(lat1) * cos(lat2) * cos(delta_lon)
    return degrees(atan2(sin(delta_lon) * cos(lat2), north)) % 360
