"""The processor and egress stages: each frame is routed, processed and sent before the next."""

from collections.abc import Callable, Sequence

from aismixer.core import IngressFrame, ProcessorOutput, PythonDataPlaneProcessor, as_frame
from aismixer.core.tally import Tally
from aismixer.egress import Forwarder
from aismixer.routing import RoutingState
from aismixer.runtime.sources import Sources

Tap = Callable[[IngressFrame, Sequence[ProcessorOutput]], None]
"""Sees each frame and what it gave. It must not wait."""


class Pipeline:
    def __init__(self, processor: PythonDataPlaneProcessor, routing: RoutingState) -> None:
        self.processor = processor
        self.routing = routing
        self.forwarder = Forwarder()
        """Change this only together with the routing, whose tables hold its ids."""
        self.sources = Sources()
        self.taps: list[Tap] = []

    def run_batch(self, items: Sequence[object], input_tally: Tally) -> None:
        processor, forwarder, sources = self.processor, self.forwarder, self.sources
        messages_before = processor.messages
        stage = "processor"
        try:
            for item in items:
                frame = item if type(item) is IngressFrame else as_frame(item)
                if frame is None:
                    continue
                stage = "processor"
                source, routing = sources[frame.source_id], self.routing.snapshot()
                if source.routing is not routing:
                    source.routing = routing
                    source.snapshot = routing.for_source(frame.source_id, forwarder.all_target_ids)
                source.tally.parent = input_tally
                outputs = processor.process(frame, source.snapshot, source.tally).outputs

                stage = "egress"
                for message, target_ids in outputs:
                    forwarder.send_to_ids(target_ids, message)
                for tap in self.taps:
                    tap(frame, outputs)
        except Exception as error:
            error.add_note(f"in the {stage} stage")
            raise
        input_tally.totals["messages"] += processor.messages - messages_before
