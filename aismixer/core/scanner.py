"""Finds the AIS sentences in a frame, in order and in linear time. No input makes it raise."""

from functools import lru_cache
from typing import NamedTuple

from aismixer.core.frames import IngressFrame
from aismixer.core.nmea import SENTENCE
from aismixer.core.tags import NO_TAG, Tag, is_number, parse_tag

Span = tuple[int, int]
"""Half-open offsets into a frame's payload."""

_BACKSLASH = ord("\\")


class Fragment(NamedTuple):
    """A sentence's place in its message. Sequence id and channel are opaque, and may be empty."""

    total: int
    ordinal: int
    sequence_id: str
    channel: str


class ParsedSentence(NamedTuple):
    """One sentence, parsed once. `fragment` is None where its fields make no sense."""

    frame: IngressFrame
    span: Span
    tag_span: Span | None
    text: str
    fragment: Fragment | None
    tag: Tag


def scan(frame: IngressFrame) -> list[ParsedSentence]:
    payload = frame.payload
    found = []
    match = SENTENCE.search(payload)
    while match:
        span = start, end = match.span()
        text = match[0].decode()
        tag_span = tag_before(payload, start) if start else None
        tag = parse_tag(payload[tag_span[0] : tag_span[1]]) if tag_span else NO_TAG
        found.append(ParsedSentence(frame, span, tag_span, text, parse_fragment(text), tag))
        match = SENTENCE.search(payload, end) if len(payload) - end > 2 else None
    return found


def tag_before(payload: bytes, start: int) -> Span | None:
    """The text of the TAG block that touches the sentence at `start`."""
    if not start or payload[start - 1] != _BACKSLASH:
        return None
    opening = payload.rfind(b"\\", 0, start - 1)
    return (opening + 1, start - 1) if opening >= 0 else None


def parse_fragment(sentence: str) -> Fragment | None:
    fields = sentence.split(",", 6)
    if len(fields) < 7:
        return None
    _, total, ordinal, sequence_id, channel, _, _ = fields
    parse = _fragment if len(sequence_id + channel + total + ordinal) > 8 else _usual_fragment
    return parse(total, ordinal, sequence_id, channel)


def _fragment(total: str, ordinal: str, sequence_id: str, channel: str) -> Fragment | None:
    if is_number(total) and is_number(ordinal) and 1 <= int(ordinal) <= int(total):
        return Fragment(int(total), int(ordinal), sequence_id, channel)
    return None


# Real traffic has about a hundred of these, all short.
_usual_fragment = lru_cache(maxsize=512)(_fragment)
