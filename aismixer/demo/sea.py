"""Simulates the traffic in a bay, and five receivers whose ranges overlap."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from aismixer.ais.geography import Position
from aismixer.demo import messages
from aismixer.demo.messages import Bits

CENTRE = (54.55, 10.45)
INTERVAL = 0.12
"""Seconds between two transmissions."""
DISTRESS_FROM, DISTRESS_UNTIL = 45.0, 600.0
_JAMMED_EVERY = 9
_BEACON_IS_ACTIVE = 14


class Site(NamedTuple):
    """A receiver. Places are in nautical miles east and north of the centre."""

    place: tuple[float, float]
    range: float


RECEIVERS = {
    "harbour": Site((-6.0, -4.0), 12.0),
    "lighthouse": Site((6.0, -3.0), 14.0),
    "buoy": Site((0.0, 6.0), 9.0),
}
STATIONS = {"island": Site((15.0, 6.0), 13.0), "north_cape": Site((-9.0, 11.0), 12.0)}
"""These are mixers of their own, which send to the hub by an uplink."""

_BIRDS = """Petrel Fulmar Gannet Skua Tern Puffin Eider Shag Auk Curlew Dunlin Avocet Heron Osprey
    Plover Razorbill Scoter Smew Teal Wigeon Grebe Loon Knot Ruff Snipe Stint Brant Egret Godwit
    Kittiwake Merganser Pintail"""
# Cargo, tanker, passenger, fishing, tug and high-speed craft, and then sail and pleasure boats.
_TYPES_AND_KNOTS = (
    (70, 14),
    (80, 12),
    (60, 19),
    (30, 5),
    (52, 8),
    (70, 16),
    (40, 31),
    (36, 6),
    (37, 9),
)
_SMALL_CRAFT = (36, 37)
_AIDS = {
    "Demo Light": ((7.5, -1.0), 5),
    "Demo Shoal N": ((-2.0, 1.5), 20),
    "Demo Fairway": ((3.0, 9.0), 29),
}


class Transmission(NamedTuple):
    """One AIS message, and the names of the receivers and stations that hear it, nearest first."""

    sentences: list[bytes]
    heard_by: list[str]


def position_of(place: tuple[float, float]) -> Position:
    lat = CENTRE[0] + place[1] / 60
    return lat, CENTRE[1] + place[0] / 60 / math.cos(math.radians(lat))


def transmissions() -> Iterator[Transmission]:
    """Yield transmissions for ever, one for every `INTERVAL` of simulated time."""
    sites, step = {**RECEIVERS, **STATIONS}, 0
    for round_number in count():
        for place, bits in _round(round_number, step * INTERVAL):
            distances = {name: math.dist(site.place, place) for name, site in sites.items()}
            nearest_first = sorted(distances, key=distances.__getitem__)
            if heard_by := [name for name in nearest_first if distances[name] <= sites[name].range]:
                yield Transmission(bits.sentences("AB"[step % 2], step), heard_by)
                step += 1


def _round(number: int, seconds: float) -> Iterator[tuple[tuple[float, float], Bits]]:
    """Everything reports once, with the place from which it does so."""
    second = int(seconds) % 60
    for index, bird in enumerate(_BIRDS.split()):
        mmsi, name = 211_000_001 + index, f"Demo {bird}"
        ship_type, knots = _TYPES_AND_KNOTS[index % len(_TYPES_AND_KNOTS)]
        place, course = _on_circle(index, 2.0 + 0.55 * index, knots, seconds)
        position = position_of(place)
        if ship_type in _SMALL_CRAFT:
            yield (
                place,
                messages.small_craft_report(mmsi, position, knots, course, second, name, ship_type),
            )
            continue
        if index == 1 and number % _JAMMED_EVERY == _JAMMED_EVERY - 1:
            position = 0.0, 0.0
        yield place, messages.position_report(mmsi, *position, knots, course, second)
        if number in (index % 2, index % 8 + number // 8 * 8):  # At the start, and now and then.
            yield place, messages.static_report(mmsi, name, "Kiel", number % 60, ship_type)
    yield from _others(seconds)


def _others(seconds: float) -> Iterator[tuple[tuple[float, float], Bits]]:
    second, shore = int(seconds) % 60, (-7.5, -6.0)
    yield shore, messages.base_station_report(2_110_001, position_of(shore), int(seconds))
    for index, (name, (place, aid_type)) in enumerate(_AIDS.items()):
        yield (
            place,
            messages.aid_report(992_110_001 + index, position_of(place), second, name, aid_type),
        )
    place, course = _on_circle(0, 7.0, 120, seconds)
    yield place, messages.aircraft_report(111_211_001, position_of(place), 120, course, second)
    if DISTRESS_FROM <= seconds < DISTRESS_UNTIL:
        place, drift = (1.5 + seconds / 3600, 3.5), 90
        beacon = (970_110_001, *position_of(place), 1, drift, second)
        yield place, messages.position_report(*beacon, status=_BEACON_IS_ACTIVE)


def _on_circle(
    index: int, radius: float, knots: float, seconds: float
) -> tuple[tuple[float, float], int]:
    """A place on a circle round the centre, and the course there. Every other vessel goes left."""
    turn = -1 if index % 2 else 1
    bearing = 2.4 * index + turn * knots * seconds / 3600 / radius
    place = radius * math.sin(bearing), radius * math.cos(bearing)
    return place, int(math.degrees(bearing) + turn * 90) % 360
