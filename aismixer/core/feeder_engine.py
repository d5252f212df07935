"""The feeder's engine, which leaves assembly and deduplication to the mixer."""

from aismixer.core.engine import Batch, Engine, Result, count_unusable
from aismixer.core.plan import Plan
from aismixer.core.verbatim import verbatim_message
from aismixer.nmea.scanner import find_sentences


class FeederEngine(Engine):
    """Passes each AIS sentence on by itself, with its TAG block, byte for byte."""

    name = "feeder"

    def process(self, batch: Batch, plan: Plan) -> Result:
        result = Result()
        for frame in batch.frames:
            counters = result.counts[frame.source_id]
            targets = plan.routes.snapshot_for(frame.source_id).target_ids
            found = find_sentences(frame.payload)
            if not found:
                count_unusable(frame, counters)
            for (start, end), tag_span, text, fragment, tag in found:
                line = frame.payload[tag_span[0] - 1 if tag_span else start : end] + b"\r\n"
                message = verbatim_message([line], [text] if fragment else [], tag, frame, batch)
                result.deliveries.append((message, targets))
                counters.totals["messages"] += 1
                counters.totals["first"] += 1
        return result
