from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.uplink import holding as limits
from aismixer.uplink.holding import Holding
from aismixer.uplink.records import MAX_WEIGHT, Record
from aismixer.uplink.spans import Span, Spans
from tests.uplink.support import batch, record

LIVE, LATE, OLD = 1, 2, 3


def holding_of(live, late=0, counters=None):
    holding = Holding(LIVE, LATE, counters or Counters())
    for number in range(live):
        holding.add(record(number), number)
    for number in range(late):
        holding.add(record(number), 100 + number, is_late=True)
    return holding


def test_only_what_is_unacknowledged_is_saved():
    holding = holding_of(10, late=2)
    holding.release(Span(LIVE, 0, 2))
    holding.release(Span(LIVE, 5, 7))
    assert holding.changes().batches == [batch(LIVE, 2, 3), batch(LIVE, 7, 3), batch(LATE, 0, 2)]
    assert (len(holding), holding.unsaved_since) == (8, 2)


def test_what_is_released_during_a_write_is_forgotten_by_the_next():
    holding = holding_of(10)
    changes = holding.changes()
    holding.release(Span(LIVE, 0, 4))
    holding.add(record(10), 10)
    holding.saved(changes, on_disk=10)
    assert (len(holding), holding.unsaved, holding.unsaved_since) == (7, 1, 10)
    changes = holding.changes()
    assert (list(changes.acknowledged), changes.forgets) == ([Span(LIVE, 0, 4)], 4)
    holding.saved(changes, on_disk=7)
    assert (len(holding), holding.has_changes, holding.unsaved_since) == (7, False, None)


def test_a_message_is_released_once_and_never_before_it_exists():
    holding = holding_of(5)
    assert holding.release(Span(LIVE, 1, 2)) == [Span(LIVE, 1, 2)]
    assert holding.release(Span(LIVE, 0, 1 << 40)) == [Span(LIVE, 0, 1), Span(LIVE, 2, 5)]
    holding.add(record(5), 5)
    assert holding.unsaved_backlog(holding.acknowledged, 10) == batch(LIVE, 5, 1)


def test_messages_of_an_earlier_run_count_until_they_are_released():
    holding = holding_of(0)
    holding.saved(holding.changes(), on_disk=50)
    holding.release(Span(OLD, 0, 20))
    assert (len(holding), holding.has_changes) == (30, True)


def test_the_backlog_in_memory_begins_with_late_messages_and_passes_over_holes():
    holding = holding_of(10, late=2)
    holding.release(Span(LIVE, 3, 5))
    assert holding.unsaved_backlog(Spans(), 10) == batch(LATE, 0, 2)
    skip = Spans([Span(LATE, 0, 2)])
    assert holding.unsaved_backlog(skip, 10) == batch(LIVE, 0, 3)
    skip.add(Span(LIVE, 0, 3))
    assert holding.unsaved_backlog(skip, 4) == batch(LIVE, 5, 4)
    skip.add(Span(LIVE, 5, 10))
    assert holding.unsaved_backlog(skip, 4) is None


def test_when_memory_is_full_late_messages_go_first(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNSAVED", 4)
    counters = Counters()
    assert holding_of(6, late=3, counters=counters).changes().batches == [batch(LIVE, 2, 4)]
    assert counters.drops == {Drop.SPOOL_FULL: 5}


def test_memory_is_bounded_by_weight_too():
    counters, heavy = Counters(), Record(0, ("x" * (MAX_WEIGHT - 42),))
    holding, room = holding_of(0, counters=counters), limits.MAX_UNSAVED_WEIGHT // MAX_WEIGHT
    for _ in range(room + 3):
        holding.add(heavy, 0)
    assert (len(holding), counters.drops) == (room, {Drop.SPOOL_FULL: 3})


def test_recent_messages_are_bounded_in_age_and_in_number():
    holding = holding_of(30)
    holding.forget_recent(30, batch_time=1)
    assert (holding.recent, holding.given_at(19)) == (Span(LIVE, 19, 30), 19)
    assert holding.recent_batch(25) == batch(LIVE, 25, 5)
    for each in [record(0)] * (limits.MAX_RECENT + 1):
        holding.add(each, 30)
    assert holding.recent.size == limits.MAX_RECENT
