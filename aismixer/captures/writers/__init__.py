"""The formats in which messages are written to a file.

A writer takes messages in the order of time, and gives the bytes of a whole document in pieces. It
holds a bounded amount, and writes no time for a message whose `timestamp` is `times.NO_TIME`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

from aismixer.captures.writers import csv_rows, geojson_tracks, json_lines, nmea_lines
from aismixer.core.encoder import Form
from aismixer.core.message import Message

Writer = Callable[[Iterable[Message], Form], Iterator[bytes]]

WRITERS: Mapping[str, Writer] = {
    "nmea": nmea_lines.write,
    "json": json_lines.write,
    "csv": csv_rows.write,
    "geojson": geojson_tracks.write,
}
