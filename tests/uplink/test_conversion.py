"""From a station's message to a record, across a reboot, and to the hub's message."""

from itertools import pairwise

import pytest

from aismixer.clock import Instant
from aismixer.core import ProcessorOptions
from aismixer.core.message import Kind
from aismixer.health.drops import Drop
from aismixer.uplink.conversion import Hop, node_id, record_of
from aismixer.uplink.packing import Cursor
from aismixer.uplink.records import MAX_HOPS, Batch, Record, pack_records, unpack_records
from aismixer.uplink.timing import MAX_AGE, MAX_CLOCK
from aismixer.uplink.wall_clock import WallClock, retimed
from tests.core.support import FIRST, ONE, OWN, PAIR, SECOND, WALL, WRONG
from tests.support.ais import other_nmea, sentence
from tests.support.messages import message

NOW = Instant(100.0, WALL)


def hop(station="pier", hub="hub", alias=None):
    return Hop(station, node_id(station.encode()), node_id(hub.encode()), alias)


def record(*lines, heard=99_000, **fields):
    return Record(heard, tuple(line.decode() for line in lines or [ONE]), **fields)


def arrived(given, by=None, offset=0, **options):
    return (by or hop()).message_of(given, offset, NOW, ProcessorOptions(**options))


def sent_on(given, with_tags=True, as_vdm=False):
    packed = pack_records([record_of(given, with_tags=with_tags, own_ship_as_vdm=as_vdm)])
    return unpack_records(Cursor(packed))[0]


def along(*nodes):
    """What becomes of a message that the first node hears and each one sends to the next."""
    found = message(ONE, heard=Instant(40.0, 5), timestamp=5)
    for station, hub in pairwise(nodes):
        found = arrived(sent_on(found), hop(station, hub))
    return found


@pytest.mark.parametrize(("age", "is_late"), [(0, False), (10, False), (10.5, True), (9e5, True)])
def test_age_is_elapsed_time_and_decides_what_is_late(age, is_late):
    found = arrived(record(heard=7000), offset=93 - age)
    assert (found.heard, found.is_late) == ((100 - age, WALL - age), is_late)
    assert (found.timestamp, found.source, found.origin) == (int(WALL - age), "udpsec:pier", "pier")


def test_nothing_was_heard_in_the_future():
    assert arrived(record(heard=10**9)).heard == NOW


def test_the_greatest_age_can_still_be_sent_on():
    found = arrived(record(heard=-MAX_CLOCK), offset=-MAX_CLOCK / 1000)
    assert (found.heard.monotonic, found.timestamp) == (100 - MAX_AGE, 0)
    assert arrived(sent_on(found), hop("hub", "centre")).heard == found.heard


def test_a_message_of_uncertain_time_is_late_at_every_hub():
    first = arrived(record(is_time_uncertain=True))
    for found in (first, arrived(sent_on(first), hop("hub", "centre"))):
        assert (found.is_late, found.is_time_uncertain) == (True, True)


def test_only_a_time_that_came_with_the_message_is_sent():
    tagged = message(ONE, timestamp=77)
    assert (sent_on(message(ONE)).timestamp, sent_on(tagged).timestamp) == (None, 77)
    assert sent_on(tagged, with_tags=False).timestamp is None
    assert arrived(record(timestamp=77)).timestamp == 77
    assert not arrived(record(timestamp=77)).is_late
    assert arrived(record(timestamp=77), c_preserve_ingress_c=False).timestamp == WALL - 1


def test_own_ship_can_be_sent_as_vdm():
    assert sent_on(message(OWN), as_vdm=True).sentences == (ONE.decode(),)
    assert sent_on(message(OWN)).sentences == (OWN.decode(),)


def test_the_origin_and_the_time_carry_along_a_chain():
    found = along("pier", "harbour", "centre")
    assert (found.source, found.origin, found.label) == ("udpsec:harbour", "pier", "pier")
    assert (found.heard, found.timestamp, found.is_late) == ((40, WALL - 60), WALL - 60, True)
    assert found.path == node_id(b"pier") + node_id(b"harbour")


@pytest.mark.parametrize("nodes", ["aba", "abcb", "aaa", "abcdefghijklm"[: MAX_HOPS + 2]])
def test_a_loop_or_too_long_a_chain_is_dropped(nodes):
    assert along(*nodes[:-1]).origin == "a"
    assert along(*nodes) is Drop.LOOP


def test_the_label_and_the_group():
    assert arrived(record(), hop(alias="mast")).label == "mast"
    assert arrived(record(), hop(alias="mast"), station_id="our hub").label == "our_hub"
    assert arrived(record()).group_id is None
    assert len(arrived(record(*PAIR), g_id_digits=4).group_id) == 4
    assert arrived(record(), g_always_tag_single=True).group_id


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        ([ONE], Kind.AIS),
        (PAIR, Kind.AIS),
        ([OWN], Kind.OWN_SHIP),
        ([other_nmea("GPHDT,1.0,T")], Kind.OTHER),
        ([WRONG], Drop.BAD_CHECKSUM),
        ([sentence(f"1,1,,A,{'1' * 9000},0")], Drop.TOO_LONG),
        *((lines, Drop.MALFORMED) for lines in ([FIRST], [SECOND, FIRST], [ONE, ONE], [b""])),
        *(([text], Drop.MALFORMED) for text in (ONE + b"\r\n" + ONE, sentence("1,1"), b"\\" + ONE)),
    ],
)
def test_a_stations_sentences_are_checked(lines, outcome):
    found = arrived(record(*lines), verify_checksums=True)
    assert getattr(found, "kind", found) is outcome


def after_a_reboot(then, now):
    found = retimed(Batch(1, 0, [record(heard=1000), record(heard=3000)]), then, now)
    return [(each.heard, each.is_time_uncertain) for each in found.records]


def test_within_one_boot_the_wall_clock_plays_no_part():
    times = after_a_reboot(WallClock("a", 0, False), WallClock("a", 10**12, True))
    assert times == [(1000, False), (3000, False)]


@pytest.mark.parametrize(("was", "is_now"), [(True, True), (True, False), (False, True)])
def test_the_wall_clock_bridges_a_reboot(was, is_now):
    times = after_a_reboot(WallClock("a", 500_000, was), WallClock("b", 560_000, is_now))
    assert times == [(-59_000, not (was and is_now)), (-57_000, not (was and is_now))]


def test_what_was_spooled_before_a_boot_was_heard_before_it():
    times = after_a_reboot(WallClock("a", 10**12, True), WallClock("b", 0, False))
    assert times == [(-2000, True), (0, True)]


def test_no_wall_clock_gives_a_time_that_a_hub_would_refuse():
    times = after_a_reboot(WallClock("a", -(1 << 62), False), WallClock("b", 0, True))
    assert all(-MAX_CLOCK < heard < 0 for heard, _ in times)


def test_a_doubtful_reading_never_replaces_a_certain_one():
    certain, doubtful = WallClock("a", 1, True), WallClock("a", 2, False)
    assert certain.updated(doubtful) == doubtful.updated(certain) == certain
    for clock in (certain, doubtful):
        assert clock.updated(clock._replace(offset=9)).offset == 9
