import pytest

from aismixer.core import DeduplicationMode
from aismixer.routing import (
    RouteDefinition,
    RoutingState,
    RoutingTable,
    StaleGenerationError,
    ZoneDefinition,
)

TABLE = RoutingTable(
    {"z": ZoneDefinition("include", ("udp:a",))},
    [RouteDefinition("r", "z", ("udp:x",))],
    {"udp:x": 1},
)


@pytest.mark.parametrize("table", [None, TABLE])
def test_it_starts_at_generation_0_and_reading_changes_nothing(table):
    state = RoutingState(table)
    assert state.snapshot() is state.snapshot()
    assert state.snapshot() == (0, table)


def test_every_change_is_a_new_generation_even_to_the_same_thing():
    state = RoutingState(TABLE)
    seen = [state.snapshot(), state.replace(TABLE), state.disable(1), state.disable()]
    assert seen == [(0, TABLE), (1, TABLE), (2, None), (3, None)]
    assert state.replace(TABLE, expected_generation=3) is state.snapshot()


@pytest.mark.parametrize("stale", [0, 2])
@pytest.mark.parametrize("change", [RoutingState.disable, lambda s, n: s.replace(TABLE, n)])
def test_a_stale_generation_is_refused(change, stale):
    state = RoutingState()
    before = state.replace(TABLE)
    with pytest.raises(StaleGenerationError) as caught:
        change(state, stale)
    assert (caught.value.expected_generation, caught.value.actual_generation) == (stale, 1)
    assert state.snapshot() is before


def test_a_snapshot_gives_the_processor_its_mode_and_targets():
    state = RoutingState()
    off, on = state.snapshot(), state.replace(TABLE)
    assert off.for_source("udp:a", (0, 1)) == (0, DeduplicationMode.GLOBAL, (0, 1))
    assert on.for_source("udp:a", (0, 1)) == (1, DeduplicationMode.PER_TARGET, (1,))
    assert on.for_source("udp:b", (0, 1)) == (1, DeduplicationMode.PER_TARGET, ())
