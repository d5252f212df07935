"""Holds the current routing table. Each change makes a new snapshot with the next generation."""

from typing import NamedTuple

from aismixer.core.contract import DeduplicationMode, EgressTargetId, ProcessingSnapshot
from aismixer.core.plan import Routes
from aismixer.routing.table import RoutingTable


class RoutingSnapshot(NamedTuple):
    """The routing table as it was at one generation. `table` is None when routing is off."""

    generation: int
    table: RoutingTable | None

    def for_source(
        self, source_id: str, everyone: tuple[EgressTargetId, ...]
    ) -> ProcessingSnapshot:
        """Return the targets and the deduplication mode that the processor uses for one source.

        With routing off, the source is sent to all the targets in `everyone`.
        """
        return self.routes(everyone).snapshot_for(source_id)

    def routes(self, everyone: tuple[EgressTargetId, ...]) -> Routes:
        """Return the targets of all sources at once, as plain data for an engine."""
        if self.table is None:
            return Routes(self.generation, DeduplicationMode.GLOBAL, {"*": everyone})
        return Routes(self.generation, DeduplicationMode.PER_TARGET, self.table.by_source)


class StaleGenerationError(Exception):
    """A change was refused because routing is not at the generation that the caller expected."""

    def __init__(self, expected: int, actual: int) -> None:
        super().__init__(f"routing is at generation {actual}, not {expected}")
        self.expected_generation, self.actual_generation = expected, actual


class RoutingState:
    """Holds the current routing snapshot, which can be replaced while the mixer runs."""

    def __init__(self, table: RoutingTable | None = None) -> None:
        self._snapshot = RoutingSnapshot(0, table)

    def snapshot(self) -> RoutingSnapshot:
        return self._snapshot

    def replace(
        self, table: RoutingTable | None, expected_generation: int | None = None
    ) -> RoutingSnapshot:
        """Make `table` the current table, and return the new snapshot.

        Raises StaleGenerationError if `expected_generation` is given and is not the current one.
        """
        generation = self._snapshot.generation
        if expected_generation is not None and expected_generation != generation:
            raise StaleGenerationError(expected_generation, generation)
        self._snapshot = RoutingSnapshot(generation + 1, table)
        return self._snapshot

    def disable(self, expected_generation: int | None = None) -> RoutingSnapshot:
        """Turn routing off, so that every source is sent to every target."""
        return self.replace(None, expected_generation)
