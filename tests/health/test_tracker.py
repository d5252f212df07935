import pytest

from aismixer.clock import Instant
from aismixer.health import reasons, tracker
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.health.history import CLOCK, HOUR, Name
from aismixer.health.meter import Meter
from aismixer.health.status import Status
from aismixer.health.tracker import Entries, HistoryTracker, Tracked
from tests.support.clock import UNIX_START

UNPLUGGED = Reason("unplugged", "it is unplugged")
DAY = 24 * HOUR


class Bench:
    """A tracker, the things that it watches, and a table that stands for the disk."""

    def __init__(self, clock):
        self.clock, self.is_certain = clock, True
        self.tracker, self.things, self.disk = HistoryTracker(Instant.now(clock)), [], Entries()

    def add(self, name="roof", messages=0):
        counters, now = Counters(), self.clock.now
        counters.totals["messages"] = messages
        meter = Meter(counters, "messages", now)
        self.things.append(Tracked(Name("input", name), Status(now), meter, counters))
        self.wait(0)
        return self.things[-1]

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.tracker.observe(self.things, Instant.now(self.clock), self.is_certain)

    def down(self, thing, reason=UNPLUGGED, since=None):
        thing.status.update(Condition(State.DOWN, reason, since=since), self.clock.now)

    def up(self, thing):
        thing.status.update(Condition(State.RECEIVING, reasons.WORKING), self.clock.now)

    def save(self):
        self.disk.add_all(self.tracker.take())

    def hours(self):
        self.save()
        kept = [each for each in self.disk.counts.values() if not each.is_empty]
        return {(c.name, (c.hour - UNIX_START) / HOUR): (c.messages, c.watched) for c in kept}

    def outages(self, role="input"):
        self.save()
        kept = [o for o in self.disk.outages.values() if o.role == role and not o.is_empty]
        return [(o.began - UNIX_START, o.ended - UNIX_START, o.is_over, o.cause) for o in kept]


@pytest.fixture
def bench(clock):
    return Bench(clock)


def test_messages_are_counted_in_their_hours_from_when_a_thing_is_first_seen(bench):
    roof = bench.add(messages=100)
    for messages, seconds in (3, 1000), (4, 2000), (5, 1000):
        roof.counters.totals["messages"] += messages
        bench.wait(seconds)
    assert bench.hours() == {("roof", 0): (7, 3000), ("roof", 1): (5, 1000)}


def test_only_good_messages_count_as_lost(bench):
    roof = bench.add()
    for drop, count in (Drop.KERNEL, 1), (Drop.NOT_AIS, 10), (Drop.MALFORMED, 100):
        roof.counters.drop(drop, count)
    bench.wait(1)
    assert [count.lost for count in bench.tracker.take().counts.values()] == [1]


def test_what_has_gone_is_counted_a_last_time(bench):
    roof = bench.add()
    roof.counters.totals["messages"] += 2
    bench.things.clear()
    bench.wait(1)
    roof.counters.totals["messages"] += 50
    bench.wait(1)
    assert bench.hours() == {("roof", 0): (2, 1)}


def test_each_name_of_a_renamed_thing_has_its_own_messages(bench):
    roof = bench.add()
    roof.counters.totals["messages"] += 2
    bench.things = [roof._replace(name=Name("input", "mast"))]
    bench.wait(1)
    roof.counters.totals["messages"] += 3
    bench.wait(1)
    assert bench.hours() == {("roof", 0): (2, 1), ("mast", 0): (3, 1)}


def test_two_things_of_one_name_are_not_watched_for_twice_the_time(bench):
    for thing in bench.add(), bench.add():
        thing.counters.totals["messages"] += 1
    bench.wait(10)
    assert bench.hours() == {("roof", 0): (2, 10)}


def test_an_outage_is_one_entry_with_its_first_cause(bench):
    roof = bench.add()
    bench.wait(100)
    bench.down(roof, since=bench.clock.now - 70)
    bench.wait(1)
    assert bench.tracker.has_news
    assert bench.outages() == [(30, 101, False, "it is unplugged")]
    bench.down(roof, Reason("other", "something else"))
    bench.wait(9)
    assert not bench.tracker.has_news
    bench.up(roof)
    bench.wait(5)
    assert bench.tracker.has_news
    assert bench.outages() == [(30, 110, True, "it is unplugged")]


