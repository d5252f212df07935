"""Frames in, messages out. Nothing here does I/O, and every clock can be replaced."""

from aismixer.core.assembler import AIVDMAssembler, AssemblyKey, AssemblyOutcome, AssemblyStatus
from aismixer.core.contract import (
    DataPlaneProcessor,
    DeduplicationMode,
    EgressTargetId,
    OutputBatch,
    ProcessingSnapshot,
    ProcessorOutput,
)
from aismixer.core.deduplicator import Deduplicator
from aismixer.core.frames import IngressEvent, IngressFrame, ParsedSentence, as_frame, scan
from aismixer.core.plan import ProcessorOptions
from aismixer.core.processor import PythonDataPlaneProcessor

__all__ = [
    "AIVDMAssembler",
    "AssemblyKey",
    "AssemblyOutcome",
    "AssemblyStatus",
    "DataPlaneProcessor",
    "DeduplicationMode",
    "Deduplicator",
    "EgressTargetId",
    "IngressEvent",
    "IngressFrame",
    "OutputBatch",
    "ParsedSentence",
    "ProcessingSnapshot",
    "ProcessorOptions",
    "ProcessorOutput",
    "PythonDataPlaneProcessor",
    "as_frame",
    "scan",
]
