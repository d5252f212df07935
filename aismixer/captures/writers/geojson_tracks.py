"""GeoJSON (RFC 7946): one FeatureCollection, with a feature on a line for each piece of track."""

import json
from collections.abc import Iterable, Iterator

from aismixer.captures.writers.tracks import Track, tracks_of
from aismixer.core.encoder import DEFAULT_FORM, Form
from aismixer.core.message import Message

_DECIMALS = 6
_to_json = json.JSONEncoder(separators=(",", ":")).encode


def write(messages: Iterable[Message], form: Form = DEFAULT_FORM) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","features":['
    separator = "\n"
    for track in tracks_of(messages):
        yield f"{separator}{_to_json(_feature(track))}".encode()
        separator = ",\n"
    yield b"\n]}\n"


def _feature(track: Track) -> dict[str, object]:
    coordinates = [(round(fix.lon, _DECIMALS), round(fix.lat, _DECIMALS)) for fix in track.fixes]
    times = [fix.time for fix in track.fixes]
    known = list(filter(None, times))
    geometry: dict[str, object] = {"type": "LineString", "coordinates": coordinates}
    if len(set(coordinates)) == 1:
        geometry, times = {"type": "Point", "coordinates": coordinates[0]}, times[:1]
    properties: dict[str, object] = {
        "mmsi": track.mmsi,
        "shipname": track.name,
        "start": min(known, default=None),
        "end": max(known, default=None),
        "times": times,
    }
    if any(fix.is_time_uncertain for fix in track.fixes):
        properties["time_uncertain"] = True
    return {"type": "Feature", "properties": properties, "geometry": geometry}
