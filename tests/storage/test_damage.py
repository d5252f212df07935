"""Damaged files, and those of a later version."""

import os
import random
import shutil
from contextlib import suppress

import pytest

from aismixer.storage import archive_file
from aismixer.storage.faults import StorageFault
from tests.storage.support import (
    DAY,
    Mixer,
    as_ordinary_user,
    contents,
    damage_at_random,
    execute,
    numbers,
    salvage,
)

pytestmark = pytest.mark.usefixtures("small_segments")


def sql(statement):
    return lambda path: execute(path, statement)


def replace_with(make):
    return lambda path: (path.unlink(), make(path))


UNUSABLE = {
    "empty": lambda path: path.write_bytes(b""),
    "text": lambda path: path.write_bytes(b"not a database\n" * 500),
    "cut in the header": lambda path: os.truncate(path, 50),
    "cut in half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "a directory": replace_with(os.mkdir),
    "a pipe": replace_with(os.mkfifo),
    "another program's": sql("PRAGMA application_id = 7"),
    "version 0": sql("PRAGMA user_version = 0"),
    "no table": sql("DROP TABLE info"),
    "no row": sql("DELETE FROM info"),
    "text for a number": sql("UPDATE info SET shift = 'x'"),
    "null": sql("UPDATE info SET age = NULL"),
    "infinite": sql("UPDATE info SET seen_age = 9e999"),
    "huge": sql("UPDATE info SET shift = -9223372036854775807"),
    "not UTF-8": sql("UPDATE info SET boot_id = CAST(x'ff' AS TEXT)"),
}


@pytest.mark.parametrize("damage", UNUSABLE.values(), ids=UNUSABLE)
@pytest.mark.parametrize("which", [1, 2], ids=["an old file", "the newest"])
def test_an_unusable_file_is_set_aside_and_the_others_stay_readable(mixer, damage, which):
    mixer.fill_files(3)
    path = mixer.files[which]
    damage(path)
    inode = path.stat().st_ino
    found, problems = salvage(mixer.folder)
    assert numbers(found) == [number for number in mixer.stored if number // 50 != which]
    assert list(problems) == [path]
    assert problems[path].startswith(f"{path} is damaged")

    assert mixer.hear().set_aside == 1
    aside = path.with_name(f"{path.name}.damaged")
    found, problems = salvage(mixer.folder)
    assert numbers(found) == [number for number in mixer.stored if number // 50 != which]
    assert list(problems) == [aside]
    assert mixer.files[-1].name == "00000004.sqlite"

    mixer.idle(31 * DAY)
    assert list(mixer.folder.iterdir()) == [aside]
    assert aside.stat().st_ino == inode


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE blocks SET data = x'00' WHERE id = 2",
        "UPDATE blocks SET data = NULL WHERE id = 2",
        "UPDATE blocks SET data = CAST(x'ff' AS TEXT) WHERE id = 2",
        "DELETE FROM blocks WHERE id = 2",
    ],
)
def test_a_damaged_block_costs_only_its_own_receptions(mixer, statement):
    mixer.fill_files(2)
    execute(mixer.files[0], statement)
    found, problems = salvage(mixer.folder)
    assert len(found) == 100 - archive_file.BLOCK_ROWS
    assert list(problems) == mixer.files[:1]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE segments SET first_time = 1.5",
        "UPDATE segments SET last_time = 'x'",
        "UPDATE segments SET first_time = first_time + 1",
        "UPDATE segments SET count = NULL",
        "UPDATE blocks SET first_mmsi = 'x'",
        "DELETE FROM blocks",
        "DROP TABLE blocks",
        "INSERT INTO journal VALUES (1, 7)",
    ],
)
def test_the_reader_names_a_file_with_a_wrong_table(mixer, statement):
    mixer.fill_files(2)
    execute(mixer.files[0], statement)
    found, problems = salvage(mixer.folder)
    assert numbers(found)[-50:] == mixer.stored[50:]
    assert list(problems) == mixer.files[:1]


