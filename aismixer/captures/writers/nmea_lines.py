"""NMEA, as a forwarder sends it."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from aismixer.captures.writers.times import NO_TIME
from aismixer.core.encoder import DEFAULT_FORM, Form, encode
from aismixer.core.message import Message
from aismixer.nmea.tag_writer import tag_block


def write(messages: Iterable[Message], form: Form = DEFAULT_FORM) -> Iterator[bytes]:
    form = form._replace(is_json=False)
    for message in messages:
        lines = b"".join(encode(message, form))
        if message.timestamp == NO_TIME and form.tagged:
            # Readers that trust TAG `c` would take a 0 for the year 1970.
            _, block, rest = lines.split(b"\\", 2)
            lines = _without_time(block) + rest
        yield lines


@lru_cache(maxsize=256)
def _without_time(block: bytes) -> bytes:
    fields = block.decode().rpartition("*")[0]
    return tag_block(fields.removeprefix(f"c:{NO_TIME},")).encode()
