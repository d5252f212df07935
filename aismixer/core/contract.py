"""The public contract of a processor: immutable values in, and immutable values out."""

from enum import Enum
from typing import NamedTuple, Protocol

from aismixer.core.frames import IngressFrame

EgressTargetId = int
"""A destination's position in the Forwarder. It means nothing outside this process."""


class DeduplicationMode(Enum):
    """Whether all targets share one history of the messages seen, or each has its own."""

    GLOBAL = "global"
    PER_TARGET = "per_target"


class ProcessingSnapshot(NamedTuple):
    """Where one frame's messages may go."""

    routing_generation: int
    deduplication_mode: DeduplicationMode
    target_ids: tuple[EgressTargetId, ...]


class ProcessorOutput(NamedTuple):
    """One finished line, CRLF included."""

    message: bytes
    target_ids: tuple[EgressTargetId, ...]


class OutputBatch(NamedTuple):
    """All that one frame gave, in sending order."""

    outputs: tuple[ProcessorOutput, ...]


class DataPlaneProcessor(Protocol):
    """Turns one frame at a time into finished lines, without waiting for anything."""

    def process(self, frame: IngressFrame, snapshot: ProcessingSnapshot) -> OutputBatch: ...
