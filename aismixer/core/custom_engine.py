"""Runs a user's own `DataPlaneProcessor` as the mixer's engine."""

from collections.abc import Iterator, Sequence

from aismixer.core.contract import DataPlaneProcessor, ProcessorOutput
from aismixer.core.engine import Batch, Delivery, Engine, Result, Sender
from aismixer.core.frames import IngressFrame
from aismixer.core.message import Kind
from aismixer.core.plan import Plan
from aismixer.core.verbatim import verbatim_message
from aismixer.nmea.scanner import find_sentences
from aismixer.nmea.tags import NO_TAG


class CustomEngine(Engine):
    """Calls the processor once for each frame, and regroups the lines that it gives as messages.

    A processor does not say what it has dropped, so only the messages that it gives are counted.
    """

    name = "custom"

    def __init__(self, processor: DataPlaneProcessor) -> None:
        self._processor = processor

    def process(self, batch: Batch, plan: Plan, uses_outlets: bool = False) -> Result:
        result = Result()
        for frame in batch.frames:
            snapshot = plan.routes.snapshot_for(frame.source_id)
            for delivery in _regroup(
                self._processor.process(frame, snapshot).outputs, frame, batch
            ):
                result.deliveries.append(delivery)
                message = delivery[0]
                if plan.keeps_receptions and message.kind is not Kind.OTHER:
                    sender = Sender(message.source, message.origin)
                    result.receptions.append((message.sentences, sender))
                result.counts[frame.source_id].totals["messages"] += 1
                result.counts[frame.source_id].totals["first"] += 1
        return result


def _regroup(
    outputs: Sequence[ProcessorOutput], frame: IngressFrame, batch: Batch
) -> Iterator[Delivery]:
    """Group lines into messages. Each ends at its last fragment, or where the targets change."""
    lines: list[bytes] = []
    sentences: list[str] = []
    first_tag = NO_TAG
    for index, (line, targets) in enumerate(outputs):
        lines.append(line)
        runs_on = False
        for _, _, text, fragment, tag in find_sentences(line):
            if fragment:
                first_tag = first_tag if sentences else tag
                sentences.append(text)
                runs_on = fragment.ordinal < fragment.total
        if not (runs_on and index + 1 < len(outputs) and outputs[index + 1].target_ids == targets):
            yield verbatim_message(lines, sentences, first_tag, frame, batch), targets
            lines, sentences, first_tag = [], [], NO_TAG
