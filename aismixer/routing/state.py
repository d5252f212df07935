"""The routing in force. It changes only by whole snapshots, each with the next generation."""

from typing import NamedTuple

from aismixer.core.contract import DeduplicationMode, EgressTargetId, ProcessingSnapshot
from aismixer.routing.table import RoutingTable


class RoutingSnapshot(NamedTuple):
    generation: int
    table: RoutingTable | None

    def for_source(
        self, source_id: str, everyone: tuple[EgressTargetId, ...]
    ) -> ProcessingSnapshot:
        """The processor's view. With routing off, a source reaches `everyone`."""
        if self.table is None:
            return ProcessingSnapshot(self.generation, DeduplicationMode.GLOBAL, everyone)
        targets = self.table.match_target_ids(source_id)
        return ProcessingSnapshot(self.generation, DeduplicationMode.PER_TARGET, targets)


class StaleGenerationError(Exception):
    def __init__(self, expected: int, actual: int) -> None:
        super().__init__(f"routing is at generation {actual}, not {expected}")
        self.expected_generation, self.actual_generation = expected, actual


class RoutingState:
    def __init__(self, table: RoutingTable | None = None) -> None:
        self._snapshot = RoutingSnapshot(0, table)

    def snapshot(self) -> RoutingSnapshot:
        return self._snapshot

    def replace(
        self, table: RoutingTable | None, expected_generation: int | None = None
    ) -> RoutingSnapshot:
        generation = self._snapshot.generation
        if expected_generation is not None and expected_generation != generation:
            raise StaleGenerationError(expected_generation, generation)
        self._snapshot = RoutingSnapshot(generation + 1, table)
        return self._snapshot

    def disable(self, expected_generation: int | None = None) -> RoutingSnapshot:
        return self.replace(None, expected_generation)
