"""Ranges, the share that one source alone hears, and its usual level."""

import pytest

from aismixer.chart.answers import Level
from aismixer.demo.messages import position_report
from tests.support.ais import sentence
from tests.support.harbour import HOME, aid, aircraft, away, base_station, named, ship

HOUR, DAY = 3600, 86_400


def own(datagram):
    return sentence(datagram[7:-5].decode(), "AIVDO")


def repeated(datagram):
    fields = datagram[7:-5].decode()
    return sentence(fields[:8] + chr(ord(fields[8]) + 16) + fields[9:])


def best_range(sea, name="udp:roof"):
    best = sea.coverage(name).best
    return best and round(best.nm)


def test_the_best_range_is_kept_and_its_vessel_is_named_when_that_is_known(sea, clock):
    sea.hear(ship(1, away(40, 0)))
    then = clock.time()
    sea.wait(3000)
    sea.hear(ship(1, away(5, 0)), ship(2, away(7, 95)), named(1, "Skua"))
    sea.wait(60)
    sea.wait(2 * HOUR)
    coverage = sea.coverage()
    assert (coverage.best.mmsi, coverage.best.name, coverage.best.time) == (1, "SKUA", then)
    assert {n: round(nm) for n, nm in enumerate(coverage.ranges) if nm} == {0: 40, 9: 7}


@pytest.mark.parametrize(
    ("datagram", "left_out"),
    [
        (ship(1, (0, 0)), {"null_island": 1}),
        (ship(1, away(60, 0)), {"leap": 1}),
        (ship(2, away(400, 0)), {"too_far": 1}),
        (ship(2, (91, 181)), {}),
        (base_station(2, away(60, 0)), {}),
        (aid(2, "Light", away(60, 0)), {}),
        (aircraft(2, away(60, 0)), {}),
        (repeated(ship(2, away(60, 0))), {}),
    ],
)
def test_what_says_nothing_of_the_range_does_not_set_it(sea, datagram, left_out):
    sea.hear(ship(1, away(5, 0)), datagram)
    assert (best_range(sea), sea.coverage().messages) == (5, 2)
    assert {why: n for why, n in sea.coverage().left_out.items() if n} == left_out


def test_a_very_far_ship_counts_from_its_second_report(sea):
    sea.hear(ship(1, away(150, 0)))
    assert best_range(sea) is None
    sea.hear(ship(1, away(150, 0), course=91))
    assert best_range(sea) == 150


def test_each_source_that_hears_a_message_gets_its_own_range(sea):
    sea.antennas = {"udpsec:a": (away(20, 0), False), "udpsec:b": (None, False)}
    for name in ("udp:roof", "udpsec:a", "udpsec:b"):
        sea.hear(ship(1, away(5, 0)), by=name)
    assert [best_range(sea, name) for name in sea.chart.sources] == [5, 15, None]


@pytest.mark.parametrize(("is_pinned", "nm"), [(False, 5), (True, 25)])
def test_ranges_are_from_our_own_ship_unless_the_antenna_is_pinned(sea, is_pinned, nm):
    sea.antennas["udp:roof"] = HOME, is_pinned
    sea.hear(own(ship(9, away(20, 0))), ship(1, away(25, 0)))
    assert best_range(sea) == nm


def test_a_ship_that_one_source_is_aboard_sets_the_range_of_another(sea):
    sea.hear(own(ship(9, away(20, 0))), by="udpsec:ferry")
    sea.hear(ship(9, away(20, 0)))
    assert (best_range(sea, "udpsec:ferry"), best_range(sea)) == (None, 20)


@pytest.mark.parametrize(
    "datagram",
    [
        own(ship(9, away(90, 0))),
        own(ship(9, (0, 0))),
        own(aid(8, "Virtual", away(30, 0))),
        ship(1, away(5, 0)).replace(b"VDM", b"VDO"),
    ],
    ids=["jammed", "unset", "virtual aid", "damaged"],
)
def test_the_antenna_does_not_follow_a_false_own_position(sea, datagram):
    sea.hear(own(ship(9, HOME)), ship(1, away(5, 0)), datagram)
    assert sea.coverage().position == HOME


