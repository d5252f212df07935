"""Messages, as an engine would give them."""

from aismixer.clock import Instant
from aismixer.core.message import Message, kind_of, origin_of
from tests.support.clock import FakeClock


def message(*lines, source="udp:roof", **fields):
    """One message from its sentences, which are bytes with no TAG block. Line ends are optional."""
    sentences = tuple(line.decode().rstrip("\r\n") for line in lines)
    heard = Instant.now(FakeClock())
    defaults = {
        "kind": kind_of(sentences[0]),
        "origin": origin_of(source),
        "heard": heard,
        "is_late": False,
        "timestamp": int(heard.unix),
        "label": source.partition(":")[2],
        "group_id": "1" if sentences[1:] else None,
    }
    return Message(sentences, source=source, **{**defaults, **fields})