def forbid_writing(path):
    data = bytearray(path.read_bytes())
    data[18] = 9
    path.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        sql("INSERT INTO journal VALUES (1, x'00')"),
        sql("INSERT INTO journal VALUES (1, 7)"),
        sql("DROP TABLE journal"),
        sql("DROP TABLE blocks"),
        forbid_writing,
    ],
)
def test_damage_in_the_file_being_written_stops_recording_for_one_write(mixer, damage):
    mixer.hear()
    mixer.restart()
    damage(mixer.files[0])
    with suppress(StorageFault):
        mixer.hear(100)
    assert mixer.hear().set_aside == 1
    assert numbers(salvage(mixer.folder)[0]) == mixer.stored[-1:]


def test_a_second_damaged_file_of_the_same_name_does_not_replace_the_first(mixer):
    mixer.folder.mkdir(parents=True)
    for data in b"first", b"second":
        (mixer.folder / "00000001.sqlite").write_bytes(data)
        mixer.idle()
        mixer.restart()
    assert contents(mixer.folder) == {
        "00000001.sqlite.damaged": b"first",
        "00000001.sqlite.2.damaged": b"second",
    }


@pytest.mark.parametrize("seed", range(4))
def test_whatever_bytes_are_wrong_recording_goes_on_and_nothing_is_deleted(mixer, place, seed):
    mixer.fill_files(2)
    for _ in range(3):
        mixer.hear(50)
    mixer.store.close()
    chance, original = random.Random(seed), {row[3] for row in mixer.read()}
    for _ in range(30):
        copy = Mixer(place / "copy")
        shutil.rmtree(copy.state_dir, ignore_errors=True)
        shutil.copytree(mixer.state_dir, copy.state_dir)
        which = chance.choice([1, 2, 2])
        path = copy.files[which]
        damage_at_random(path, chance)
        found, problems = salvage(copy.folder)
        assert set(problems) <= {path}
        assert [row[:2] for row in found] == sorted(row[:2] for row in found)
        assert {row[3] for row in found} <= original
        assert set(numbers(found)) >= {n for n in mixer.stored if min(n // 50, 2) != which}

        copy.true_time, copy.uptime, copy.boots = mixer.true_time, mixer.uptime, mixer.boots
        copy.times = list(mixer.times)
        for _ in range(2):
            with suppress(StorageFault):
                copy.hear(100)
        copy.reboot()
        with suppress(StorageFault):
            copy.idle()
        copy.hear()
        copy.store.close()
        assert {*range(50), copy.stored[-1]} <= set(numbers(salvage(copy.folder)[0]))
        assert path.exists() or path.with_name(f"{path.name}.damaged").exists()


def test_a_file_that_may_not_be_read_does_not_stop_recording_and_is_tried_again(place):
    def check():
        mixer = Mixer(place / "state")
        mixer.fill_files(2)
        path = mixer.files[0]
        path.chmod(0)
        mixer.hear()
        found, problems = salvage(mixer.folder)
        assert numbers(found) == mixer.stored[50:]
        assert problems[path].startswith(f"cannot read {path}")
        path.chmod(0o644)
        mixer.idle(31 * DAY)
        assert mixer.files == []

    as_ordinary_user(check)


@pytest.mark.parametrize("which", [0, 1], ids=["an old file", "the newest"])
def test_a_later_versions_file_is_refused_and_never_touched(mixer, which, caplog):
    mixer.fill_files(2)
    path = mixer.files[which]
    execute(path, "PRAGMA user_version = 2")
    execute(path, "PRAGMA journal_mode = WAL")
    path.with_name(f"{path.name}-wal").write_bytes(b"a log that SQLite would delete")
    before = {name: data for name, data in contents(mixer.folder).items() if path.name in name}
    refusal = f"{path} has format 2, and this aismixer knows only format 1; upgrade aismixer"

    usage = mixer.hear()
    assert (usage.later_version, usage.set_aside) == (1, 0)
    assert refusal in caplog.text
    found, problems = salvage(mixer.folder)
    assert numbers(found) == [number for number in mixer.stored if number // 50 != which]
    assert refusal in problems[path]

    mixer.limits = mixer.limits._replace(max_size=1000)
    mixer.idle(31 * DAY)
    mixer.store.close()
    assert contents(mixer.folder) == before
