import pytest

from aismixer.health.counters import Counters
from aismixer.nmea.sentence import with_checksum
from aismixer.udpsec.backlog import MAX_BYTES, MAX_MESSAGES, Backlog, Held, stamped
from tests.support.ais import numbered


def tagged(fields):
    return (f"\\{with_checksum(fields)}\\".encode() if fields else b"") + numbered(1)


@pytest.mark.parametrize(
    ("before", "after"), [("", "c:77"), ("s:roof", "s:roof,c:77"), ("c:5,s:roof", "c:5,s:roof")]
)
def test_a_time_is_added_unless_there_is_one(before, after):
    assert stamped(tagged(before), 77) == tagged(after)


def test_a_message_is_held_for_under_max_age():
    backlog = Backlog(10, counters := Counters())
    backlog.hold(Held(0, None, numbered(0)))
    backlog.hold(Held(1, None, numbered(1)))
    assert [held.stamped(10, wall=1000) for held in backlog.release(5, 10)] == [tagged("c:991")]
    assert counters.drops == {"too_old": 1}


@pytest.mark.parametrize(("size", "room"), [(5, MAX_MESSAGES), (MAX_BYTES // 4, 4)])
def test_the_oldest_makes_room(size, room):
    backlog = Backlog(10, counters := Counters())
    for number in range(room + 2):
        backlog.hold(Held(0, None, (b"%d" % number).ljust(size)))
    assert (len(backlog), counters.drops) == (room, {"backlog_full": 2})
    assert int(backlog.release(1, 0)[0].payload) == 2


def test_what_is_put_back_leaves_first_and_ages_from_when_it_was_heard():
    backlog = Backlog(10, counters := Counters())
    backlog.hold(Held(9, None, b"d"))
    backlog.put_back([Held(0, None, b"a"), Held(1, None, b"b"), Held(2, None, b"c")])
    assert [held.payload for held in backlog.release(5, 10)] == [b"b", b"c", b"d"]
    assert counters.drops == {"too_old": 1}
