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


DEFAULT_FORM = Form()


def encode(message: Message, form: Form = DEFAULT_FORM) -> Lines:
    lines = message.encoded.get(form)
    if lines is None:
        lines = message.encoded[form] = _write(message, form)
    return lines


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
        return (f"{single_block(message.timestamp, message.label)}{sentences[0]}\r\n".encode(),)
    blocks = group_blocks(message.timestamp, message.label, len(sentences), message.group_id)
    return tuple(
        [f"{block}{text}\r\n".encode() for block, text in zip(blocks, sentences, strict=True)]
    )