def test_an_outage_between_two_observations_is_kept(bench):
    roof = bench.add()
    bench.down(roof)
    bench.clock.advance(0.5)
    bench.up(roof)
    bench.wait(0.5)
    assert bench.outages() == [(0, 0.5, True, "it is unplugged")]


def test_an_outage_counts_only_from_when_it_was_watched(bench):
    bench.down(bench.add(), since=bench.clock.now - DAY)
    bench.wait(10)
    assert bench.outages() == [(0, 10, False, "it is unplugged")]


def test_names_and_causes_are_made_printable(bench):
    bench.down(bench.add("a\x1b[2J"), Reason("quoted", "\ud800\n"))
    bench.wait(1)
    (outage,) = bench.tracker.take().outages.values()
    assert (outage.name, outage.cause) == (r"a\x1b[2J", r"\ud800\n")


def test_what_is_put_back_joins_what_came_since(bench):
    roof = bench.add()
    bench.down(roof)
    roof.counters.totals["messages"] += 1
    bench.wait(1)
    unsaved = bench.tracker.take()
    bench.up(roof)
    roof.counters.totals["messages"] += 2
    bench.wait(1)
    bench.tracker.put_back(unsaved)
    assert bench.hours() == {("roof", 0): (3, 2)}
    assert bench.outages() == [(0, 1, True, "it is unplugged")]


def test_what_waits_for_the_disk_is_bounded_and_the_oldest_goes(bench, monkeypatch):
    monkeypatch.setattr(tracker, "MAX_ENTRIES", 3)
    roof = bench.add()
    for _ in range(10):
        bench.down(roof)
        bench.wait(HOUR)
        bench.up(roof)
        bench.wait(0)
    assert [hour for _, hour in bench.hours()] == [8, 9, 10]
    assert [outage[0] / HOUR for outage in bench.outages()] == [7, 8, 9]


@pytest.mark.parametrize("errors", [[-UNIX_START], [-3 * DAY - 1234.5], [400 * DAY], [-DAY, 77]])
def test_what_was_saved_before_the_clock_was_set_moves_to_its_true_time(clock, errors):
    true_offset = clock.unix_offset
    clock.unix_offset += errors[0]
    bench = Bench(clock)
    bench.is_certain = False
    roof = bench.add()
    bench.down(roof)
    for error in errors:
        clock.unix_offset = true_offset + error
        roof.counters.totals["messages"] += 10 // len(errors)
        bench.wait(100 / len(errors))
        assert len(bench.outages("clock")) == 1
    clock.unix_offset, bench.is_certain = true_offset, True
    bench.wait(20)
    bench.up(roof)
    bench.wait(0)
    assert bench.hours() == {("roof", 0): (10, 120)}
    assert bench.outages() == [(0, 120, True, "it is unplugged")]
    assert bench.outages("clock") == []


def test_a_clock_that_is_set_too_late_leaves_a_warning(bench):
    bench.is_certain = False
    bench.add()
    bench.wait(2 * DAY)
    bench.save()
    bench.clock.unix_offset += 10 * DAY
    bench.is_certain = True
    bench.wait(0)
    warning, jump = bench.outages(CLOCK.role)
    assert warning[:2] == (0, 2 * DAY)
    assert "not known to be right" in warning[3]
    assert jump == (12 * DAY, 12 * DAY, True, "the clock jumped forward by 10 d")


def test_a_trusted_clock_that_jumps_moves_nothing_and_lengthens_no_outage(bench):
    roof = bench.add()
    bench.down(roof)
    bench.wait(10)
    bench.clock.unix_offset -= 3 * DAY
    bench.wait(5)
    assert bench.hours() == {("roof", 0): (0, 10), ("roof", -72): (0, 5)}
    assert [outage[:2] for outage in bench.outages()] == [(0, 10), (10 - 3 * DAY, 15 - 3 * DAY)]
    assert [outage[3] for outage in bench.outages("clock")] == ["the clock jumped back by 3 d"]
