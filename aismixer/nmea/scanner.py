"""Finds the AIS sentences in some bytes, in order and in linear time. No input makes it raise."""

import re
from functools import lru_cache
from typing import NamedTuple

from aismixer.nmea.sentence import SENTENCE
from aismixer.nmea.tags import NO_TAG, Tag, is_number, parse_tag
from aismixer.nmea.times import trailing_time

Span = tuple[int, int]
"""Half-open offsets into the scanned bytes."""

MAX_TAG_BLOCKS = 8
_BACKSLASH = ord("\\")
# A block that does not touch the sentence must look like one, or an earlier line could pass for it.
_EARLIER_BLOCK = re.compile(rb"[a-z]:[^!$\r\n]*")


class Fragment(NamedTuple):
    """A sentence's place in its message. Sequence id and channel are opaque, and may be empty."""

    total: int
    ordinal: int
    sequence_id: str
    channel: str


Found = tuple[Span, Span | None, str, Fragment | None, Tag]
"""A sentence's span, its TAG block's span, its text, its place in its message, and its TAG."""


def find_sentences(data: bytes) -> list[Found]:
    found = []
    match = SENTENCE.search(data)
    while match:
        span = start, end = match.span()
        text = match[0].decode()
        tag_span = tags_before(data, start) if start else None
        tag = parse_tag(data[tag_span[0] : tag_span[1]]) if tag_span else NO_TAG
        if data[end : end + 1] == b"," and tag.timestamp is None:
            tag = tag._replace(timestamp=trailing_time(data, end))
        found.append((span, tag_span, text, parse_fragment(text), tag))
        match = SENTENCE.search(data, end) if len(data) - end > len(b"\r\n") else None
    return found


def tag_before(data: bytes, start: int) -> Span | None:
    """The span of the text in the TAG block that touches the sentence at `start`."""
    if not start or data[start - 1] != _BACKSLASH:
        return None
    opening = data.rfind(b"\\", 0, start - 1)
    return (opening + 1, start - 1) if opening >= 0 else None


def tags_before(data: bytes, start: int) -> Span | None:
    """Like `tag_before`, but if several blocks stand in a row, the span begins in the first."""
    span, count = tag_before(data, start), 1
    while span and span[0] > 1 and data[span[0] - 2] == _BACKSLASH and count < MAX_TAG_BLOCKS:
        earlier = tag_before(data, span[0] - 1)
        if earlier is None or not _EARLIER_BLOCK.fullmatch(data, *earlier):
            break
        span, count = (earlier[0], span[1]), count + 1
    return span


def parse_fragment(sentence: str) -> Fragment | None:
    """None if the sentence has too few fields, or an impossible total or ordinal."""
    fields = sentence.split(",", 6)
    if len(fields) < 7:
        return None
    _, total, ordinal, sequence_id, channel, _, _ = fields
    parse = _fragment if len(sequence_id + channel + total + ordinal) > 8 else _cached_fragment
    return parse(total, ordinal, sequence_id, channel)


def _fragment(total: str, ordinal: str, sequence_id: str, channel: str) -> Fragment | None:
    if is_number(total) and is_number(ordinal) and 1 <= int(ordinal) <= int(total):
        return Fragment(int(total), int(ordinal), sequence_id, channel)
    return None


# Real traffic has about a hundred distinct fragment headers, and all of them are short.
_cached_fragment = lru_cache(maxsize=512)(_fragment)
