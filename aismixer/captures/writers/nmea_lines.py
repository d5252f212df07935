"""NMEA, as a forwarder sends it."""

from collections.abc import Iterable, Iterator

from aismixer.core.encoder import DEFAULT_FORM, Form, encode
from aismixer.core.message import Message


def write(messages: Iterable[Message], form: Form = DEFAULT_FORM) -> Iterator[bytes]:
    form = as_in_a_file(form)
    return (b"".join(encode(message, form)) for message in messages)


def as_in_a_file(form: Form) -> Form:
    return form._replace(is_json=False, omits_no_time=True)
