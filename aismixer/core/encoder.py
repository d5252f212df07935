"""Turns a message into lines. This is the last step, and is done once for each distinct form."""

from typing import NamedTuple

from aismixer.core.message import Kind, Lines, Message
from aismixer.nmea.sentence import as_vdm
from aismixer.nmea.tag_writer import group_blocks, single_block


class Form(NamedTuple):
    """One way to write a message."""

    tagged: bool = True
    own_ship_as_vdm: bool = False
    is_json: bool = False
    omits_no_time: bool = False
    """Whether a time of 0 is left out, as readers that trust TAG `c` would take it for 1970."""


DEFAULT_FORM = Form()


def encode(message: Message, form: Form = DEFAULT_FORM) -> Lines:
    lines = message.encoded.get(form)
    if lines is None:
        lines = message.encoded[form] = _write(message, form)
    return lines


def opening_of_single(timestamp: int, label: str, form: Form) -> str:
    """The TAG block for a single sentence with no group id, or "" if the form has no tags."""
    return single_block(_time_to_write(timestamp, form), label) if form.tagged else ""


def _time_to_write(timestamp: int, form: Form) -> int | None:
    return None if form.omits_no_time and not timestamp else timestamp


def _write(message: Message, form: Form) -> Lines:
    sentences = message.sentences
    if form.own_ship_as_vdm:
        if message.kind is not Kind.OWN_SHIP:
            return encode(message, form._replace(own_ship_as_vdm=False))
        sentences = tuple(map(as_vdm, sentences))
    if form.is_json:
        from aismixer.core.json_form import json_line

        return () if message.kind is Kind.OTHER else (json_line(message, sentences),)
    if not form.tagged:
        return tuple([f"{sentence}\r\n".encode() for sentence in sentences])
    if message.group_id is None:
        opening = opening_of_single(message.timestamp, message.label, form)
        return (f"{opening}{sentences[0]}\r\n".encode(),)
    time = _time_to_write(message.timestamp, form)
    blocks = group_blocks(time, message.label, len(sentences), message.group_id)
    return tuple(
        [f"{block}{text}\r\n".encode() for block, text in zip(blocks, sentences, strict=True)]
    )
