import json
import sqlite3
from contextlib import closing

import pytest

from aismixer.chart.answers import Farthest, Level
from aismixer.chart.coverage import Coverage, Learned
from aismixer.jsonform import to_json
from aismixer.storage.coverage_file import FILE_NAME, load_coverage, save_coverage
from aismixer.storage.faults import StorageFault
from tests.support.harbour import HOME, away

LEARNED = Learned(
    antenna=HOME,
    ranges=[float(sector) for sector in range(36)],
    best=Farthest(nm=35, bearing=355, mmsi=1, name="<B>", position=(55, 10), time=1e9),
    usual=[[Level(hour, None), Level(1, 2)] for hour in range(24)],
)


def execute(path, *statement):
    with closing(sqlite3.connect(path)) as file, file:
        file.execute(*statement)


@pytest.fixture
def path(tmp_path):
    assert load_coverage(tmp_path) == {}
    save_coverage(tmp_path, {"udp:roof": LEARNED})
    return tmp_path / FILE_NAME


def test_what_is_saved_replaces_what_was_there(path):
    save_coverage(path.parent, {"udpsec:ø": LEARNED})
    assert load_coverage(path.parent) == {"udpsec:ø": LEARNED}


@pytest.mark.parametrize(("antenna", "is_kept"), [(HOME, True), (None, True), (away(2, 0), False)])
def test_it_is_recalled_unless_the_antenna_has_moved(antenna, is_kept):
    coverage = Coverage("udp:roof", 0)
    coverage.place(antenna, False)
    coverage.recall(LEARNED)
    assert (coverage.learned() == LEARNED, bool(coverage.best)) == (is_kept, is_kept)


def test_a_damaged_file_is_set_aside(path):
    path.write_bytes(b"nonsense" * 200)
    assert load_coverage(path.parent) == {}
    assert [each.name for each in path.parent.iterdir()] == [FILE_NAME + ".damaged"]


@pytest.mark.parametrize(
    "change",
    [{"ranges": [1]}, {"ranges": [float("nan")] * 36}, {"antenna": [91, 0]}, {"best": 1}],
)
def test_a_damaged_row_costs_only_its_own_source(path, change):
    data = json.dumps(json.loads(to_json(LEARNED)) | change).encode()
    execute(path, "INSERT INTO sources VALUES ('udp:other', ?)", (data,))
    assert load_coverage(path.parent) == {"udp:roof": LEARNED}


def test_a_file_of_a_later_version_is_left_alone(path):
    execute(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    for use in (load_coverage, lambda folder: save_coverage(folder, {})):
        with pytest.raises(StorageFault, match="upgrade aismixer"):
            use(path.parent)
    assert path.read_bytes() == before
