"""The reference engine, in Python: scan, assemble, route, deduplicate.

A message passes or is dropped whole. Each one is counted as exactly one of `first`, `duplicates`
and the drop `no_route`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from aismixer.clock import Clock
from aismixer.core.assembler import AIVDMAssembler
from aismixer.core.contract import DeduplicationMode, ProcessingSnapshot
from aismixer.core.deduplicator import Deduplicator, MessageKey
from aismixer.core.engine import Batch, Engine, EngineStats, Result
from aismixer.core.frames import IngressFrame, scan
from aismixer.core.groups import GroupTracker
from aismixer.core.message import Message, kind_of, origin_of
from aismixer.core.plan import Plan, Targets
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.sentence import LONE_SINGLE, checksum_is_right, payload_of
from aismixer.nmea.tag_writer import clean_label, random_group_id
from aismixer.nmea.tags import NO_TAG, Tag, leading_tag_source

Sentences = tuple[str, ...]

_MAX_KNOWN_SOURCES = 4096
_source_of = attrgetter("source_id")
_GLOBAL = DeduplicationMode.GLOBAL
# For the few names that label every message: the station, aliases and peers' addresses.
_cached_label = lru_cache(maxsize=8192)(clean_label)


class PythonEngine(Engine):
    """The engine that every installation has. Its tables live for as long as it does."""

    name = "python"

    def __init__(
        self,
        assembler: AIVDMAssembler,
        deduplicator: Deduplicator,
        new_group_id: Callable[[int], str] = random_group_id,
    ) -> None:
        self._assembler, self._deduplicator = assembler, deduplicator
        self._new_group_id = new_group_id
        self._groups = GroupTracker()
        self._plan: Plan | None = None
        self._known_sources: dict[str, tuple[ProcessingSnapshot, str | None]] = {}
        self._labelled_frame: tuple[IngressFrame | None, str] = (None, "")

    @classmethod
    def on(cls, clock: Clock) -> "PythonEngine":
        """An engine whose tables keep time by this clock."""
        return cls(AIVDMAssembler(clock=clock.monotonic), Deduplicator(clock=clock.monotonic))

    def process(self, batch: Batch, plan: Plan) -> Result:
        if plan is not self._plan:
            self._adopt(plan)
        result, verifies = Result(), plan.options.verify_checksums
        for source, frames in groupby(batch.frames, _source_of):
            counters = result.counts[source]
            snapshot, origin = self._known_sources.get(source) or self._look_up(source, plan)
            for frame in frames:
                lone = LONE_SINGLE.fullmatch(frame.payload)
                if lone and (not verifies or checksum_is_right(lone[1])):
                    # There is nothing to parse or assemble, which saves a third of the work.
                    self._assembler.singles += 1
                    whole: Iterable[tuple[Sentences, Tag]] = (((lone[1].decode(),), NO_TAG),)
                else:
                    whole = self._assemble(frame, verifies, result)
                for sentences, tag in whole:
                    targets = self._new_targets(sentences, snapshot, plan, counters)
                    if targets is not None:
                        message = self._message(sentences, tag, frame, origin, batch, plan)
                        result.deliveries.append((message, targets))
        return result

    def expire(self, plan: Plan) -> Result:
        if plan is not self._plan:
            self._adopt(plan)
        result = Result()
        self._groups.discard(self._assembler.cleanup_expired(), result)
        self._deduplicator.cleanup_expired()
        return result

    def reset(self) -> None:
        """Empty the tables."""
        self._groups.discard(self._assembler.reset(), Result())
        self._deduplicator.reset()

    def stats(self) -> EngineStats:
        return EngineStats(self._assembler.stats(), self._deduplicator.stats())

    def _adopt(self, plan: Plan) -> None:
        self._plan = plan
        self._known_sources.clear()
        if limits := plan.limits:
            self._deduplicator.ttl = limits.dedup_ttl
            self._deduplicator.max_entries = limits.max_entries
            self._assembler.max_pending_groups = limits.max_pending_groups
            self._assembler.max_fragments_per_group = limits.max_fragments_per_group
            self._assembler.max_pending_bytes = limits.max_pending_bytes

    def _look_up(self, source: str, plan: Plan) -> tuple[ProcessingSnapshot, str | None]:
        """A source's routes and origin, which are remembered for as long as the plan holds."""
        if len(self._known_sources) >= _MAX_KNOWN_SOURCES:
            self._known_sources.clear()
        known = self._known_sources[source] = plan.routes.snapshot_for(source), origin_of(source)
        return known

    def _assemble(
        self, frame: IngressFrame, verifies: bool, result: Result
    ) -> Iterator[tuple[Sentences, Tag]]:
        """The messages that this frame holds or completes, each with its TAG."""
        found, source = scan(frame), frame.source_id
        if not found:
            result.counts[source].drop(Drop.NOT_AIS)
        for sentence in found:
            if verifies and not checksum_is_right(sentence.text.encode()):
                result.counts[source].drop(Drop.BAD_CHECKSUM)
                continue
            outcome = self._assembler.feed_parsed_outcome(sentence)
            if len(outcome.sentences) == 1:
                yield outcome.sentences, sentence.tag
            elif tag := self._groups.follow(outcome, sentence.tag, source, result):
                yield outcome.sentences, tag

    def _new_targets(
        self, sentences: Sentences, snapshot: ProcessingSnapshot, plan: Plan, counters: Counters
    ) -> Targets | None:
        """The targets that have not had this message yet, or None if it goes no further."""
        key: MessageKey = sentences[0] if len(sentences) == 1 else sentences
        if plan.options.dedup_key == "payload":
            key = sentences[0][3:6] + "".join(map(payload_of, sentences))

        totals, is_unique = counters.totals, self._deduplicator.is_unique
        totals["messages"] += 1
        _, mode, targets = snapshot
        if mode is _GLOBAL:
            is_new = is_unique(key)
        elif targets:
            targets = tuple([t for t in targets if is_unique(key, plan.scopes.get(t, t))])
            is_new = bool(targets)
        else:
            counters.drop(Drop.NO_ROUTE)
            return None
        totals["first" if is_new else "duplicates"] += 1
        return targets if is_new else None

    def _message(
        self,
        sentences: Sentences,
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
            label = _cached_label(name)
        else:
            label = clean_label(tag.source) if tag.source else self._label_of(frame)

        group_id = None
        if not is_single or options.g_always_tag_single:
            kept = tag.group_id if options.g_preserve_ingress_gid else None
            group_id = kept or self._new_group_id(options.g_id_digits)
        return Message(
            sentences,
            kind_of(sentences[0]),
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
            label = clean_label(source) if source else _cached_label(frame.remote_ip)
            self._labelled_frame = frame, label
        return self._labelled_frame[1]