@pytest.mark.parametrize(("moved_by", "nm"), [(0.5, 40), (2, None)])
def test_an_antenna_that_has_moved_starts_afresh(sea, moved_by, nm):
    sea.hear(ship(1, away(40, 0)))
    for position in (None, away(moved_by, 0)):  # A station that restarts has none for a moment.
        sea.antennas["udp:roof"] = position, False
        sea.wait(60)
    assert (best_range(sea), any(sea.coverage().ranges)) == (nm, bool(nm))


def test_recent_ranges_and_counts_are_those_of_today_and_yesterday(sea):
    seen = []
    sea.hear(ship(1, away(40, 0)))
    for _ in range(2):
        sea.wait(DAY)
        coverage = sea.coverage()
        seen.append((round(coverage.recent_ranges[0]), coverage.messages, coverage.sole_share))
    assert seen == [(40, 1, 1), (0, 0, None)]
    assert round(coverage.ranges[0]) == 40


def test_the_sole_share_is_what_no_other_source_heard(sea):
    shared, *alone = (position_report(n, *HOME, 0, 0, 0) for n in range(1, 4))
    sea.hear(*shared.sentences("A", 0) * 2, *(bits.sentences("A", 0)[0] for bits in alone))
    assert sea.coverage().sole_share == 1
    for name in ("udpsec:a", "udpsec:b"):
        sea.wait(5)
        sea.hear(*shared.sentences("B", 0), by=name)
    shares = {name: each.sole_share for name, each in sea.chart.summaries().items()}
    assert shares == {"udp:roof": 0.5, "udpsec:a": 0, "udpsec:b": 0}


def an_hour(sea, per_minute=10, nm=20, minutes=30):
    """The source's weakness after a whole hour, in which it is heard for so many minutes."""
    sea.wait(-sea.clock.time() % HOUR)
    for _ in range(minutes):
        sea.hear(*[ship(nm, away(nm, 0))] * per_minute)
        sea.wait(60)
    sea.wait(HOUR - 60 * minutes)
    weakness = sea.chart.sources["udp:roof"].weakness
    return weakness and weakness.text


def days(sea, count, **level):
    """The same hour on so many days."""
    found = []
    for _ in range(count):
        found.append(an_hour(sea, **level))
        sea.wait(DAY - HOUR)
    return found


@pytest.mark.parametrize(
    ("level", "words"),
    [
        ({"per_minute": 2}, "udp:roof heard 2 a minute in the last hour, where 10 is usual"),
        ({"nm": 7}, "udp:roof heard as far as 7.0 nm in the last hour, where 20.0 is usual"),
        ({"per_minute": 3, "nm": 9}, None),
        ({"minutes": 5, "nm": 7}, None),
        ({"minutes": 0}, None),
    ],
    ids=["rate", "range", "a little less", "mostly out", "out"],
)
def test_an_hour_far_below_the_usual_is_pointed_out(sea, level, words):
    assert days(sea, 3) == [None] * 3
    assert an_hour(sea, **level) == words
    assert sea.coverage().usual == Level(10, 20)
    assert an_hour(sea) is None


def test_it_takes_three_days_to_learn_and_each_hour_has_its_own_level(sea):
    days(sea, 2, per_minute=20)
    assert days(sea, 1, per_minute=1) == [None]
    sea.wait(HOUR)
    assert an_hour(sea, per_minute=1) is None


def test_a_source_that_hears_few_ships_is_never_weak(sea):
    days(sea, 3, per_minute=4, nm=2)
    assert an_hour(sea, per_minute=1, nm=0) is None


def test_a_level_that_lasts_becomes_the_usual(sea):
    days(sea, 7)
    assert [bool(each) for each in days(sea, 5, per_minute=1)] == [True] * 4 + [False]
