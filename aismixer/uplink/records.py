"""Messages as an uplink carries them and a spool holds them, and their packing into bytes.

A sentence comes out exactly as it went in. One that has a right checksum and a clean payload is
packed without the checksum and with six bits for each character, which saves a fifth after deflate.
"""

import re
from binascii import a2b_base64
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aismixer.ais.armour import AS_BASE64, armour
from aismixer.core.frames import new_tuple
from aismixer.core.message import Sentences
from aismixer.nmea.sentence import checksum
from aismixer.text import printable
from aismixer.uplink.packing import Cursor, ProtocolError, signed, unsigned, with_length
from aismixer.uplink.spans import Span
from aismixer.uplink.timing import MAX_CLOCK

MAX_RECORDS = 1000
MAX_BATCH_WEIGHT = 128 << 10
"""A batch ends with the record that brings its total `weight` to this."""
MAX_WEIGHT = 8 << 10
MAX_HOPS = 8
NODE_ID_SIZE = 6
_MAX_ORIGIN = 64
_MAX_SENTENCES = 127
_FIXED_WEIGHT = 40
_TIMESTAMP_LIMIT = 10**20
_PACKABLE = re.compile(r"!((?:[^,*]*,){5})([0-W`-w]{1,255})(,[^,*]*)\*([0-9A-F]{2})")
_HAS_TIMESTAMP, _HAS_TRAIL, _IS_UNCERTAIN = 1, 2, 4
_FLAG_BITS = 3
_END = b"\0"


class Record(NamedTuple):
    """One whole message."""

    heard: int
    """In milliseconds, on the sender's monotonic clock."""
    sentences: Sentences
    timestamp: int | None = None
    """The TAG `c` that it came with, if that is not when it was heard."""
    origin: str | None = None
    """The station that heard it, if that is not the sender."""
    path: bytes = b""
    """The ids of the mixers that it passed before the sender, one after the other."""
    is_time_uncertain: bool = False

    @property
    def weight(self) -> int:
        """An upper bound on its packed size, in bytes."""
        trail = 4 * len(self.origin) + len(self.path) if self.origin else 0
        return _FIXED_WEIGHT + trail + sum(map(len, self.sentences)) + 2 * len(self.sentences)

    @property
    def is_packable(self) -> bool:
        """Whether the hub could unpack it. One that it could not would spoil its whole batch."""
        return (
            0 < len(self.sentences) <= _MAX_SENTENCES
            and 0 <= (self.timestamp or 0) < _TIMESTAMP_LIMIT
            and all(text.isascii() and text.isprintable() for text in self.sentences)
        )


class Batch(NamedTuple):
    """Records with consecutive numbers."""

    stream: int
    first: int
    records: Sequence[Record]

    @classmethod
    def filled(cls, stream: int, first: int, records: Iterable[Record], limit: int) -> "Batch":
        """As many of the records as fit in one frame, and at most `limit`."""
        taken: list[Record] = []
        weight, limit = 0, min(limit, MAX_RECORDS)
        for record in records:
            taken.append(record)
            weight += record.weight
            if len(taken) >= limit or weight >= MAX_BATCH_WEIGHT:
                break
        return cls(stream, first, taken)

    @property
    def span(self) -> Span:
        return Span(self.stream, self.first, self.first + len(self.records))

    def part(self, span: Span) -> "Batch":
        records = self.records[span.first - self.first : span.end - self.first]
        return Batch(self.stream, span.first, records)


def pack_records(records: Sequence[Record], base: int = 0) -> bytes:
    """Pack records into bytes.

    The times come first, each as the difference from the one before, and the first from `base`.
    """
    steps, bodies, timestamp = [unsigned(len(records))], [], 0
    for record in records:
        steps.append(signed(record.heard - base))
        base = record.heard
        flags = _HAS_TIMESTAMP * (record.timestamp is not None)
        flags |= _HAS_TRAIL * bool(record.origin) | _IS_UNCERTAIN * record.is_time_uncertain
        bodies.append(unsigned(len(record.sentences) << _FLAG_BITS | flags))
        if record.timestamp is not None:
            bodies.append(signed(record.timestamp - timestamp))
            timestamp = record.timestamp
        if record.origin:
            name = record.origin[:_MAX_ORIGIN].encode(errors="replace")
            bodies += with_length(name), with_length(record.path)
        bodies += map(_pack_sentence, record.sentences)
    return b"".join(steps + bodies)


def unpack_records(cursor: Cursor, base: int = 0) -> list[Record]:
    """Raises ProtocolError. Whether the sentences make a message is not checked here."""
    count = cursor.unsigned()
    if not 0 < count <= MAX_RECORDS:
        raise ProtocolError(f"a batch must have 1 to {MAX_RECORDS} messages")
    times = [base := base + cursor.signed() for _ in range(count)]
    if max(map(abs, times)) > MAX_CLOCK:
        raise ProtocolError("a time is out of range")
    records, timestamp = [], 0
    for heard in times:
        head, origin, path = cursor.unsigned(), None, b""
        if not 0 < head >> _FLAG_BITS <= _MAX_SENTENCES:
            raise ProtocolError(f"a message must have 1 to {_MAX_SENTENCES} sentences")
        if head & _HAS_TIMESTAMP:
            timestamp += cursor.signed()
            if not 0 <= timestamp < _TIMESTAMP_LIMIT:
                raise ProtocolError("a timestamp is out of range")
        if head & _HAS_TRAIL:
            origin, path = _unpack_trail(cursor)
        sentences = tuple([_unpack_sentence(cursor) for _ in range(head >> _FLAG_BITS)])
        own_time = timestamp if head & _HAS_TIMESTAMP else None
        fields = heard, sentences, own_time, origin, path, bool(head & _IS_UNCERTAIN)
        records.append(new_tuple(Record, fields))
    return records


def _unpack_trail(cursor: Cursor) -> tuple[str, bytes]:
    name, path = cursor.with_length(), cursor.with_length()
    if not 0 < len(name) <= 4 * _MAX_ORIGIN:
        raise ProtocolError("the name of an origin is empty, or too long")
    if len(path) % NODE_ID_SIZE or len(path) > MAX_HOPS * NODE_ID_SIZE:
        raise ProtocolError("a path is of the wrong length")
    return printable(name.decode(errors="replace"))[:_MAX_ORIGIN], path


def _pack_sentence(sentence: str) -> bytes:
    parts = _PACKABLE.fullmatch(sentence)
    if parts is None or checksum(sentence[1:-3].encode()) != int(parts[4], 16):
        return sentence.encode() + _END + unsigned(0)
    digits = parts[2].encode().translate(AS_BASE64)
    bits = a2b_base64(digits + b"A" * (-len(digits) % 4))[: _bytes_for(len(digits))]
    return (parts[1] + parts[3]).encode() + _END + unsigned(len(digits)) + bits


def _unpack_sentence(cursor: Cursor) -> str:
    text, characters = cursor.until(_END), cursor.unsigned()
    if characters:
        head, comma, fill_bits = text.rpartition(b",")
        body = head + armour(cursor.take(_bytes_for(characters)), characters) + comma + fill_bits
        text = b"!%b*%02X" % (body, checksum(body))
    return text.decode("ascii", "replace")


def _bytes_for(characters: int) -> int:
    return (6 * characters + 7) // 8
