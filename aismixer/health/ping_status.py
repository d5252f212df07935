"""The `status` field of a ping, in which a station tells its hub how its inputs are."""

import json
from collections.abc import Iterable

from aismixer.health.condition import InputStatus, State
from aismixer.text import printable

MAX_INPUTS = 6
MAX_BYTES = 1000

PingStatus = list[dict[str, str]]


def encode_ping_status(inputs: Iterable[InputStatus]) -> PingStatus:
    """The list must fit in one packet, so the inputs that are in trouble come first."""
    known = [status for status in inputs if status.state != State.STARTING]
    known.sort(key=lambda status: (status.state != State.DOWN, not status.loss))
    entries = [status.shortened()._asdict() for status in known[:MAX_INPUTS]]
    for entry in entries:
        if not entry["loss"]:
            del entry["loss"]
    while entries[1:] and len(json.dumps(entries)) > MAX_BYTES:
        entries.pop()
    return entries


def parse_ping_status(field: object) -> list[InputStatus]:
    """The well-formed entries of whatever a ping has in that field."""
    entries = field[: 2 * MAX_INPUTS] if isinstance(field, list) else []
    rows = [[e.get(key, "") for key in InputStatus._fields] for e in entries if isinstance(e, dict)]
    inputs = [InputStatus(*row) for row in rows if all(isinstance(value, str) for value in row)]
    # JSON can spell half a surrogate pair, which no page or log could encode.
    return [InputStatus(*map(printable, status.shortened())).shortened() for status in inputs]
