import shutil
import subprocess

import pytest

from aismixer.storage import archive_file
from aismixer.storage.archive_writer import Limits
from aismixer.storage.faults import room_to_leave
from tests.storage.support import DAY, HOUR, Mixer, on_small_disk

MB = 10**6


def assert_the_newest_are_left(mixer):
    """Gives how many."""
    found = mixer.numbers()
    assert found
    assert found == mixer.stored[-len(found) :]
    return len(found)


@pytest.mark.parametrize("keep", [100, DAY, 30 * DAY])
def test_receptions_are_kept_for_keep_and_little_longer(mixer, keep):
    mixer.limits = Limits(keep, 1000 * MB)
    mixer.run_for(keep, step=keep / 100)
    for _ in range(15):
        mixer.run_for(keep / 10, step=keep / 100)
        assert 100 <= assert_the_newest_are_left(mixer) <= 113


def test_the_last_file_goes_too_when_nothing_more_is_heard(mixer):
    mixer.hear(10)
    mixer.idle(30 * DAY - 1)
    assert mixer.numbers() == mixer.stored
    assert mixer.idle(1).size == 0
    assert list(mixer.folder.iterdir()) == []
    mixer.hear()
    assert mixer.numbers() == [10]


def test_a_mixer_that_hears_nothing_and_restarts_every_day_still_deletes(mixer):
    mixer.hear()
    for day in range(1, 32):
        mixer.reboot()
        mixer.idle()
        mixer.idle(DAY)
        assert mixer.numbers() == ([0] if day < 30 else [])


def test_a_shorter_keep_applies_at_once(mixer):
    mixer.run_for(10 * DAY, step=HOUR)
    mixer.limits = Limits(2 * DAY, 1000 * MB)
    mixer.idle()
    assert 48 <= assert_the_newest_are_left(mixer) <= 74


def test_restarts_make_no_new_files(mixer):
    for _ in range(5):
        mixer.hear()
        mixer.restart(stopped_for=10)
    assert len(mixer.files) == 1
    assert mixer.numbers() == mixer.stored


@pytest.mark.parametrize("count", [100, 2000])
def test_the_files_never_take_more_than_max_size(mixer, count):
    mixer.limits = Limits(30 * DAY, MB)
    for _ in range(16_000 // count):
        assert mixer.hear(count, noise=150).size == mixer.size() <= MB
    mixer.restart()
    assert mixer.size() > MB / 3
    assert 2000 <= assert_the_newest_are_left(mixer) < 16_000


def test_a_max_size_below_that_of_the_one_file_takes_only_its_oldest_part(mixer, monkeypatch):
    monkeypatch.setattr(archive_file, "SEGMENT_ROWS", 500)
    for _ in range(30):
        mixer.hear(500, noise=150)
    assert len(mixer.files) == 1
    assert mixer.size() > 2 * MB
    mixer.limits = Limits(30 * DAY, MB)
    assert MB / 2 < mixer.idle().size == mixer.size() <= MB
    assert_the_newest_are_left(mixer)
    for _ in range(20):
        assert mixer.hear(500, noise=150).size <= MB
    assert 2000 < assert_the_newest_are_left(mixer) < 10_000


@pytest.mark.parametrize(
    ("disk", "room"),
    [(8 << 20, 2 << 20), (100 << 20, 16 << 20), (10**10, 5 * 10**8), (1 << 40, 1 << 30)],
)
def test_the_room_that_is_left_to_others(disk, room):
    assert room_to_leave(disk) == room


def outgrow_the_disk(disk):
    mixer = Mixer(disk / "state")
    for _ in range(60):
        mixer.hear(200, noise=600)
        assert shutil.disk_usage(disk).free > 0.8 * room_to_leave(4 << 20)
    assert mixer.size() > 2 * MB
    assert assert_the_newest_are_left(mixer) < 8000


def test_a_disk_smaller_than_max_size_holds_the_newest_and_keeps_some_room(tmp_path):
    on_small_disk(outgrow_the_disk, tmp_path, 4)


def fill(disk, leaving):
    with (disk / "other").open("ab") as file:
        file.write(bytes(shutil.disk_usage(disk).free - leaving))


def fill_the_disk_and_empty_it(disk):
    mixer = Mixer(disk / "state")
    mixer.fill_files(3)
    assert not mixer.hear().is_short_of_room
    fill(disk, leaving=800_000)
    assert mixer.hear().is_short_of_room
    fill(disk, leaving=0)
    assert mixer.fault() == "disk_full"
    mixer.restart()
    assert mixer.fault() == "disk_full"
    (disk / "other").unlink()
    assert not mixer.hear().is_short_of_room
    assert mixer.numbers() == mixer.stored

    fill(disk, leaving=0)
    for _ in range(2):
        mixer.wait(16 * DAY)
        assert mixer.fault() == "disk_full"
    assert mixer.files == [], "`keep` holds on a full disk too"


def test_a_disk_that_others_fill_costs_nothing_stored_and_heals(tmp_path):
    on_small_disk(fill_the_disk_and_empty_it, tmp_path, 4)


def remount_read_only_and_back(disk):
    mixer = Mixer(disk / "state")
    mixer.fill_files(2)
    subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    assert mixer.fault() == "disk_read_only"
    assert mixer.numbers() == mixer.stored
    subprocess.run(["mount", "-o", "remount,bind,rw", disk], check=True)
    mixer.hear()
    assert mixer.numbers() == mixer.stored


def test_a_disk_that_is_mounted_read_only_heals(tmp_path):
    on_small_disk(remount_read_only_and_back, tmp_path, 4)
