"""The public processor: the Python engine, seen a frame at a time and giving finished lines."""

import time
from collections.abc import Callable

from aismixer.clock import Instant
from aismixer.core.assembler import AIVDMAssembler
from aismixer.core.contract import (
    DeduplicationMode,
    OutputBatch,
    ProcessingSnapshot,
    ProcessorOutput,
)
from aismixer.core.deduplicator import Deduplicator
from aismixer.core.encoder import encode
from aismixer.core.engine import Batch
from aismixer.core.frames import IngressFrame
from aismixer.core.plan import Plan, ProcessorOptions, Routes
from aismixer.core.python_engine import PythonEngine
from aismixer.nmea.tag_writer import random_group_id

_NO_TARGETS = ProcessingSnapshot(0, DeduplicationMode.GLOBAL, ())


class PythonDataPlaneProcessor:
    """Scans, assembles, deduplicates and tags the sentences of one frame after another."""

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
        self._wall_clock = wall_clock
        self._engine = PythonEngine(self.assembler, self.deduplicator, new_group_id)

    def process(self, frame: IngressFrame, snapshot: ProcessingSnapshot) -> OutputBatch:
        # Only lines leave here, so the monotonic time at which they were heard is never read.
        batch = Batch([frame], Instant(0.0, self._wall_clock()))
        deliveries = self._engine.process(batch, self._plan(snapshot)).deliveries
        outputs = [
            ProcessorOutput(line, targets)
            for message, targets in deliveries
            for line in encode(message)
        ]
        return OutputBatch(tuple(outputs))

    def cleanup_expired(self) -> None:
        """Let go of the groups and the deduplication entries that have expired."""
        self._engine.expire(self._plan(_NO_TARGETS))

    def reset(self) -> None:
        """Forget every unfinished group, and every message that has been seen."""
        self._engine.reset()

    def _plan(self, snapshot: ProcessingSnapshot) -> Plan:
        generation, mode, targets = snapshot
        return Plan(self.options, Routes(generation, mode, {"*": targets}))
