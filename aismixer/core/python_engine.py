"""The reference engine, in Python: scan, assemble, route, deduplicate.

A message passes or is dropped whole. Each AIS message is counted as exactly one of `first`,
`duplicates` and the drop `no_route`. A late one is counted apart, as `late`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from aismixer.clock import Clock
from aismixer.core.assembler import AIVDMAssembler
from aismixer.core.contract import DeduplicationMode, ProcessingSnapshot
from aismixer.core.deduplicator import Deduplicator
from aismixer.core.engine import Batch, Engine, EngineStats, Result, Sender
from aismixer.core.frame_reader import FrameReader, Whole, as_own_ship_if_from
from aismixer.core.frames import IngressFrame
from aismixer.core.late_repeats import LateDeduplicator
from aismixer.core.message import Kind, Message, Sentences, kind_of, origin_of
from aismixer.core.plan import Plan, Targets
from aismixer.core.repeats import RepeatFilter
from aismixer.health.drops import Drop
from aismixer.nmea.sentence import LONE_SINGLE, checksum_is_right
from aismixer.nmea.tag_writer import cached_label, clean_label, random_group_id
from aismixer.nmea.tags import NO_TAG, Tag, leading_tag_source

_MAX_KNOWN_SOURCES = 4096
_source_of = attrgetter("source_id")
_GLOBAL = DeduplicationMode.GLOBAL


class PythonEngine(Engine):
    """The engine that every installation has. Its tables live for as long as it does."""

    name = "python"

    def __init__(
        self,
        assembler: AIVDMAssembler,
        deduplicator: Deduplicator,
        new_group_id: Callable[[int], str] = random_group_id,
    ) -> None:
        self._reader = FrameReader(assembler)
        self._deduplicator, self._repeats = deduplicator, RepeatFilter(deduplicator)
        self._late = LateDeduplicator(deduplicator)
        self._late_repeats = RepeatFilter(self._late)
        self._new_group_id = new_group_id
        self._plan: Plan | None = None
        self._known_sources: dict[str, tuple[ProcessingSnapshot, Sender]] = {}
        self._labelled_frame: tuple[IngressFrame | None, str] = (None, "")

    @classmethod
    def on(cls, clock: Clock) -> "PythonEngine":
        """An engine whose tables keep time by this clock."""
        now = clock.monotonic
        return cls(AIVDMAssembler(clock=now), Deduplicator(clock=now))

    def process(self, batch: Batch, plan: Plan) -> Result:
        result, verifies, own_mmsi = Result(), plan.options.verify_checksums, plan.own_mmsi
        if plan is not self._plan:
            self._adopt(plan, result)
        reader, new_targets = self._reader, self._repeats.new_targets
        announced = reader.announced.waiting
        for source, frames in groupby(batch.frames, _source_of):
            counters = result.counts[source]
            snapshot, sender = self._known_sources.get(source) or self._look_up(source, plan)
            totals = counters.totals
            has_no_route = not snapshot.target_ids and snapshot.deduplication_mode is not _GLOBAL
            for frame in frames:
                lone = frame.assembler_key not in announced and LONE_SINGLE.fullmatch(frame.payload)
                if lone and (not verifies or checksum_is_right(lone[1])):
                    # There is nothing to parse or assemble, which saves a third of the work.
                    reader.assembler.singles += 1
                    whole: Iterable[Whole] = (((lone[1].decode(),), NO_TAG, None),)
                else:
                    whole = reader.read(frame, snapshot.target_ids, plan, batch.heard, result)
                for sentences, tag, targets in whole:
                    kind = Kind.OTHER if targets else None
                    if not targets:
                        if plan.keeps_receptions:
                            result.receptions.append((sentences, sender))
                        if own_mmsi is not None:
                            sentences = as_own_ship_if_from(own_mmsi, sentences)
                        totals["messages"] += 1
                        if has_no_route:
                            counters.drop(Drop.NO_ROUTE)
                            continue
                        if (targets := new_targets(sentences, snapshot, plan)) is None:
                            totals["duplicates"] += 1
                            continue
                        totals["first"] += 1
                    message = self._message(sentences, kind, tag, frame, sender.origin, batch, plan)
                    result.deliveries.append((message, targets))
        return result

    def relay(self, messages: Sequence[Message], plan: Plan) -> Result:
        result = Result()
        if plan is not self._plan:
            self._adopt(plan, result)
        for message in messages:
            if message.kind is Kind.OTHER:  # Only the reader knows who has asked for these.
                result.add(super().relay([message], plan))
                continue
            if plan.own_mmsi is not None:
                sentences = as_own_ship_if_from(plan.own_mmsi, message.sentences)
                message = replace(message, sentences=sentences, kind=kind_of(sentences[0]))
            if (targets := self._targets_of(message, plan, result)) is not None:
                result.deliveries.append((message, targets))
        return result

    def expire(self, plan: Plan) -> Result:
        result = Result()
        if plan is not self._plan:
            self._adopt(plan, result)
        self._reader.expire(result)
        self._deduplicator.cleanup_expired()
        return result

    def reset(self) -> None:
        """Empty the tables."""
        self._reader.reset(Result())
        self._deduplicator.reset()

    def stats(self) -> EngineStats:
        return EngineStats(self._reader.assembler.stats(), self._deduplicator.stats())

    def _adopt(self, plan: Plan, result: Result) -> None:
        self._plan = plan
        self._known_sources.clear()
        if tables := plan.tables:
            self._reader.configure(tables, result)
            self._deduplicator.ttl = tables.dedup_ttl
            self._deduplicator.max_entries = tables.max_entries

    def _targets_of(self, message: Message, plan: Plan, result: Result) -> Targets | None:
        source, counters = message.source, result.counts[message.source]
        snapshot, _ = self._known_sources.get(source) or self._look_up(source, plan)
        counters.totals["late" if message.is_late else "messages"] += 1
        if not snapshot.target_ids and snapshot.deduplication_mode is not _GLOBAL:
            counters.drop(Drop.NO_ROUTE)
            return None
        if message.is_late:
            self._late.turn_to(message.heard.monotonic)
            return self._late_repeats.new_targets(message.sentences, snapshot, plan)
        targets = self._repeats.new_targets(message.sentences, snapshot, plan)
        counters.totals["duplicates" if targets is None else "first"] += 1
        return targets

    def _look_up(self, source: str, plan: Plan) -> tuple[ProcessingSnapshot, Sender]:
        """A source's routes and origin, which are remembered for as long as the plan holds."""
        if len(self._known_sources) >= _MAX_KNOWN_SOURCES:
            self._known_sources.clear()
        sender = Sender(source, origin_of(source))
        known = self._known_sources[source] = plan.routes.snapshot_for(source), sender
        return known

    def _message(
        self,
        sentences: Sentences,
        kind: Kind | None,
        tag: Tag,
        frame: IngressFrame,
        origin: str | None,
        batch: Batch,
        plan: Plan,
    ) -> Message:
        options, is_single = plan.options, len(sentences) == 1
        timestamp = tag.timestamp if options.c_preserve_ingress_c else None
        # On a single sentence c:0 means "unknown", while on a group it is kept.
        if timestamp is None or (timestamp == 0 and is_single):
            timestamp = int(batch.heard.unix)

        if name := options.station_id or frame.alias:
            label = cached_label(name)
        else:
            label = clean_label(tag.source) if tag.source else self._label_of(frame)

        group_id = None
        if not is_single or options.g_always_tag_single:
            kept = tag.group_id if options.g_preserve_ingress_gid else None
            group_id = kept or self._new_group_id(options.g_id_digits)
        return Message(
            sentences,
            kind or kind_of(sentences[0]),
            frame.source_id,
            origin,
            batch.heard,
            batch.is_late,
            timestamp,
            label,
            group_id,
        )

    def _label_of(self, frame: IngressFrame) -> str:
        """The label of last resort. It is worked out once, however many sentences a frame has."""
        if self._labelled_frame[0] is not frame:
            source = leading_tag_source(frame.payload)
            label = clean_label(source) if source else cached_label(frame.remote_ip)
            self._labelled_frame = frame, label
        return self._labelled_frame[1]
