import shutil

import pytest

from aismixer.storage.faults import StorageFault
from tests.storage.support import DAY, START, Mixer, as_ordinary_user, numbers, read


def history_fault(mixer):
    with pytest.raises(StorageFault) as raised:
        mixer.store.read_history(START, None)
    return raised.value.reason.code


def test_a_second_mixer_is_kept_out_until_the_first_has_closed(mixer):
    mixer.hear()
    second = Mixer(mixer.state_dir)
    with pytest.raises(StorageFault, match=f"another aismixer is using {mixer.state_dir}"):
        second.hear()
    assert second.fault() == history_fault(second) == "state_dir_in_use"
    mixer.hear()
    mixer.store.close()
    second.times = list(mixer.times)
    second.hear(after=60)
    second.store.close()
    assert second.numbers() == [0, 1, 2]


def test_a_closed_store_does_not_take_the_folder_back(mixer):
    mixer.hear()
    late = Mixer(mixer.state_dir)
    late.store = mixer.store
    mixer.restart()
    assert late.fault() == history_fault(late) == "disk_error"
    mixer.hear()
    assert mixer.numbers() == [0, 1]


def test_a_mixer_whose_folder_another_has_taken_over_leaves_it_alone(mixer):
    mixer.hear(5)
    shutil.rmtree(mixer.state_dir)
    second = Mixer(mixer.state_dir)
    second.hear()
    assert mixer.fault() == "state_dir_in_use"
    mixer.store.close()
    second.hear()
    assert second.numbers() == [0, 1]
    second.store.close()


@pytest.mark.parametrize("what", [".", "archive", "archive/00000001.sqlite"])
def test_what_is_deleted_under_a_running_mixer_is_made_again(mixer, what):
    mixer.hear()
    path = mixer.state_dir / what
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    mixer.hear()
    assert mixer.numbers() == [1]


def test_a_disk_that_goes_and_comes_back(place):
    (place / "disk").mkdir()
    mixer = Mixer(place / "disk/state")
    mixer.fill_files(1)
    mixer.hear()
    (place / "disk").rename(place / "away")
    assert mixer.fault() == history_fault(mixer) == "disk_missing"
    assert not (place / "disk").exists()
    (place / "away").rename(place / "disk")
    mixer.hear()
    mixer.store.close()
    assert mixer.numbers() == mixer.stored


def test_an_archive_that_is_swapped_in_does_not_inherit_the_age_of_the_other(mixer, place):
    other = Mixer(place / "other")
    other.fill_files(1)
    mixer.run_for(40 * DAY, step=DAY)
    mixer.state_dir.rename(place / "old")
    other.state_dir.rename(mixer.state_dir)
    mixer.idle()
    assert mixer.numbers() == other.stored
    assert numbers(read(place / "old/archive"))[-1] == mixer.stored[-1]


@pytest.mark.parametrize("modes", ["everything", "folders"])
def test_a_read_only_folder_is_a_fault_that_heals(place, modes):
    def check():
        mixer = Mixer(place / "state")
        mixer.fill_files(1)
        paths = [mixer.state_dir, *mixer.state_dir.rglob("*")]
        paths = [path for path in paths if modes == "everything" or path.is_dir()]
        for path in paths:
            path.chmod(0o555)
        assert mixer.fault() == history_fault(mixer) == "disk_read_only"
        for path in paths:
            path.chmod(0o755)
        mixer.hear()
        assert mixer.numbers() == mixer.stored

    as_ordinary_user(check)


@pytest.mark.parametrize("name", [".", "archive"])
def test_a_file_where_a_folder_should_be_is_a_fault_and_is_left_alone(mixer, name):
    path = mixer.state_dir / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    assert mixer.fault() == "disk_error"
    assert path.read_text() == "mine"
    path.unlink()
    mixer.hear()
    assert mixer.numbers() == [0]


def test_a_batch_of_nothing_makes_no_file(mixer):
    assert mixer.hear(0).size == 0
    assert mixer.files == []
