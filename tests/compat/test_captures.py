"""What `mix` and `export` write: NMEA, decoded JSON, CSV and GeoJSON."""

import csv
import gzip
import json
import shutil

import pytest

from tests.compat.support.message_types import MESSAGES
from tests.compat.support.release import SUITE, growable_list
from tests.compat.support.traffic import MIXED_TRAFFIC, decoded, masked, position, tagged
from tests.support.process import aismixer

pytestmark = pytest.mark.since("1.1.0")


@pytest.fixture
def output_of(tmp_path):
    """output_of(line) gives what a command writes, with its line ends as they are."""

    def run(line, typed=b""):
        outcome = aismixer(*line.split(), cwd=tmp_path, input=typed, text=False)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout

    return run


def capture(*names):
    lines = (MESSAGES[name] + b"\r\n" for name in names)
    return b"".join(tagged(f"c:{1_600_000_000 + n}", line) for n, line in enumerate(lines))


def tracks_in(text):
    """Features have no order."""
    collection = json.loads(text)
    features = sorted(collection["features"], key=lambda each: each["properties"]["mmsi"])
    return {**collection, "features": features}


def test_every_type_of_message_as_json(release, write, output_of):
    write(capture(*MESSAGES), "types.nmea")
    messages = map(decoded, output_of("mix types.nmea --format json").splitlines())
    release.expect("captures/json", dict(zip(MESSAGES, messages, strict=True)))


def test_csv(release, write, output_of):
    write(capture("1", "1, with nothing known", "5", "14", "21"), "types.nmea")
    text = output_of("mix types.nmea --format csv").decode()
    assert text.count("\r\n") == text.count("\n")
    header, *rows = csv.reader(text.splitlines())
    named = [dict(zip(header, row, strict=True)) for row in rows]
    release.expect("captures/csv", {"columns": growable_list(header), "rows": named})


def test_geojson(release, write, output_of):
    write(capture("5", "1", "18", "2, turning fast", "3"), "types.nmea")
    release.expect("captures/geojson", tracks_in(output_of("mix types.nmea --format geojson")))


def test_files_are_merged_by_their_clocks(release, write, output_of):
    """One has a logger's times, one is packed and has TAG blocks, and one has no times."""
    logged = [(b"1600000001.25", 1), (b"[2020-09-13T13:26:44+01:00]", 4), (b"1600000005", 2)]
    write(b"".join(b"%b %b" % (time, position(211000100 + n)) for time, n in logged), "north.log")
    stamped = (tagged(f"s:buoy,c:160000000{n}", position(211000100 + n)) for n in (2, 3))
    write(gzip.compress(b"".join(stamped)), "south.gz")
    untimed = b"".join(MIXED_TRAFFIC[:3] + MIXED_TRAFFIC[4:6] + MIXED_TRAFFIC[8:10])
    merged = output_of("mix north.log south.gz -", untimed)
    release.expect("captures/merged", masked(merged).splitlines(keepends=True))


def test_a_config_shapes_what_is_mixed(release, write, output_of):
    write("""
        dedup: {key: sentence}
        forwarders:
          - {id: all, host: 127.0.0.1, port: 9}
          - {id: few, host: 127.0.0.1, port: 7, tags: false, own_ship: as_vdm, filter: {types: [1]}}
    """)
    mixed = output_of("mix - --config config.yaml --forwarder few", b"".join(MIXED_TRAFFIC[:8]))
    release.expect("captures/with_a_config", mixed.decode().splitlines(keepends=True))


def test_export_selects_from_archives(release, output_of, tmp_path):
    """`test_stored` has the whole of the archive in the other formats."""
    for hub in "north", "south":
        shutil.copytree(SUITE / "stored/format_1/state", tmp_path / hub)
    period = "--from 2026-03-01T12:01:30 --to 2026-03-01T15:10+01:00"
    lines = output_of(f"export --state-dir north --source uplink:pier_4 {period}")
    ships = "--mmsi 211000001,211000002 --mmsi 211000003 --from 36500d --to now"
    tracks = output_of(f"export --state-dir north --state-dir south {ships} --format geojson")
    observed = {"nmea": masked(lines).splitlines(keepends=True), "geojson": tracks_in(tracks)}
    release.expect("captures/export", observed)
