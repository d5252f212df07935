"""What an input hands to the pipeline."""

from typing import NamedTuple

build = tuple.__new__
"""`build(Type, fields)` makes a named tuple in half the time, for where each datagram needs one."""


class IngressFrame(NamedTuple):
    """Bytes from one peer, holding any number of sentences.

    `source_id` picks routes. `assembler_key` is finer, the peer's address and port, so that
    fragments from two receivers behind one source never meet.
    """

    payload: bytes
    source_id: str
    assembler_key: str
    remote_ip: str
    alias: str | None = None


class IngressEvent(NamedTuple):
    """A frame as text, for producers that have no bytes."""

    raw_line: object
    source_id: str
    assembler_key: str
    remote_ip: str
    alias: str | None = None


def as_frame(item: object) -> IngressFrame | None:
    """The frame itself, the frame that an event stands for, or None for anything else."""
    if isinstance(item, IngressFrame):
        return item
    if isinstance(item, IngressEvent) and isinstance(item.raw_line, str):
        # Replacing a lone surrogate would give "?", which a sentence may hold.
        return IngressFrame(item.raw_line.encode(errors="surrogatepass"), *item[1:])
    return None
