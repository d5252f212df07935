"""Turns the archive's receptions back into messages."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count

from aismixer.clock import Instant
from aismixer.core.deduplicator import Deduplicator
from aismixer.core.engine import Sender
from aismixer.core.message import Message, RecordedTime, kind_of
from aismixer.core.plan import ProcessorOptions
from aismixer.core.repeats import message_key
from aismixer.nmea.tag_writer import clean_label
from aismixer.storage.archive_reader import Found

COPY_WINDOW = 30.0
"""Seconds within which receptions that say the same are copies of one message."""
MAX_REMEMBERED = 1_000_000
_BY_PAYLOAD = ProcessorOptions(dedup_key="payload")
_GROUP_IDS = 999_999_999


class RecordedMessages:
    """One pass over receptions that are in order of time, and the counts of what it has given."""

    def __init__(self, receptions: Iterable[Found], *, all_copies: bool) -> None:
        self.given = self.uncertain = 0
        self._receptions, self._all_copies = receptions, all_copies

    def __iter__(self) -> Iterator[Message]:
        seconds, serials = 0.0, count()
        is_unique = Deduplicator(
            COPY_WINDOW, clock=lambda: seconds, max_entries=MAX_REMEMBERED
        ).is_unique
        for milliseconds, _, sender, text, is_certain in self._receptions:
            seconds, sentences = milliseconds / 1000, tuple(text.split("\n"))
            if not (self._all_copies or is_unique(message_key(sentences, _BY_PAYLOAD))):
                continue
            self.given += 1
            self.uncertain += not is_certain
            yield Message(
                sentences,
                kind_of(text),
                sender.source,
                sender.origin,
                heard=Instant(seconds, seconds),
                is_late=False,
                timestamp=max(0, milliseconds // 1000),
                label=_label_of(sender),
                group_id=str(next(serials) % _GROUP_IDS + 1) if len(sentences) > 1 else None,
                recorded=RecordedTime(milliseconds, is_certain),
            )


@lru_cache(maxsize=4096)
def _label_of(sender: Sender) -> str:
    return clean_label(sender.origin or sender.source.partition(":")[2] or sender.source)
