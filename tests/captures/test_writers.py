import csv
import json
from pathlib import Path

import pytest

from aismixer.captures.writers import WRITERS, tracks
from aismixer.captures.writers.csv_rows import COLUMNS
from aismixer.core.encoder import Form
from aismixer.demo.messages import position_report
from aismixer.nmea.tag_writer import tag_block
from tests.captures.support import T, fragments
from tests.support.messages import message


def at(lat, lon, time=T, mmsi=211000001):
    return message(*position_report(mmsi, lat, lon, 10, 90, 0).sentences("A", 0), timestamp=time)


def written(name, messages):
    return b"".join(WRITERS[name](messages, Form())).decode()


def rows(messages):
    return list(csv.DictReader(written("csv", messages).splitlines()))


def features(messages):
    return json.loads(written("geojson", messages))["features"]


def shapes(messages):
    return [feature["geometry"]["coordinates"] for feature in features(messages)]


def test_no_format_gives_a_time_to_a_message_that_has_none():
    messages = [at(54, 10, time=0), message(*fragments(), timestamp=0)]
    blocks = [line[: line.index("!")] for line in written("nmea", messages).splitlines()]
    assert blocks == [tag_block(fields) for fields in ("s:roof", "s:roof,g:1-2-1", "g:2-2-1")]
    assert [json.loads(line)["time"] for line in written("json", messages).split("\n")[:2]] == [
        None
    ] * 2
    assert [row["time"] for row in rows(messages)] == ["", ""]
    assert features(messages)[0]["properties"]["start"] is None


@pytest.mark.parametrize("name", ["=1+2", "+1", "-MARY-", " =A1"])
def test_a_name_like_a_formula_stays_text(name):
    assert rows([message(*fragments(name))])[0]["shipname"] == f"'{name}"


def test_numbers_stay_numbers_and_commas_stay_in_their_cell():
    fix, ship = rows([at(-33.5, -70.25), message(*fragments('A,"B"'), source="@home")])
    assert (fix["time"], fix["lat"], fix["lon"]) == ("2023-11-14T22:13:20Z", "-33.5", "-70.25")
    assert (ship["shipname"], ship["source"], ship["lat"]) == ('A,"B"', "'@home", "")


def test_the_columns_are_those_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/reference/captures.md").read_text()
    assert written("csv", []) == ",".join(COLUMNS) + "\r\n"
    assert ",".join(COLUMNS) in manual.replace(",\n", ",")


def test_a_track_has_its_name_and_times():
    (track,) = features([at(54, 10), message(*fragments()), at(54.5, 10, T + 600)])
    times = ["2023-11-14T22:13:20Z", "2023-11-14T22:23:20Z"]
    assert track["geometry"] == {"type": "LineString", "coordinates": [[10, 54], [10, 54.5]]}
    assert track["properties"] == {
        "mmsi": 211000001,
        "shipname": "MARY",
        "start": times[0],
        "end": times[1],
        "times": times,
    }


def test_what_never_moves_is_one_point():
    assert shapes([at(54, 10, T + n) for n in range(3000)]) == [[10, 54]]
    assert shapes([at(91, 181)]) == shapes([]) == []


def test_a_silence_or_a_leap_ends_a_track():
    messages = [at(54, 10), at(54.1, 10, T + 4000), at(20, 10, T + 4001)]
    assert shapes(messages) == [[10, 54], [10, 54.1], [10, 20]]


@pytest.mark.parametrize("side", [1, -1])
def test_a_track_is_cut_at_the_antimeridian(side):
    assert shapes([at(50, 179.75 * side), at(51, -179.25 * side)]) == [
        [[179.75 * side, 50], [180 * side, 50.25]],
        [[-180 * side, 50.25], [-179.25 * side, 51]],
    ]
    assert shapes([at(50, 180 * side), at(50, -180 * side)]) == [
        [180 * side, 50],
        [-180 * side, 50],
    ]


@pytest.mark.parametrize("limit", ["MAX_FIXES_IN_TRACK", "MAX_FIXES_HELD"])
def test_a_track_given_out_early_is_continued_without_a_gap(monkeypatch, limit):
    monkeypatch.setattr(tracks, limit, 4)
    pieces = shapes([at(50 + n / 4, 10) for n in range(12)])
    joined = pieces[0] + [point for piece in pieces[1:] for point in piece[1:]]
    assert len(pieces) > 2
    assert joined == [[10, 50 + n / 4] for n in range(12)]


def test_a_vessel_that_is_forgotten_is_written_first(monkeypatch):
    monkeypatch.setattr(tracks, "MAX_VESSELS", 2)
    found = features([at(50, 10, mmsi=mmsi) for mmsi in range(1, 9)])
    assert [feature["properties"]["mmsi"] for feature in found] == list(range(1, 9))
