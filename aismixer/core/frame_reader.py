"""The first half of the Python engine: frames in, and whole messages out, repeats included."""

from collections.abc import Iterable, Iterator
from heapq import merge
from operator import attrgetter

from aismixer.ais.summary import summarise
from aismixer.clock import Instant
from aismixer.core.announced_times import AnnouncedTimes
from aismixer.core.assembler import AIVDMAssembler
from aismixer.core.engine import Result, count_unusable
from aismixer.core.frames import IngressFrame, ParsedSentence, scan
from aismixer.core.groups import GroupTracker
from aismixer.core.message import Sentences
from aismixer.core.pass_through import OtherSentence, PassThrough
from aismixer.core.plan import Plan, TableSettings, Targets
from aismixer.health.drops import Drop
from aismixer.nmea.sentence import as_vdo, checksum_is_right, payload_of
from aismixer.nmea.tags import NO_TAG, Tag, parse_tag

WholeMessage = tuple[Sentences, Tag, Targets | None]
"""A message's sentences and TAG. The targets are None, except for non-AIS that passes through."""


class FrameReader:
    """Scans frames, checks their sentences, gives them their times and assembles them."""

    def __init__(self, assembler: AIVDMAssembler) -> None:
        self.assembler = assembler
        self.announced = AnnouncedTimes()
        self._groups, self._pass_through = GroupTracker(), PassThrough()

    def configure(self, tables: TableSettings, result: Result) -> None:
        wanted = _assembler_class(tables)
        if type(self.assembler) is not wanted:
            self.reset(result)
            self.assembler = wanted(clock=self.assembler.clock)
        self.assembler.max_pending_groups = tables.max_pending_groups
        self.assembler.max_fragments_per_group = tables.max_fragments_per_group
        self.assembler.max_pending_bytes = tables.max_pending_bytes

    def read(
        self, frame: IngressFrame, targets: Targets, plan: Plan, heard: Instant, result: Result
    ) -> Iterator[WholeMessage]:
        """The messages that this frame holds or completes, in order. Drops go into `result`."""
        found, counters, others = scan(frame), result.counts[frame.source_id], None
        if plan.pass_through:
            others = self._pass_through.find(frame, targets, plan, counters, heard.monotonic)
        if not found and others is None:
            count_unusable(frame, counters)
        sentences: Iterable[ParsedSentence | OtherSentence] = found
        if frame.assembler_key in self.announced.waiting or b"$PGHP" in frame.payload:
            sentences = self.announced.apply(frame, found, heard.monotonic)
        if others:
            sentences = merge(sentences, others, key=attrgetter("span"))

        for sentence in sentences:
            if isinstance(sentence, OtherSentence):
                yield (sentence.text,), _tag_of(sentence, frame), sentence.targets
            elif plan.options.verify_checksums and not checksum_is_right(sentence.text.encode()):
                counters.drop(Drop.BAD_CHECKSUM)
            else:
                outcome = self.assembler.feed_parsed_outcome(sentence)
                if len(outcome.sentences) == 1:
                    yield outcome.sentences, sentence.tag, None
                elif tag := self._groups.follow(outcome, sentence.tag, frame.source_id, result):
                    yield outcome.sentences, tag, None

    def expire(self, result: Result) -> None:
        self._groups.discard(self.assembler.cleanup_expired(), result)

    def reset(self, result: Result) -> None:
        self._groups.discard(self.assembler.reset(), result)
        self.announced.waiting.clear()


def as_own_ship_if_from(mmsi: int, sentences: Sentences) -> Sentences:
    """The message as VDO if this vessel sent it, and otherwise as it is."""
    sender = summarise(payload_of(sentences[0])[:7]).mmsi
    return tuple(map(as_vdo, sentences)) if sender == mmsi else sentences


def _assembler_class(tables: TableSettings) -> type[AIVDMAssembler]:
    if tables.assembly == "contract":
        return AIVDMAssembler
    from aismixer.core.guarded_assembler import GuardedAssembler

    return GuardedAssembler


def _tag_of(sentence: OtherSentence, frame: IngressFrame) -> Tag:
    return parse_tag(frame.payload[slice(*sentence.tag_span)]) if sentence.tag_span else NO_TAG
