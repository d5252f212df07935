from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.uplink import send_buffer as limits
from aismixer.uplink.records import MAX_WEIGHT, Record
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.spans import Span, Spans
from tests.uplink.support import batch, record

LIVE, LATE, OLD = 1, 2, 3


def holding_of(live, late=0, counters=None):
    buffer = SendBuffer(LIVE, LATE, counters or Counters())
    for number in range(live):
        buffer.add(record(number), number)
    for number in range(late):
        buffer.add(record(number), 100 + number, is_late=True)
    return buffer


def test_only_what_is_unacknowledged_is_saved():
    buffer = holding_of(10, late=2)
    buffer.release(Span(LIVE, 0, 2))
    buffer.release(Span(LIVE, 5, 7))
    assert buffer.changes().batches == [batch(LIVE, 2, 3), batch(LIVE, 7, 3), batch(LATE, 0, 2)]
    assert (len(buffer), buffer.unsaved_since) == (8, 2)


def test_what_is_released_during_a_write_is_forgotten_by_the_next():
    buffer = holding_of(10)
    changes = buffer.changes()
    buffer.release(Span(LIVE, 0, 4))
    buffer.add(record(10), 10)
    buffer.saved(changes, on_disk=10)
    assert (len(buffer), buffer.unsaved, buffer.unsaved_since) == (7, 1, 10)
    changes = buffer.changes()
    assert (list(changes.acknowledged), changes.forgets) == ([Span(LIVE, 0, 4)], 4)
    buffer.saved(changes, on_disk=7)
    assert (len(buffer), buffer.has_changes, buffer.unsaved_since) == (7, False, None)


def test_a_message_is_released_once_and_never_before_it_exists():
    buffer = holding_of(5)
    assert buffer.release(Span(LIVE, 1, 2)) == [Span(LIVE, 1, 2)]
    assert buffer.release(Span(LIVE, 0, 1 << 40)) == [Span(LIVE, 0, 1), Span(LIVE, 2, 5)]
    buffer.add(record(5), 5)
    assert buffer.unsaved_backlog(buffer.acknowledged, 10) == batch(LIVE, 5, 1)


def test_messages_of_an_earlier_run_count_until_they_are_released():
    buffer = holding_of(0)
    buffer.saved(buffer.changes(), on_disk=50)
    buffer.release(Span(OLD, 0, 20))
    assert (len(buffer), buffer.has_changes) == (30, True)


def test_the_backlog_in_memory_begins_with_late_messages_and_passes_over_holes():
    buffer = holding_of(10, late=2)
    buffer.release(Span(LIVE, 3, 5))
    assert buffer.unsaved_backlog(Spans(), 10) == batch(LATE, 0, 2)
    skip = Spans([Span(LATE, 0, 2)])
    assert buffer.unsaved_backlog(skip, 10) == batch(LIVE, 0, 3)
    skip.add(Span(LIVE, 0, 3))
    assert buffer.unsaved_backlog(skip, 4) == batch(LIVE, 5, 4)
    skip.add(Span(LIVE, 5, 10))
    assert buffer.unsaved_backlog(skip, 4) is None


def test_when_memory_is_full_late_messages_go_first(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNSAVED", 4)
    counters = Counters()
    assert holding_of(6, late=3, counters=counters).changes().batches == [batch(LIVE, 2, 4)]
    assert counters.drops == {Drop.SPOOL_FULL: 5}


def test_memory_is_bounded_by_weight_too():
    counters, heavy = Counters(), Record(0, ("x" * (MAX_WEIGHT - 42),))
    buffer, room = holding_of(0, counters=counters), limits.MAX_UNSAVED_WEIGHT // MAX_WEIGHT
    for _ in range(room + 3):
        buffer.add(heavy, 0)
    assert (len(buffer), counters.drops) == (room, {Drop.SPOOL_FULL: 3})


def test_recent_messages_are_bounded_in_age_and_in_number():
    buffer = holding_of(30)
    buffer.forget_recent(30, batch_time=1)
    assert (buffer.recent, buffer.given_at(19)) == (Span(LIVE, 19, 30), 19)
    assert buffer.recent_batch(25) == batch(LIVE, 25, 5)
    for each in [record(0)] * (limits.MAX_RECENT + 1):
        buffer.add(each, 30)
    assert buffer.recent.size == limits.MAX_RECENT
