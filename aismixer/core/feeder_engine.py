"""The feeder's engine, which leaves assembly and deduplication to the mixer."""

from aismixer.core.engine import Batch, Delivery, Engine, Result, count_unusable
from aismixer.core.frames import IngressFrame
from aismixer.core.pass_through import PassThrough
from aismixer.core.plan import Plan
from aismixer.core.verbatim import verbatim_message
from aismixer.health.counters import Counters
from aismixer.nmea.scanner import Span, find_sentences
from aismixer.nmea.tags import NO_TAG


class FeederEngine(Engine):
    """Passes each sentence on by itself, with its TAG block, byte for byte."""

    name = "feeder"

    def __init__(self) -> None:
        self._pass_through = PassThrough()

    def process(self, batch: Batch, plan: Plan, uses_outlets: bool = False) -> Result:
        result = Result()
        for frame in batch.frames:
            by_position = self._read(frame, batch, plan, result.counts[frame.source_id])
            result.deliveries += [by_position[span] for span in sorted(by_position)]
        return result

    def _read(
        self, frame: IngressFrame, batch: Batch, plan: Plan, counters: Counters
    ) -> dict[Span, Delivery]:
        targets = plan.routes.snapshot_for(frame.source_id).target_ids
        deliveries: dict[Span, Delivery] = {}
        for span, tag_span, text, fragment, tag in find_sentences(frame.payload):
            line, sentences = _line_at(frame, span, tag_span), [text] if fragment else []
            deliveries[span] = verbatim_message([line], sentences, tag, frame, batch), targets
            counters.totals["messages"] += 1
            counters.totals["first"] += 1
        others = None
        if plan.pass_through:
            others = self._pass_through.find(frame, targets, plan, counters, batch.heard.monotonic)
        for other in others or ():
            line = _line_at(frame, other.span, other.tag_span)
            deliveries[other.span] = (
                verbatim_message([line], [], NO_TAG, frame, batch),
                other.targets,
            )
        if not deliveries and others is None:
            count_unusable(frame, counters)
        return deliveries


def _line_at(frame: IngressFrame, span: Span, tag_span: Span | None) -> bytes:
    return frame.payload[tag_span[0] - 1 if tag_span else span[0] : span[1]] + b"\r\n"
