"""Messages whose lines already exist, and must go out exactly as they are."""

from collections.abc import Sequence

from aismixer.core.encoder import DEFAULT_FORM
from aismixer.core.engine import Batch
from aismixer.core.frames import IngressFrame
from aismixer.core.message import Kind, Message, kind_of, origin_of
from aismixer.nmea.tag_writer import clean_label, random_group_id
from aismixer.nmea.tags import Tag

_GROUP_ID_DIGITS = 9


def verbatim_message(
    lines: Sequence[bytes], sentences: Sequence[str], tag: Tag, frame: IngressFrame, batch: Batch
) -> Message:
    """A message that encodes as `lines`, unless a forwarder asks for another form.

    `sentences` are the well-formed AIS sentences in those lines, and `tag` is the first one's TAG.
    """
    group_id = (tag.group_id or random_group_id(_GROUP_ID_DIGITS)) if sentences[1:] else None
    return Message(
        tuple(sentences) or (b"".join(lines).strip().decode(errors="replace"),),
        kind_of(sentences[0]) if sentences else Kind.OTHER,
        frame.source_id,
        origin_of(frame.source_id),
        batch.heard,
        batch.is_late,
        tag.timestamp or int(batch.heard.unix),
        clean_label(tag.source or frame.alias or frame.remote_ip),
        group_id,
        encoded={DEFAULT_FORM: tuple(lines)},
    )
