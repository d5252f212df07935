"""A message as a JSON object. This module, and the decoder's tables, load only when it is used."""

import json
from datetime import UTC, datetime
from functools import lru_cache

from aismixer.ais.decoder import Value, decode
from aismixer.core.message import Message, Sentences, source_of_station
from aismixer.nmea.sentence import fill_bits_of, payload_of

_LAST_TIME = 253_402_300_799
"""The end of the year 9999. A TAG `c` may hold a larger number, which is no time."""
_FILL_BITS = {str(bits): bits for bits in range(6)}
_to_json = json.JSONEncoder(separators=(",", ":")).encode


def fields_of(message: Message) -> dict[str, Value]:
    """What an AIS message says. It is decoded once, and the result is shared: do not change it."""
    if message.decoded is None:
        payload = "".join(map(payload_of, message.sentences))
        message.decoded = decode(payload, _FILL_BITS.get(fill_bits_of(message.sentences[-1]), 0))
    return message.decoded


def time_of(message: Message) -> str:
    """The message's time, in ISO 8601 and UTC. Only one that was stored has a fraction."""
    seconds = message.timestamp if message.timestamp <= _LAST_TIME else int(message.heard.unix)
    fraction = f".{message.recorded.milliseconds % 1000:03}" if message.recorded else ""
    return f"{_iso_time(seconds)}{fraction}Z"


def channel_of(message: Message) -> str | None:
    return message.sentences[0].split(",", 5)[4] or None


def json_line(message: Message, sentences: Sentences) -> bytes:
    """One line of JSON. `sentences` are the message's own, as the destination wants them."""
    added: dict[str, object] = {
        "time": time_of(message),
        "source": message.source,
        "channel": channel_of(message),
        "nmea": sentences,
    }
    if message.origin and message.source != source_of_station(message.origin):
        added["origin"] = message.origin
    if message.is_time_uncertain:
        added["time_uncertain"] = True
    return f"{_to_json({**fields_of(message), **added})}\n".encode()


@lru_cache(maxsize=64)
def _iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S")
