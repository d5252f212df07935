import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from aismixer.ais.decoder import decode
from aismixer.ais.summary import summarise
from tools.crosscheck.messages import ARMOUR, Message, generate

ROOT = Path(__file__).parents[2]
REPORT = "13u?etPv2;0n:dDPwUM1U1Cb069D"
NOTHING = {"class": "AIS", "scaled": True}
HEADER = ["class", "type", "repeat", "mmsi", "scaled"]
GENERATED = [(message, decode(*message)) for message in generate(each=30)]


def decoded(message_type, length, *parts):
    """Decodes a message of zeros with some parts set. Each is a start and a string of bits."""
    bits = "0" * length
    for start, part in ((0, number(message_type, 6)), *parts):
        bits = bits[:start] + part + bits[start + len(part) :]
    return decode(*Message.from_bits(bits[:length]))


def number(value, width):
    return f"{value % (1 << width):0{width}b}"


def text(characters):
    return "".join(number(ord(character), 6) for character in characters)


def moment(month, day, hour, minute):
    return number(month, 4) + number(day, 5) + number(hour, 5) + number(minute, 6)


def after_header(fields):
    return {name: value for name, value in fields.items() if name not in HEADER}


def test_a_position_report_has_these_fields_in_this_order():
    assert json.dumps(decode(REPORT, 0)) == (
        '{"class": "AIS", "type": 1, "repeat": 0, "mmsi": 265547250, "scaled": true, "status": 0,'
        ' "status_text": "Under way by engine", "turn": -3, "fast_turn": null, "speed": 13.9,'
        ' "accuracy": false, "lon": 11.832977, "lat": 57.660353, "course": 40.4, "heading": 41,'
        ' "second": 53, "maneuver": null, "raim": false, "radio": 25172}'
    )


def test_ship_and_voyage_data():
    dimensions = number(180, 9) + number(20, 9) + number(0, 6) + number(32, 6)
    identity = number(9074729, 30) + text("LA1234 ") + text("NORTH STAR".ljust(20, "@"))
    voyage = moment(2, 29, 6, 5) + number(122, 8) + text("OSLO")
    ship = number(81, 8) + dimensions + number(1, 4)
    assert after_header(decoded(5, 424, (40, identity + ship + voyage))) == {
        "imo": 9074729,
        "ais_version": 0,
        "callsign": "LA1234",
        "shipname": "NORTH STAR",
        "shiptype": 81,
        "shiptype_text": "Tanker, hazard category X",
        "to_bow": 180,
        "to_stern": 20,
        "to_port": 0,
        "to_starboard": 32,
        "epfd": 1,
        "epfd_text": "GPS",
        "eta": "02-29T06:05Z",
        "draught": 12.2,
        "destination": "OSLO",
        "dte": 0,
    }


def test_a_ship_that_says_nothing_of_itself_has_only_nulls():
    fields = after_header(decoded(5, 424))
    assert [name for name, value in fields.items() if value is not None] == ["ais_version", "dte"]


@pytest.mark.parametrize(
    ("message_type", "field", "start", "width", "values"),
    [
        (1, "status", 38, 4, {0: 0, 9: 9, 15: None}),
        (1, "status_text", 38, 4, {5: "Moored", 9: "Reserved", 15: None}),
        (1, "turn", 42, 8, {0: 0, 126: 709, -126: -709, 127: None, -127: None, -128: None}),
        (1, "fast_turn", 42, 8, {126: None, 127: "right", -127: "left", -128: None}),
        (1, "speed", 50, 10, {0: 0.0, 1022: 102.2, 1023: None}),
        (1, "lon", 61, 28, {108_000_000: 180.0, -108_000_000: -180.0, 108_600_000: None}),
        (1, "lat", 89, 27, {-1: -0.000002, -54_000_001: None, 54_600_000: None}),
        (1, "course", 116, 12, {3599: 359.9, 3600: None, 4095: None}),
        (1, "heading", 128, 9, {359: 359, 360: None, 511: None}),
        (1, "second", 137, 6, {59: 59, 60: None, 61: 61}),
        (9, "alt", 38, 12, {4094: 4094, 4095: None}),
        (9, "speed", 50, 10, {1022: 1022.0, 1023: None}),
        (17, "lat", 58, 17, {-19_750: -32.916667, 54_600: None}),
        (21, "aid_type_text", 38, 5, {0: None, 9: "North cardinal beacon", 30: "Special buoy"}),
        (23, "shiptype", 114, 8, {0: 0}),
        (23, "shiptype_text", 114, 8, {0: "All ships", 52: "Tug", 200: "Reserved"}),
        (23, "stationtype_text", 110, 4, {0: "All mobile stations", 15: "Reserved"}),
        (27, "lon", 44, 18, {-1: -0.001667, 108_600: None}),
        (27, "speed", 79, 6, {62: 62.0, 63: None}),
        (27, "course", 85, 9, {359: 359.0, 360: None, 511: None}),
    ],
)
def test_the_ends_of_a_range(message_type, field, start, width, values):
    for code, expected in values.items():
        value = decoded(message_type, 168, (start, number(code, width)))[field]
        assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("year", "rest", "second", "expected"),
    [
        (2024, (2, 29, 23, 59), 59, "2024-02-29T23:59:59Z"),
        (2023, (2, 29, 23, 59), 59, None),
        (0, (1, 1, 0, 0), 0, None),
        (2024, (1, 1, 24, 0), 0, None),
        (2024, (1, 1, 0, 0), 60, None),
    ],
)
def test_a_timestamp_is_a_real_time_or_null(year, rest, second, expected):
    bits = number(year, 14) + moment(*rest) + number(second, 6)
    assert decoded(4, 168, (38, bits))["timestamp"] == expected


