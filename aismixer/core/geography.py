"""Places and distances, on a sphere."""

from math import asin, atan2, cos, degrees, radians, sin, sqrt
from typing import NamedTuple

Position = tuple[float, float]
"""Latitude and longitude, in degrees."""

_EARTH_RADIUS_NM = 3440.065


class Box(NamedTuple):
    """Its edges are inside it. If `west` is greater than `east`, it crosses the antimeridian."""

    south: float
    west: float
    north: float
    east: float

    def holds(self, position: Position) -> bool:
        lat, lon = position
        if not self.south <= lat <= self.north:
            return False
        if self.west <= self.east:
            return self.west <= lon <= self.east
        return lon >= self.west or lon <= self.east


def distance_nm(start: Position, end: Position) -> float:
    lat1, lat2, across = radians(start[0]), radians(end[0]), radians(end[1] - start[1])
    haversine = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin(across / 2) ** 2
    return 2 * _EARTH_RADIUS_NM * asin(sqrt(min(1.0, haversine)))


def bearing(start: Position, end: Position) -> float:
    lat1, lat2, across = radians(start[0]), radians(end[0]), radians(end[1] - start[1])
    north = cos(lat1) * sin(lat2) - sin(lat1) * cos(lat2) * cos(across)
    return degrees(atan2(sin(across) * cos(lat2), north)) % 360
