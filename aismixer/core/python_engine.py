"""The reference engine, in Python: scan, assemble, route, deduplicate.

A message passes or is dropped whole. Each AIS message is counted as exactly one of `first`,
`duplicates` and the drop `no_route`. A late one is counted apart, as `late`.
"""

from collections.abc import Callable

from aismixer.clock import Clock
from aismixer.core.assembler import AIVDMAssembler
from aismixer.core.contract import ProcessingSnapshot
from aismixer.core.deduplicator import Deduplicator
from aismixer.core.engine import Batch, EngineStats, Result, Sender
from aismixer.core.frame_reader import FrameReader, WholeMessage, as_own_ship_if_from
from aismixer.core.frames import IngressFrame, Peer
from aismixer.core.message import Kind, Message, Sentences, kind_of
from aismixer.core.outlets import Lane, Outlets
from aismixer.core.plan import Plan, Targets
from aismixer.core.repeats import RepeatFilter
from aismixer.core.standard_engine import StandardEngine, has_no_route
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.sentence import LONE_SINGLE, checksum_is_right
from aismixer.nmea.tag_writer import cached_label, clean_label, random_group_id
from aismixer.nmea.tags import NO_TAG, Tag, leading_tag_source

_LAST_LETTER_OF_VDM = ord("M")

_Route = tuple[ProcessingSnapshot, Sender, Counters, Lane | None]
"""What is looked up once for each peer in a batch, and used for all of that peer's frames."""


class PythonEngine(StandardEngine):
    """The engine that every installation has. Its tables live for as long as it does."""

    name = "python"

    def __init__(
        self,
        assembler: AIVDMAssembler,
        deduplicator: Deduplicator,
        new_group_id: Callable[[int], str] = random_group_id,
    ) -> None:
        super().__init__(deduplicator)
        self._reader = FrameReader(assembler)
        self._deduplicator, self._repeats = deduplicator, RepeatFilter(deduplicator)
        self._new_group_id = new_group_id
        self._labelled_frame: tuple[IngressFrame | None, str] = (None, "")

    @classmethod
    def on(cls, clock: Clock) -> "PythonEngine":
        """An engine whose tables keep time by this clock."""
        now = clock.monotonic
        return cls(AIVDMAssembler(clock=now), Deduplicator(clock=now))

    def process(self, batch: Batch, plan: Plan, uses_outlets: bool = False) -> Result:
        result, outlets = self.new_result(plan), Outlets(plan.outlets if uses_outlets else {})
        reader, new_targets = self._reader, self._repeats.new_targets
        routes: dict[Peer, _Route] = {}
        verifies, announced = plan.options.verify_checksums, reader.announced.waiting
        for frame in batch.frames:
            route = routes.get(frame[1:])
            if route is None:
                route = routes[frame[1:]] = self._route_of(frame, batch, plan, result, outlets)
            snapshot, sender, counters, lane = route
            lone = frame.assembler_key not in announced and LONE_SINGLE.fullmatch(frame.payload)
            if not lone or (verifies and not checksum_is_right(lone[1])):
                for whole in reader.read(frame, snapshot.target_ids, plan, batch.heard, result):
                    self._deliver(whole, frame, route, batch, plan, result, outlets)
                continue

            # Most frames are one sentence, with nothing to parse or assemble.
            reader.assembler.singles += 1
            text = lone[1]
            sentences = (text.decode(),)
            if not lane or text[5] != _LAST_LETTER_OF_VDM:
                self._deliver((sentences, NO_TAG, None), frame, route, batch, plan, result, outlets)
                continue

            # If it goes only to outlets, as it came, then it needs no `Message` either.
            if plan.keeps_receptions:
                result.receptions.append((sentences, sender))
            targets = new_targets(sentences, snapshot, plan)
            counters.totals["messages"] += 1
            counters.totals["first" if targets else "duplicates"] += 1
            for target in targets or ():
                lines, opening = lane[target]
                lines += opening, text, b"\r\n"
        result.lines = outlets.finish()
        return result

    def expire(self, plan: Plan) -> Result:
        result = self.new_result(plan)
        self._reader.expire(result)
        self._deduplicator.cleanup_expired()
        return result

    def reset(self) -> None:
        """Empty the tables."""
        self._reader.reset(Result())
        self._deduplicator.reset()

    def stats(self) -> EngineStats:
        return EngineStats(self._reader.assembler.stats(), self._deduplicator.stats())

    def new_targets(self, sentences: Sentences, source: str, plan: Plan) -> Targets | None:
        return self._repeats.new_targets(sentences, self.look_up(source, plan)[0], plan)

    def configure(self, plan: Plan, result: Result) -> None:
        if tables := plan.tables:
            self._reader.configure(tables, result)
            self._deduplicator.ttl = tables.dedup_ttl
            self._deduplicator.max_entries = tables.max_entries

    def _route_of(
        self, frame: IngressFrame, batch: Batch, plan: Plan, result: Result, outlets: Outlets
    ) -> _Route:
        (snapshot, sender), options, lane = self.look_up(frame.source_id, plan), plan.options, None
        if plan.outlets and plan.own_mmsi is None and not options.g_always_tag_single:
            label = cached_label(options.station_id or frame.alias or frame.remote_ip)
            lane = outlets.lane(snapshot.target_ids, int(batch.heard.unix), label)
        return snapshot, sender, result.counts[frame.source_id], lane

    def _deliver(
        self,
        whole: WholeMessage,
        frame: IngressFrame,
        route: _Route,
        batch: Batch,
        plan: Plan,
        result: Result,
        outlets: Outlets,
    ) -> None:
        (sentences, tag, targets), (snapshot, sender, counters, _) = whole, route
        kind = Kind.OTHER if targets else None
        if not targets:
            if plan.keeps_receptions:
                result.receptions.append((sentences, sender))
            if plan.own_mmsi is not None:
                sentences = as_own_ship_if_from(plan.own_mmsi, sentences)
            counters.totals["messages"] += 1
            if has_no_route(snapshot):
                counters.drop(Drop.NO_ROUTE)
                return
            if (targets := self._repeats.new_targets(sentences, snapshot, plan)) is None:
                counters.totals["duplicates"] += 1
                return
            counters.totals["first"] += 1
        message = self._message(sentences, kind, tag, frame, sender.origin, batch, plan)
        if (others := outlets.write(message, targets)) or not targets:
            result.deliveries.append((message, others))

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
        """The label for a message that has no other. It is worked out only once for each frame."""
        if self._labelled_frame[0] is not frame:
            source = leading_tag_source(frame.payload)
            label = clean_label(source) if source else cached_label(frame.remote_ip)
            self._labelled_frame = frame, label
        return self._labelled_frame[1]