def test_binary_data_comes_with_its_application():
    application = number(235, 10) + number(10, 6)
    expected = {"dac": 235, "fid": 10, "data": "11:0fe0"}
    assert after_header(decoded(8, 67, (40, application + "00001111111"))) == expected
    assert after_header(decoded(26, 117, (38, "11"), (70, application + "00001111111" + "1"))) == {
        "addressed": True,
        "structured": True,
        "dest_mmsi": 0,
        "app_id": 15050,
        **expected,
        "radio": 1 << 19,
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [("NORTH HARBOUR OUTER ", "NORTH HARBOUR OUTER WALL"), ("NORTH", "NORTH")],
)
def test_only_a_full_name_of_an_aid_is_extended(name, expected):
    assert decoded(21, 296, (43, text(name)), (272, text("WALL")))["name"] == expected


def test_each_part_of_a_type_24_stands_alone():
    assert after_header(decoded(24, 160, (40, text("TERN")))) == {"part": "A", "shipname": "TERN"}
    assert {"shipname", "mothership_mmsi"}.isdisjoint(decoded(24, 168, (38, "01")))
    assert after_header(decoded(24, 168, (38, "10"))) == {"part": "C"}
    tender = decoded(24, 168, (8, number(982_570_001, 30) + "01"), (132, number(257_000_001, 30)))
    assert tender["mothership_mmsi"] == 257_000_001
    assert "to_bow" not in tender


def test_a_short_message_gives_the_fields_and_characters_that_it_holds():
    assert decode("", 2) == decode("1", 1) == NOTHING
    assert decode(REPORT[:6], 0) == {**NOTHING, "type": 1, "repeat": 0}
    assert list(decode(REPORT[:20], 4))[-1] == "lat"
    assert list(decode(REPORT[:20], 5))[-1] == "lon"
    assert decoded(5, 141, (112, text("NORTH")))["shipname"] == "NORT"
    assert list(after_header(decoded(22, 139))) == ["channel_a", "channel_b", "txrx", "power"]


def test_a_long_message_is_read_as_far_as_its_last_field():
    assert decode(REPORT + "w" * 500, 0) == decode(REPORT, 0)


@pytest.mark.parametrize("message_type", [0, 29, 63])
def test_an_unknown_type_gives_its_header(message_type):
    assert list(decoded(message_type, 168)) == HEADER


@pytest.mark.parametrize("garbage", ["X", " ", "\n", "é", "\ud800"], ids=ascii)
def test_a_garbled_message_is_read_up_to_the_garbage(garbage):
    assert decode(REPORT[:20] + garbage + REPORT[21:], 5) == decode(REPORT[:20], 0)


@pytest.mark.parametrize("fill_bits", [-1, 6, 10**30])
def test_an_impossible_count_of_fill_bits_is_ignored(fill_bits):
    assert decode(REPORT, fill_bits) == decode(REPORT, 0)


@given(st.text() | st.text(ARMOUR, max_size=200), st.integers() | st.integers(0, 5))
@example("8" + "w" * 100_000, 0)
def test_no_payload_raises_and_the_result_is_json_of_a_bounded_size(payload, fill_bits):
    line = json.dumps(decode(payload, fill_bits), allow_nan=False)
    assert len(line) <= 700 + 2 * len(payload)


def test_no_type_raises_wherever_it_is_cut():
    for message in generate(each=1):
        for end in range(len(message.payload) + 1):
            for fill_bits in range(6):
                assert decode(message.payload[:end], fill_bits)["class"] == "AIS"


def test_a_name_has_one_type_of_value_in_all_messages():
    types = defaultdict(set)
    for _, fields in GENERATED:
        for name, value in fields.items():
            types[name].add(type(value))
    assert [name for name in types if len(types[name] - {type(None)}) != 1] == []
    assert {"time", "source", "channel", "nmea"}.isdisjoint(types)


def test_the_summary_agrees_with_the_decoder():
    for message, fields in GENERATED:
        message_type, mmsi, position = summarise(message.payload)
        assert (message_type, mmsi) == (fields["type"], fields["mmsi"])
        if position and "lat" in fields:
            assert position == pytest.approx((fields["lat"], fields["lon"]), abs=1e-6)


def test_the_summary_does_not_load_the_tables():
    program = "import sys, aismixer.ais.summary; sys.exit('aismixer.ais.tables' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_every_field_is_in_the_reference():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference/json.md").read_text()))
    documented |= {name[:-1] + n for name in documented if name.endswith("1") for n in "234"}
    assert {name for _, fields in GENERATED for name in fields} - documented == set()
