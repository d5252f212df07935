"""JSON with one object on each line, as a forwarder sends it."""

from collections.abc import Iterable, Iterator

from aismixer.captures.writers.times import NO_TIME
from aismixer.core.encoder import DEFAULT_FORM, Form, encode
from aismixer.core.message import Message

# A quote inside a JSON string is escaped, so no ship's name can look like this.
_EPOCH = b'"time":"1970-01-01T00:00:00Z"'


def write(messages: Iterable[Message], form: Form = DEFAULT_FORM) -> Iterator[bytes]:
    form = form._replace(is_json=True)
    for message in messages:
        for line in encode(message, form):
            yield line.replace(_EPOCH, b'"time":null') if message.timestamp == NO_TIME else line
