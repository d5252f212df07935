"""Turns a station's message into a record, and the record into a message of the hub."""

from hashlib import sha256
from typing import NamedTuple

from aismixer.clock import Instant
from aismixer.core.frames import new_tuple
from aismixer.core.message import LATE_AFTER, Kind, Message, RecordedTime, source_of_station
from aismixer.core.plan import ProcessorOptions
from aismixer.health.drops import Drop
from aismixer.nmea.scanner import parse_fragment
from aismixer.nmea.sentence import LONE_SINGLE, OTHER_SENTENCE, SENTENCE, as_vdm, checksum_is_right
from aismixer.nmea.tag_writer import cached_label, random_group_id
from aismixer.uplink.records import MAX_HOPS, MAX_WEIGHT, NODE_ID_SIZE, Record
from aismixer.uplink.timing import MAX_AGE, milliseconds

_USUAL_LENGTH = 82
_KINDS = {"VDM": Kind.AIS, "VDO": Kind.OWN_SHIP}


def node_id(public_key: bytes) -> bytes:
    """The name by which a mixer appears in the path of a message."""
    return sha256(public_key).digest()[:NODE_ID_SIZE]


def record_of(message: Message, *, with_tags: bool, own_ship_as_vdm: bool) -> Record:
    sentences = message.sentences
    if own_ship_as_vdm and message.kind is Kind.OWN_SHIP:
        sentences = tuple(map(as_vdm, sentences))
    # A timestamp that came from our own clock is left out. The hub works it out from the message's
    # age, which is right even if our clock is wrong.
    has_own_time = with_tags and message.timestamp != max(0, int(message.heard.unix))
    return Record(
        milliseconds(message.heard.monotonic),
        sentences,
        message.timestamp if has_own_time else None,
        message.origin,
        message.path,
        message.is_time_uncertain,
    )


class Hop(NamedTuple):
    """One station's link to this hub."""

    station: str
    station_node: bytes
    own_node: bytes
    alias: str | None = None
    """The label that the hub's config gives to all that comes this way."""

    @property
    def source(self) -> str:
        return source_of_station(self.station)

    def message_of(
        self, record: Record, offset: float, now: Instant, options: ProcessorOptions
    ) -> Message | Drop:
        """The message, or the reason why there is none. `offset` is that of its `Arrival`."""
        if record.path and self._is_looping(record.path):
            return Drop.LOOP
        kind = _kind_of(record, options)
        if isinstance(kind, Drop):
            return kind
        age = min(max(0.0, now.monotonic - offset - record.heard / 1000), MAX_AGE)
        heard = new_tuple(Instant, (now.monotonic - age, now.unix - age))
        origin = record.origin or self.station
        is_single, timestamp = len(record.sentences) == 1, record.timestamp
        if timestamp is None or not options.c_preserve_ingress_c:
            timestamp = max(0, int(heard.unix))
        needs_group = not is_single or options.g_always_tag_single
        return Message(
            record.sentences,
            kind,
            source_of_station(self.station),
            origin,
            heard,
            age > LATE_AFTER or record.is_time_uncertain,
            timestamp,
            cached_label(options.station_id or self.alias or origin),
            random_group_id(options.g_id_digits) if needs_group else None,
            RecordedTime(milliseconds(heard.unix), False) if record.is_time_uncertain else None,
            record.path + self.station_node,
        )

    def _is_looping(self, path: bytes) -> bool:
        """Whether the message has been through this hub already, or through too many hubs.

        The sender is not in the path yet. It may be a feeder that shares our key, which is no loop.
        """
        nodes = [path[at : at + NODE_ID_SIZE] for at in range(0, len(path), NODE_ID_SIZE)]
        return self.own_node in nodes or len(nodes) >= MAX_HOPS


def _kind_of(record: Record, options: ProcessorOptions) -> Kind | Drop:
    """A station is trusted no further than a receiver is, so its sentences are checked."""
    sentences, total = record.sentences, len(record.sentences)
    first = sentences[0].encode()
    lone = LONE_SINGLE.fullmatch(first) if total == 1 and len(first) <= _USUAL_LENGTH else None
    if lone and lone[1] == first and (not options.verify_checksums or checksum_is_right(first)):
        return _KINDS[sentences[0][3:6]]  # Most messages are of this sort, and need no parsing.
    if record.weight > MAX_WEIGHT:
        return Drop.TOO_LONG
    if total == 1 and OTHER_SENTENCE.fullmatch(first):
        return Kind.OTHER
    for ordinal, text in enumerate(sentences, 1):
        data = text.encode()
        fragment = parse_fragment(text) if SENTENCE.fullmatch(data) else None
        if fragment is None or fragment[:2] != (total, ordinal):
            return Drop.MALFORMED
        if options.verify_checksums and not checksum_is_right(data):
            return Drop.BAD_CHECKSUM
    return _KINDS[sentences[0][3:6]]
