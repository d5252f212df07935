"""Results recorded from the original AISMixer, which we must match byte for byte."""

import json
from pathlib import Path

import pytest

from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    Deduplicator,
    IngressFrame,
    ProcessingSnapshot,
    ProcessorOptions,
)
from tests.core.support import processor_on_both

CASES = (Path(__file__).parent.parent / "vectors/processor.jsonl").read_text().splitlines()


@pytest.mark.parametrize("number", range(len(CASES)))
def test_recorded_case(number):
    case = json.loads(CASES[number])
    limits = case["config"].pop("limits", {})
    max_entries = limits.pop("max_entries", None)
    now = 0.0
    processor = processor_on_both(
        ProcessorOptions(**case["config"]),
        assembler=AIVDMAssembler(clock=lambda: now, **limits),
        deduplicator=Deduplicator(clock=lambda: now, max_entries=max_entries),
        wall_clock=lambda: 1_800_000_000 + now,
    )
    for step in case["steps"]:
        now = step["at"]
        frame = IngressFrame(
            step["payload"].encode(), "udp:test", step["peer"], "127.0.0.1", step["alias"]
        )
        snapshot = ProcessingSnapshot(0, DeduplicationMode[step["mode"]], tuple(step["targets"]))
        expected = [(line.encode(), tuple(targets)) for line, targets in step["outputs"]]
        assert list(processor.process(frame, snapshot).outputs) == expected, step
