import pytest

from aismixer.health.counters import Counters
from aismixer.nmea.sentence import with_checksum
from aismixer.udpsec.backlog import MAX_BYTES, MAX_MESSAGES, Backlog, stamped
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
    backlog.hold(numbered(0), 0)
    backlog.hold(numbered(1), 1)
    assert backlog.release(5, now=10, wall=1000) == [tagged("c:991")]
    assert counters.drops == {"too_old": 1}


@pytest.mark.parametrize(("size", "room"), [(5, MAX_MESSAGES), (MAX_BYTES // 4, 4)])
def test_the_oldest_makes_room(size, room):
    backlog = Backlog(10, counters := Counters())
    for number in range(room + 2):
        backlog.hold((b"%d" % number).ljust(size), 0)
    assert (len(backlog), counters.drops) == (room, {"backlog_full": 2})
    assert int(backlog.release(1, 0, 0)[0]) == 2
