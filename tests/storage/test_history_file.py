import random
from contextlib import suppress

import pytest

from aismixer.health.history import Availability, HourlyCount, StoredOutage
from aismixer.storage import history_file
from aismixer.storage.faults import StorageFault
from tests.storage.support import DAY, HOUR, START, YEAR, damage_at_random, execute

NOW = int(START)


def hour(hours_ago, name="north", role="station", messages=10, watched=HOUR):
    return HourlyCount(role, name, NOW - hours_ago * HOUR, messages, 1, float(watched))


def outage(ago, length, name="north", is_over=True):
    return StoredOutage(
        "station", name, NOW - ago, NOW - ago + length, is_over, "silent", "silence"
    )


def add(mixer, counts=(), outages=(), now=NOW):
    mixer.store.add_history(counts, outages, now)


def history(mixer, name="north"):
    return mixer.store.read_history(NOW, name)


@pytest.fixture
def path(mixer):
    return mixer.state_dir / history_file.FILE_NAME


def test_counts_add_up_within_their_hour_and_survive_a_restart(mixer):
    add(mixer, [hour(2), hour(1, watched=60), hour(1, "south")])
    mixer.restart()
    add(mixer, [hour(1, messages=5, watched=30)])
    assert history(mixer).hours == [HourlyCount("station", "north", NOW - HOUR, 15, 2, 90), hour(2)]
    assert history(mixer, None).hours == []


def test_an_outage_replaces_the_earlier_record_of_itself(mixer):
    add(mixer, outages=[outage(900, 10), outage(100, 10, is_over=False), outage(50, 5, "south")])
    add(mixer, outages=[outage(100, 70)])
    assert history(mixer).outages == [outage(100, 70), outage(900, 10)]
    assert history(mixer, None).outages[0] == outage(50, 5, "south")


def test_availability_over_a_day_a_week_and_a_month(mixer):
    outages = [
        outage(5 * HOUR, HOUR),
        outage(DAY + HOUR, 3 * HOUR),  # Two of its hours are within the day.
        outage(10 * DAY, DAY),
        outage(35 * DAY, DAY),
    ]
    add(mixer, [hour(ago) for ago in range(1, 40 * 24)], outages)
    shares = (round(share, 5) for share in (1 - 3 / 24, 1 - 4 / (7 * 24), 1 - 28 / (30 * 24)))
    assert history(mixer).availability == [Availability("station", "north", *shares)]


def test_availability_counts_only_the_time_that_was_watched(mixer):
    counts = [hour(50), hour(51), hour(1, role="forwarder"), hour(800, "gone")]
    add(mixer, counts, [outage(50 * HOUR, HOUR / 2)])
    assert history(mixer, None).availability == [
        Availability("forwarder", "north", 1, 1, 1),
        Availability("station", "north", None, 0.75, 0.75),
    ]


@pytest.mark.parametrize("hours", [1, 4, 5, 9])
def test_trimming_leaves_the_latest_hours_of_every_name(mixer, monkeypatch, hours):
    monkeypatch.setattr(history_file, "MAX_HOURS", 4)
    add(mixer, [hour(ago, name) for ago in range(hours) for name in ("north", "south", "west")])
    for name in "north", "west":
        assert history(mixer, name).hours == [hour(ago, name) for ago in range(min(hours, 4))]


def test_a_crowd_of_feeders_is_bounded_and_costs_the_stations_nothing(mixer, monkeypatch):
    monkeypatch.setattr(history_file, "MAX_FEEDER_ROWS", 25)
    feeders = [hour(ago, f"f{n}", "feeder") for ago in range(5) for n in range(10)]
    add(mixer, [*feeders, hour(4)])
    assert history(mixer, "f3").hours == [hour(0, "f3", "feeder"), hour(1, "f3", "feeder")]
    assert history(mixer).hours == [hour(4)]


def test_counts_that_are_taken_out_again_leave_no_availability(mixer):
    add(mixer, [hour(1, watched=seconds) for seconds in (0.1, 0.2, -0.3)])
    assert history(mixer).availability == []


def test_outages_are_trimmed_once_a_day(mixer, monkeypatch):
    monkeypatch.setattr(history_file, "MAX_OUTAGES", 3)
    add(mixer)
    add(mixer, outages=[outage(ago, 1) for ago in (50, 40, 30, 20, 10)])
    assert len(history(mixer).outages) == 5
    add(mixer, now=NOW + DAY)
    assert history(mixer).outages == [outage(ago, 1) for ago in (10, 20, 30)]


@pytest.mark.parametrize("now", [NOW + 10 * YEAR, 0])
def test_a_jump_of_the_clock_deletes_nothing(mixer, now):
    add(mixer, [hour(1)], [outage(100, 10)])
    before = history(mixer)
    add(mixer, now=now)
    assert history(mixer) == before


def test_a_later_versions_history_is_refused_and_never_touched(mixer, path):
    add(mixer, [hour(1)])
    execute(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    for call in add, history:
        with pytest.raises(
            StorageFault, match="has format 2, and this aismixer knows only"
        ) as fault:
            call(mixer)
        assert fault.value.reason.code == "later_format"
    mixer.hear()
    assert mixer.numbers() == [0]
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "PRAGMA application_id = 0",
        "DROP TABLE outages",
        "UPDATE hours SET role = x'00'",
        "UPDATE hours SET messages = 'many'",
        "UPDATE hours SET watched = NULL",
        "UPDATE hours SET watched = 9e999",
        "UPDATE outages SET began = 'then'",
        "UPDATE outages SET cause = CAST(x'ff' AS TEXT)",
    ],
)
def test_a_damaged_history_is_set_aside_and_a_new_one_begun(mixer, path, statement):
    add(mixer, [hour(1)], [outage(100, 10)])
    execute(path, statement)
    before = path.read_bytes()
    with pytest.raises(StorageFault, match="is damaged"):
        history(mixer)
    assert path.with_name("history.sqlite.damaged").read_bytes() == before
    add(mixer, [hour(2)])
    assert history(mixer).hours == [hour(2)]


def test_whatever_bytes_are_wrong_the_history_goes_on(mixer, path):
    add(mixer, [hour(ago) for ago in range(1, 100)], [outage(100 * n, 10) for n in range(50)])
    chance, original = random.Random(0), path.read_bytes()
    for _ in range(120):
        path.write_bytes(original)
        damage_at_random(path, chance)
        for _ in range(2):
            with suppress(StorageFault):
                add(mixer, [hour(1)], [outage(7, 1)])
                history(mixer)
                break
        else:
            # Only a wrong byte in the version number cannot be told from a later version.
            assert int.from_bytes(path.read_bytes()[60:64]) > 1
