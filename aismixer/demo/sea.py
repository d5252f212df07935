"""Simulates ships that circle a bay, and three receivers whose ranges overlap."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from aismixer.demo.messages import position_report, static_report

CENTRE = (54.55, 10.45)
RECEIVERS = {"harbour": (-6.0, -4.0), "lighthouse": (6.0, -3.0), "buoy": (0.0, 6.0)}
"""Each receiver's position is given in nautical miles east and north of the centre."""
RANGE = 12.0  # nautical miles
INTERVAL = 0.25  # seconds
_NAMES = ("Petrel", "Fulmar", "Gannet", "Skua", "Tern", "Puffin", "Eider", "Shag", "Auk")
_KNOTS = 14.0


class Transmission(NamedTuple):
    """One AIS message, and the names of the receivers that hear it, nearest first."""

    sentences: list[bytes]
    heard_by: list[str]


def transmissions() -> Iterator[Transmission]:
    """Yield transmissions for ever, one for every `INTERVAL` of simulated time."""
    for step in count():
        ship, seconds = step % len(_NAMES), step * INTERVAL
        radius = 2.0 + 1.3 * ship
        bearing = 2.4 * ship + _KNOTS * seconds / 3600 / radius
        east, north = radius * math.sin(bearing), radius * math.cos(bearing)
        mmsi = 211_000_001 + ship
        if step % 7 == 2:
            bits = static_report(mmsi, f"Demo {_NAMES[ship]}", "Kiel", step // 63 % 60)
        else:
            lat = CENTRE[0] + north / 60
            lon = CENTRE[1] + east / 60 / math.cos(math.radians(lat))
            course = int(math.degrees(bearing) + 90) % 360
            bits = position_report(mmsi, lat, lon, _KNOTS, course, int(seconds) % 60)
        distances = {name: math.dist(place, (east, north)) for name, place in RECEIVERS.items()}
        nearest_first = sorted(distances, key=distances.__getitem__)
        heard_by = [name for name in nearest_first if distances[name] <= RANGE]
        yield Transmission(bits.sentences("AB"[step % 2], step), heard_by)
