"""CSV (RFC 4180) with one row for each message. The columns are released: add only at the end."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain

from aismixer.ais.decoder import Value
from aismixer.captures.writers.times import known_time
from aismixer.core.encoder import DEFAULT_FORM, Form
from aismixer.core.json_form import channel_of, fields_of
from aismixer.core.message import Kind, Message
from aismixer.nmea.sentence import as_vdm

COLUMNS = (
    *("time", "source", "station", "channel", "type", "mmsi"),
    *("lat", "lon", "speed", "course", "heading", "turn", "status"),
    *("shipname", "callsign", "imo", "shiptype"),
    *("to_bow", "to_stern", "to_port", "to_starboard", "draught", "destination", "eta"),
    *("text", "nmea", "time_uncertain"),
)

_FORMULA_STARTS = ("=", "+", "-", "@")


def write(messages: Iterable[Message], form: Form = DEFAULT_FORM) -> Iterator[bytes]:
    text = io.StringIO()
    table = csv.writer(text)
    rows = (_row(message, form) for message in messages if message.kind is not Kind.OTHER)
    for row in chain([COLUMNS], rows):
        table.writerow(row)
        yield text.getvalue().encode()
        text.seek(0)
        text.truncate()


def _row(message: Message, form: Form) -> Iterable[Value]:
    fields = fields_of(message)
    sentences = map(as_vdm, message.sentences) if form.own_ship_as_vdm else message.sentences
    cells = {
        "shipname": fields.get("name"),  # An aid to navigation has this, and no ship's name.
        **fields,
        "time": known_time(message),
        "source": message.source,
        "station": message.label,
        "channel": channel_of(message),
        "nmea": " ".join(sentences),
        "time_uncertain": "true" if message.is_time_uncertain else None,
    }
    return [_as_text(cell) if isinstance(cell, str) else cell for cell in map(cells.get, COLUMNS)]


def _as_text(cell: str) -> str:
    """Anyone can broadcast a name, and a spreadsheet would run one that looks like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
