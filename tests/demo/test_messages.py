"""The demo's messages, as an independent decoder reads them."""

import math
from itertools import islice

import pytest

from aismixer.demo import messages, sea
from aismixer.demo.messages import position_report, static_report

pyais = pytest.importorskip("pyais")


def decode(sentences):
    assert all(len(line) <= 82 and line.endswith(b"\r\n") for line in sentences)
    return pyais.decode(*sentences, error_if_checksum_invalid=True)


def size_in_bits(sentences):
    fields = [line.split(b",") for line in sentences]
    return sum(6 * len(field[5]) - int(field[6][:1]) for field in fields)


@pytest.mark.parametrize(("lat", "lon"), [(54.5, 10.25), (-33.75, -70.125)])
def test_a_position_report(lat, lon):
    sentences = position_report(211000001, lat, lon, 14.2, 271, 59).sentences("B", 3)
    m = decode(sentences)
    assert (m.msg_type, m.mmsi, m.lat, m.lon, m.status) == (1, 211000001, lat, lon, 0)
    assert (m.speed, m.course, m.heading, m.second) == (14.2, 271, 271, 59)
    assert (len(sentences), size_in_bits(sentences)) == (1, 168)


def test_a_static_report():
    sentences = static_report(211000002, "Demo Skua", "Kiel", 42).sentences("A", 13)
    m = decode(sentences)
    assert (m.msg_type, m.mmsi, m.shipname, m.callsign) == (5, 211000002, "DEMO SKUA", "DEMO")
    assert (m.ship_type, m.to_bow, m.to_stern, m.draught) == (70, 60, 20, 4.5)
    assert (m.month, m.day, m.hour, m.minute, m.destination) == (6, 1, 12, 42, "KIEL")
    assert [line[:15] for line in sentences] == [b"!AIVDM,2,1,3,A,", b"!AIVDM,2,2,3,A,"]
    assert size_in_bits(sentences) == 424


def test_the_other_reports():
    place = 54.5, -10.25
    built = {
        312: messages.small_craft_report(211000003, place, 6.1, 45, 7, "Demo Teal", 36),
        168: messages.aircraft_report(111211001, place, 120, 300, 7),
        272: messages.aid_report(992110001, place, 7, "Demo Light", 5),
    }
    base = messages.base_station_report(2110001, place, 3723).sentences("A", 0)
    assert [size_in_bits(bits.sentences("A", 0)) for bits in built.values()] == list(built)
    boat, aircraft, aid = (decode(bits.sentences("A", 0)) for bits in built.values())
    assert (boat.shipname, boat.ship_type, boat.speed, boat.course) == ("DEMO TEAL", 36, 6.1, 45)
    assert (aircraft.alt, aircraft.speed, aircraft.course) == (300, 120, 300)
    assert (aid.name, aid.aid_type, aid.second) == ("DEMO LIGHT", 5, 7)
    assert size_in_bits(base) == 168
    base = decode(base)
    assert (base.hour, base.minute, base.second) == (1, 2, 3)
    assert {(m.lat, m.lon) for m in (boat, aircraft, aid, base)} == {place}


def test_the_sea_gives_distinct_valid_messages_to_receivers_that_overlap():
    sent = list(islice(sea.transmissions(), 450))
    decoded = [decode(transmission.sentences) for transmission in sent]
    assert len({tuple(transmission.sentences) for transmission in sent}) == len(sent)
    assert {m.msg_type for m in decoded} == {1, 4, 5, 9, 19, 21}
    assert 970_110_001 in {m.mmsi for m in decoded}
    places = {(m.lat, m.lon) for m in decoded if m.msg_type != 5}
    assert {place for place in places if math.dist(place, sea.CENTRE) > 1} == {(0, 0)}
    assert {len(transmission.heard_by) for transmission in sent} >= {1, 2, 3}
    assert {transmission.heard_by[0] for transmission in sent} == {*sea.RECEIVERS, *sea.STATIONS}
