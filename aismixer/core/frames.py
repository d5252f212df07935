"""Frames: the bytes that an input hands on, and the sentences in them."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from aismixer.nmea.scanner import Fragment, Span, find_sentences
from aismixer.nmea.tags import Tag

new_tuple = tuple.__new__
"""`new_tuple(Type, fields)` makes a named tuple in half the usual time, for the hot path."""


class IngressFrame(NamedTuple):
    """Bytes from one peer, holding any number of sentences.

    `source_id` selects the routes. `assembler_key` names the peer's address and port, so that
    fragments from two receivers behind one source are never joined.
    """

    payload: bytes
    source_id: str
    assembler_key: str
    remote_ip: str
    alias: str | None = None


Peer = tuple[str, str, str, str | None]
"""The sender of a frame: the fields of `IngressFrame` other than the payload."""


class Frames(Protocol):
    """A list of frames, or the packed form in which the compiled engine reads them."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[IngressFrame]: ...


class IngressEvent(NamedTuple):
    """A frame as text, for producers that have no bytes."""

    raw_line: object
    source_id: str
    assembler_key: str
    remote_ip: str
    alias: str | None = None


class ParsedSentence(NamedTuple):
    """One sentence of a frame, parsed once. `fragment` is None if its fields make no sense."""

    frame: IngressFrame
    span: Span
    tag_span: Span | None
    text: str
    fragment: Fragment | None
    tag: Tag


def as_frame(item: object) -> IngressFrame | None:
    """The frame itself, the frame that an event stands for, or None for anything else."""
    if isinstance(item, IngressFrame):
        return item
    if isinstance(item, IngressEvent) and isinstance(item.raw_line, str):
        # Replacing a lone surrogate would give "?", which a valid sentence may contain.
        return IngressFrame(item.raw_line.encode(errors="surrogatepass"), *item[1:])
    return None


def scan(frame: IngressFrame) -> list[ParsedSentence]:
    """The frame's AIS sentences, in order."""
    return [new_tuple(ParsedSentence, (frame, *found)) for found in find_sentences(frame.payload)]
