"""What is known of one vessel: its kind, its track, and whether its position is believed."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from aismixer.chart import chart, plausibility, vessel, vessel_table
from aismixer.clock import Instant
from aismixer.demo.messages import Bits, small_craft_report
from aismixer.jsonform import to_json
from tests.support.ais import sentence
from tests.support.harbour import HOME, aid, aircraft, away, base_station, named, ship
from tests.support.messages import message

SHIP, HERE = 211000001, away(5, 0)


def sent(bits):
    return b"".join(bits.sentences("A", 0))


def sail(sea, positions, every=10, mmsi=SHIP):
    """Whether each position is suspect."""
    suspect = []
    for course, position in enumerate(positions):
        sea.wait(every)
        sea.hear(ship(mmsi, position, course % 360))
        suspect.append(sea.chart.vessel(mmsi).is_suspect)
    return suspect


@pytest.mark.parametrize(
    ("datagram", "kind", "name"),
    [
        (ship(SHIP, HERE), "ship", None),
        (sent(small_craft_report(SHIP, HERE, 5, 0, 0, "<b>", 36)), "ship", "<B>"),
        (sentence(ship(SHIP, HERE)[7:-5].decode(), "AIVDO"), "own_ship", None),
        (base_station(2110001, HERE), "base_station", None),
        (aid(992110001, "Light", HERE), "aid", "LIGHT"),
        (aircraft(111211001, HERE), "aircraft", None),
        *((ship(mmsi, HERE), "distress", None) for mmsi in (970010001, 972010001, 974010001)),
    ],
)
def test_each_kind_is_told_apart(sea, datagram, kind, name):
    sea.hear(datagram)
    (row,) = sea.rows().values()
    assert (row.kind, row.name, (row.lat, row.lon)) == (kind, name, pytest.approx(HERE))


def test_the_two_parts_of_a_class_b_name_are_put_together(sea):
    sea.hear(sent(Bits(24, SHIP).add(0, 2).add_text("Wren", 20)))
    sea.hear(sent(Bits(24, SHIP).add(1, 2).add(36, 8).add(0, 42).add_text("DAB", 7).add(0, 36)))
    row, details = sea.rows()[SHIP], sea.chart.vessel(SHIP).details
    assert (row.name, row.shiptype, row.lat, details["callsign"]) == ("WREN", 36, None, "DAB")


def test_a_wrong_checksum_puts_nothing_on_the_map(sea):
    sea.hear(ship(SHIP, HERE).replace(b",A,", b",B,"))
    assert sea.rows() == {}


def test_it_lists_the_latest_sources_that_heard_it_with_their_distances(sea):
    sea.antennas["udpsec:s9"] = away(2, 0), False
    for number in range(10):
        sea.wait(1)
        sea.hear(ship(SHIP, HERE), by=f"udpsec:s{number}")
    heard_by = [(each.name, each.age, each.nm) for each in sea.chart.vessel(SHIP).heard_by]
    assert heard_by == [("udpsec:s9", 0, 3), *((f"udpsec:s{9 - n}", n, 5) for n in range(1, 8))]


def test_a_track_is_bounded_and_keeps_both_its_ends(sea):
    positions = [away(n / 30, 90) for n in range(300)]
    assert not any(sail(sea, positions))
    track = sea.chart.vessel(SHIP).track
    assert vessel.MAX_TRACK_POINTS / 2 < len(track) <= vessel.MAX_TRACK_POINTS + 1
    assert all(earlier[2] > later[2] for earlier, later in pairwise(track))
    assert track[-1] == pytest.approx((*positions[-1], 0), abs=1e-4)
    assert track[0][2] > 1500


def test_a_moored_ship_has_no_track_to_speak_of(sea):
    sail(sea, [HERE] * 20, every=180)
    assert [age for *_, age in sea.chart.vessel(SHIP).track] == [3420, 0]


def test_a_jammed_spell_is_marked_and_left_out_of_the_track(sea):
    true, false = [away(n / 10, 0) for n in range(5)], [away(50, 90)] * 3
    assert sail(sea, true[:4] + false + true[4:]) == [False] * 4 + [True] * 3 + [False]
    assert [lon for _, lon, _ in sea.chart.vessel(SHIP).track] == pytest.approx([HOME[1]] * 5)


def test_a_false_first_position_gives_way(sea):
    assert sail(sea, [away(50, 90), HERE, HERE]) == [False, True, False]
    assert [point[:2] for point in sea.chart.vessel(SHIP).track] == [pytest.approx(HERE)]


def test_even_a_long_course_gives_way_in_the_end(sea, monkeypatch):
    monkeypatch.setattr(plausibility, "_MOST_REPORTS", 3)
    assert sail(sea, [away(50, 90)] * 9 + [HERE] * 4)[9:] == [True, True, True, False]


def test_an_aircraft_may_be_fast(sea):
    for nm in (0, 5):
        sea.wait(60)
        sea.hear(aircraft(1, away(nm, 0)), ship(2, away(nm, 0)))
    assert [row.is_suspect for row in sea.rows().values()] == [False, True]


def test_crossing_the_date_line_is_no_leap(sea):
    sea.antennas["udp:roof"] = (-17, 179.9), False
    assert sail(sea, [(-17, 179.999), (-17, -179.999)]) == [False, False]
    assert [lon for _, lon, _ in sea.chart.vessel(SHIP).track] == pytest.approx([179.999, -179.999])
    assert (sea.coverage().best.nm, round(sea.coverage().best.bearing)) == (5.8, 90)


def test_late_messages_never_reach_it_and_a_delayed_one_moves_nothing_back(sea, clock):
    sea.wait(100)
    now = message(ship(SHIP, HERE), source="udpsec:a", heard=Instant.now(clock))
    earlier = Instant(clock.monotonic() - 5, clock.time() - 5)
    delayed = message(ship(SHIP, away(5.1, 0)), source="udpsec:b", heard=earlier)
    late = replace(message(ship(2, HERE), source="udpsec:c"), is_late=True)
    sea.chart.hear_relayed([now, delayed, late], True)
    assert [(row.mmsi, row.lat) for row in sea.rows().values()] == [(SHIP, pytest.approx(HERE[0]))]
    assert list(sea.chart.sources) == ["udpsec:a", "udpsec:b"]


def test_any_payload_is_taken_and_every_table_stays_bounded(sea, monkeypatch):
    for module, limit in (
        (chart, "MAX_SOURCES"),
        (chart, "MAX_RECENT"),
        (vessel_table, "MAX_VESSELS"),
    ):
        monkeypatch.setattr(module, limit, 20)
    armour = [chr(code) for code in (*range(48, 88), *range(96, 120))] * 3 + ["x", " "]
    for number in range(1000):
        head = random.choice("123459;BCEHKL") + "00000" + random.choice("0@P")
        payload = head + "".join(random.choices(armour, k=random.choice([0, 1, 21, 65, 400])))
        line = sentence(f"1,1,,A,{payload},0", random.choice(["AIVDM", "AIVDO"])).decode()
        sea.hear(line.replace(" ", "~").encode(), by=f"udp:{number % 50}", are_checked=True)
        sea.hear(named(100 + number, "Flood"))
        if number % 20 == 0:
            answers = [*map(sea.chart.vessel, sea.rows()), sea.coverage(), sea.chart.summaries()]
            assert b"NaN" not in to_json(answers)
    assert (len(sea.rows()), len(sea.chart.sources)) == (20, 20)
    assert len(sea.chart._recent) + len(sea.chart._earlier) <= 40


def test_a_source_that_finds_the_table_full_has_its_vessels_shown_and_a_place_later(
    sea, monkeypatch
):
    monkeypatch.setattr(chart, "MAX_SOURCES", 1)
    sea.hear(ship(1, HERE), by="udp:first")
    sea.hear(ship(2, HERE), by="udp:second")
    assert (list(sea.rows()), list(sea.chart.sources)) == ([1, 2], ["udp:first"])
    assert [each.name for each in sea.chart.vessel(2).heard_by] == ["others"]
    sea.wait(3600)
    sea.hear(ship(3, HERE), by="udp:second")
    assert list(sea.chart.sources) == ["udp:second"]
