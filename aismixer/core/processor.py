"""One frame in, its finished lines out: scan, assemble, deduplicate, tag.

- A message passes or is dropped whole, and a target gets its fragments back to back.
- What is known of a group's TAG blocks lives exactly as long as the assembler's group.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from aismixer.core.assembler import (
    AIVDMAssembler,
    AssemblyKey,
    AssemblyOutcome,
    AssemblyStatus,
)
from aismixer.core.contract import (
    DeduplicationMode,
    EgressTargetId,
    OutputBatch,
    ProcessingSnapshot,
    ProcessorOutput,
)
from aismixer.core.deduplicator import Deduplicator, MessageKey
from aismixer.core.frames import IngressFrame, build
from aismixer.core.nmea import LONE_SINGLE, as_vdm, checksum_is_right, is_own_ship, payload_of
from aismixer.core.output_builder import (
    build_output_bytes,
    clean_label,
    group_blocks,
    random_group_id,
    single_block,
)
from aismixer.core.scanner import scan
from aismixer.core.tags import NO_TAG, Tag, opening_source
from aismixer.core.tally import Tally
from aismixer.core.targets import Form, TargetPolicy, choose_forms
from aismixer.core.vessels import Vessels

_GLOBAL = DeduplicationMode.GLOBAL
_NOTHING = OutputBatch(())
_DROP_REASONS = {
    AssemblyStatus.INVALID: "malformed",
    AssemblyStatus.LIMIT_EXCEEDED: "too_many_fragments",
    AssemblyStatus.DUPLICATE: "repeated_fragment",
    AssemblyStatus.CONFLICT: "conflicting_fragment",
}

# For the few names that label every message: the station, aliases and peers' addresses.
_known_label = lru_cache(maxsize=8192)(clean_label)


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessorOptions:
    station_id: str | None = None
    c_preserve_ingress_c: bool = True
    g_preserve_ingress_gid: bool = True
    g_always_tag_single: bool = False
    g_id_digits: int = 18
    verify_checksums: bool = False
    dedup_key: Literal["sentence", "payload"] = "sentence"


@dataclass(slots=True)
class _GroupContext:
    """What the TAG blocks of an unfinished group have said."""

    tally: Tally
    label: str | None = None
    timestamp: int | None = None
    group_id: str | None = None
    ids_disagree: bool = False

    def observe(self, tag: Tag) -> None:
        if tag.timestamp is not None and (self.timestamp is None or tag.timestamp < self.timestamp):
            self.timestamp = tag.timestamp
        if tag.group_id:
            self.ids_disagree |= self.group_id not in (None, tag.group_id)
            self.group_id = tag.group_id

    def keep_source(self, tag: Tag) -> None:
        if tag.grouped and tag.source is not None:
            # A blank, unlike an empty `s`, still takes its turn when the label is chosen.
            self.label = (clean_label(tag.source) or " ") if tag.source else None

    def merged_with(self, last: Tag) -> Tag:
        group_id = None if self.ids_disagree else self.group_id
        return Tag(last.source or self.label, self.timestamp, True, group_id)


class PythonDataPlaneProcessor:
    def __init__(
        self,
        options: ProcessorOptions | None = None,
        *,
        assembler: AIVDMAssembler | None = None,
        deduplicator: Deduplicator | None = None,
        wall_clock: Callable[[], float] = time.time,
        new_group_id: Callable[[int], str] = random_group_id,
    ) -> None:
        self.options = options or ProcessorOptions()
        self.assembler = assembler or AIVDMAssembler()
        self.deduplicator = deduplicator or Deduplicator()
        self.messages = 0
        self._wall_clock = wall_clock
        self._new_group_id = new_group_id
        self._contexts: dict[AssemblyKey, _GroupContext] = {}
        self._policies: Sequence[TargetPolicy] = ()
        self._all_plain = True
        self._vessels: Vessels | None = None
        self._unattributed = Tally()
        self._opening: tuple[IngressFrame | None, str] = (None, "")

    def set_policies(
        self, policies: Sequence[TargetPolicy], vessels: Vessels | None = None
    ) -> None:
        """One policy for each target id. Without any, every target gets everything, tagged.

        Messages are decoded only if there are `vessels` to keep, which any filter needs.
        """
        self._vessels = vessels
        self._policies = policies
        self._all_plain = all(policy.is_plain for policy in policies)

    def process(
        self, frame: IngressFrame, snapshot: ProcessingSnapshot, tally: Tally | None = None
    ) -> OutputBatch:
        """`tally` is told what became of the frame's sentences."""
        tally = tally or self._unattributed
        lone = LONE_SINGLE.fullmatch(frame.payload)
        if lone is None or (self.options.verify_checksums and not checksum_is_right(lone[1])):
            return self._process_any(frame, snapshot, tally)
        # There is nothing to parse or assemble, and skipping both saves a third of the work.
        self.assembler.singles += 1
        sentences = (lone[1].decode(),)
        targets = self._admit(sentences, snapshot, tally)
        if targets is None:
            return _NOTHING
        return build(OutputBatch, (self._write(sentences, NO_TAG, frame, targets),))

    def cleanup_expired(self) -> None:
        """Let go of what has expired, so that losses are counted while no traffic comes."""
        self._discard(self.assembler.cleanup_expired())
        self.deduplicator.cleanup_expired()

    def reset(self) -> None:
        self._discard(self.assembler.reset())
        self.deduplicator.reset()

    def _process_any(
        self, frame: IngressFrame, snapshot: ProcessingSnapshot, tally: Tally
    ) -> OutputBatch:
        found = scan(frame)
        if not found:
            tally.drop("not_ais")
        outputs: list[ProcessorOutput] = []
        for sentence in found:
            if self.options.verify_checksums and not checksum_is_right(sentence.text.encode()):
                tally.drop("bad_checksum")
                continue
            outcome = self.assembler.feed_parsed_outcome(sentence)
            tag: Tag | None = sentence.tag
            if len(outcome.sentences) != 1:
                tag = self._follow_group(outcome, sentence.tag, tally)
            if tag and (targets := self._admit(outcome.sentences, snapshot, tally)) is not None:
                outputs += self._write(outcome.sentences, tag, frame, targets)
        return OutputBatch(tuple(outputs)) if outputs else _NOTHING

    def _discard(self, keys: Iterable[AssemblyKey]) -> None:
        for key in keys:
            if context := self._contexts.pop(key, None):
                context.tally.drop("incomplete_group")

    def _follow_group(self, outcome: AssemblyOutcome, tag: Tag, tally: Tally) -> Tag | None:
        """Keep the group's context in step with the assembler. Gives a complete group's TAG."""
        status, _, key, discarded = outcome
        self._discard(discarded)
        if reason := _DROP_REASONS.get(status):
            tally.drop(reason)
        if key is None or status is AssemblyStatus.CONFLICT:
            return None
        context = self._contexts.pop(key, None) or _GroupContext(tally)
        context.observe(tag)
        if outcome.sentences:
            return context.merged_with(tag)
        context.keep_source(tag)
        self._contexts[key] = context
        return None

    def _admit(
        self, sentences: tuple[str, ...], snapshot: ProcessingSnapshot, tally: Tally
    ) -> tuple[EgressTargetId, ...] | None:
        """The targets to which a message is new, or None if it is not to be written at all."""
        key: MessageKey = sentences[0] if len(sentences) == 1 else sentences
        if self.options.dedup_key == "payload":
            key = sentences[0][3:6] + "".join(map(payload_of, sentences))

        self.messages += 1
        totals = tally.totals
        totals["messages"] += 1
        _, mode, targets = snapshot
        if mode is _GLOBAL:
            is_new = self.deduplicator.is_unique(key)
        elif targets:
            targets = self._not_yet_sent(key, targets)
            is_new = bool(targets)
        else:
            tally.drop("no_route")
            return None
        totals["first" if is_new else "duplicates"] += 1
        return targets if is_new else None

    def _not_yet_sent(
        self, key: MessageKey, targets: tuple[EgressTargetId, ...]
    ) -> tuple[EgressTargetId, ...]:
        is_unique, policies = self.deduplicator.is_unique, self._policies
        return tuple([t for t in targets if is_unique(key, policies[t].scope if policies else t)])

    def _write(
        self,
        sentences: tuple[str, ...],
        tag: Tag,
        frame: IngressFrame,
        targets: tuple[EgressTargetId, ...],
    ) -> tuple[ProcessorOutput, ...]:
        blocks = self._tag_blocks(len(sentences), tag, frame)
        sighting = self._vessels.observe(sentences) if self._vessels else None
        if not self._all_plain and targets:
            forms = choose_forms(sentences, targets, self._policies, sighting)
            return tuple(_write_forms(sentences, blocks, forms))
        if len(blocks) == 1:
            return (build(ProcessorOutput, (build_output_bytes(sentences[0], blocks[0]), targets)),)
        lines = map(build_output_bytes, sentences, blocks)
        return tuple([ProcessorOutput(line, targets) for line in lines])

    def _tag_blocks(self, total: int, tag: Tag, frame: IngressFrame) -> list[str]:
        options = self.options
        seconds = tag.timestamp if options.c_preserve_ingress_c else None
        # A single's c:0 means "unknown", while a group's is kept.
        if seconds is None or (seconds == 0 and total == 1):
            seconds = int(self._wall_clock())

        if name := options.station_id or frame.alias:
            label = _known_label(name)
        else:
            label = clean_label(tag.source) if tag.source else self._frame_label(frame)

        if total == 1 and not options.g_always_tag_single:
            return [single_block(seconds, label)]
        kept = tag.group_id if options.g_preserve_ingress_gid else None
        return group_blocks(seconds, label, total, kept or self._new_group_id(options.g_id_digits))

    def _frame_label(self, frame: IngressFrame) -> str:
        """The label of last resort. A frame is read for it once, however many sentences it has."""
        if self._opening[0] is not frame:
            source = opening_source(frame.payload)
            self._opening = frame, clean_label(source) if source else _known_label(frame.remote_ip)
        return self._opening[1]


def _write_forms(
    sentences: tuple[str, ...], blocks: list[str], forms: dict[Form, list[EgressTargetId]]
) -> Iterator[ProcessorOutput]:
    for form, takers in forms.items():
        for text, block in zip(sentences, blocks, strict=True):
            written = as_vdm(text) if form.as_vdm and is_own_ship(text) else text
            line = build_output_bytes(written, block if form.tagged else "")
            yield ProcessorOutput(line, tuple(takers))
