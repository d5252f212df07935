"""A machine with no clock of its own, and a clock that jumps."""

import random

import pytest

from tests.storage.support import DAY, HOUR, START, YEAR

IN_1970 = -START
STALE = -3 * HOUR
"""A Pi starts with the time that it had when it was switched off."""


def times(mixer):
    return [(time, is_certain) for time, *_, is_certain in mixer.read()]


def true_times(mixer, is_certain=True):
    return [(time, is_certain) for time in mixer.times]


@pytest.mark.parametrize("error", [IN_1970, STALE, 0, 10 * YEAR])
@pytest.mark.parametrize("restarts", [False, True])
def test_what_was_heard_before_the_clock_was_set_gets_its_true_time(mixer, error, restarts):
    mixer.set_clock(error)
    mixer.run_for(3 * DAY, step=6 * HOUR)
    assert not mixer.hear().is_time_certain
    assert times(mixer) == [(time + 1000 * error, False) for time in mixer.times]
    if restarts:
        mixer.restart(stopped_for=30)
    mixer.set_clock(0, is_synchronised=True)
    assert mixer.idle().is_time_certain
    assert times(mixer) == true_times(mixer)
    mixer.hear()
    mixer.reboot()
    assert times(mixer) == true_times(mixer)
    assert len(mixer.read(start=mixer.times[2], end=mixer.times[5])) == 3


def test_what_waited_in_memory_while_the_clock_was_set_gets_its_true_time(mixer):
    mixer.set_clock(IN_1970)
    mixer.hear()
    mixer.set_clock(0, is_synchronised=True)
    mixer.hear(ago=3)
    assert times(mixer) == true_times(mixer)


def test_after_a_reboot_the_true_time_cannot_be_known_and_the_record_says_so(mixer):
    mixer.set_clock(STALE)
    mixer.hear()
    mixer.reboot()
    mixer.hear()
    mixer.set_clock(0, is_synchronised=True)
    mixer.hear()
    assert times(mixer) == [(mixer.times[0] + 1000 * STALE, False), *true_times(mixer)[1:]]


def test_a_clock_set_by_hand_replaces_an_impossible_time_but_stays_uncertain(mixer):
    mixer.set_clock(IN_1970)
    mixer.hear()
    mixer.set_clock(90)
    mixer.hear()
    assert times(mixer) == [(time + 90_000, False) for time in mixer.times]
    mixer.set_clock(0, is_synchronised=True)
    mixer.idle()
    assert times(mixer) == true_times(mixer)


def test_an_impossible_time_is_uncertain_whatever_the_kernel_says(mixer):
    mixer.set_clock(IN_1970, is_synchronised=True)
    assert not mixer.hear().is_time_certain


def test_losing_the_time_server_leaves_times_certain(mixer):
    mixer.hear()
    mixer.set_clock(0, is_synchronised=False)
    mixer.run_for(3 * DAY, step=6 * HOUR)
    assert times(mixer) == true_times(mixer)


@pytest.mark.parametrize("error", [IN_1970, 10 * YEAR])
def test_a_jump_moves_no_certain_time_and_is_undone_once_the_clock_is_right(mixer, error):
    mixer.hear()
    mixer.set_clock(error)
    mixer.hear()
    assert (mixer.times[0], True) in times(mixer)
    mixer.set_clock(0, is_synchronised=True)
    mixer.hear()
    assert times(mixer) == true_times(mixer)


def test_reading_the_two_clocks_a_moment_apart_does_not_reorder_receptions(mixer):
    mixer.set_clock(0.005, is_synchronised=True)
    mixer.hear()
    mixer.hear(after=DAY)
    mixer.set_clock(0, is_synchronised=True)
    mixer.hear(after=0.001)
    assert len(mixer.files) == 2
    assert mixer.numbers() == [0, 1, 2]


chance = random.Random(0)
JUMPS = {
    "forward": [10 * YEAR],
    "forward again and again": [n * YEAR for n in range(1, 25)],
    "backward": [IN_1970],
    "back and forth by years": [10 * YEAR, IN_1970, 0] * 12,
    "back and forth by weeks": [25 * DAY, -25 * DAY] * 12,
    "at random": [chance.uniform(-50, 50) * YEAR for _ in range(30)],
}


@pytest.mark.parametrize("errors", JUMPS.values(), ids=JUMPS)
@pytest.mark.parametrize("between", ["idle", "restart", "reboot"])
@pytest.mark.parametrize("claims_to_be_right", [False, True])
def test_no_jump_deletes_the_archive(mixer, errors, between, claims_to_be_right):
    mixer.run_for(20 * DAY, step=2 * DAY)
    for error in errors:
        getattr(mixer, between)()
        mixer.set_clock(error, claims_to_be_right)
        mixer.hear()
    assert sorted(mixer.numbers()) == mixer.stored


@pytest.mark.parametrize("error", [IN_1970, 10 * YEAR])
def test_keep_still_holds_while_the_clock_is_wrong(mixer, error):
    mixer.hear()
    mixer.set_clock(error)
    mixer.hear()
    mixer.run_for(40 * DAY, step=DAY)
    assert 30 <= len(mixer.numbers()) <= 32
    assert min(mixer.numbers()) > 1


def test_keep_holds_on_a_machine_that_starts_in_1970_every_day(mixer):
    for _ in range(40):
        mixer.reboot()
        mixer.set_clock(-mixer.true_time)
        mixer.hear()
        mixer.idle(DAY)
    assert sorted(mixer.numbers()) == mixer.stored[-29:]


def test_nightly_stops_count_towards_keep(mixer):
    for _ in range(40):
        mixer.reboot(stopped_for=16 * HOUR)
        mixer.hear(after=0)
        mixer.idle(8 * HOUR)
    assert mixer.numbers() == mixer.stored[-30:]


@pytest.mark.parametrize(("stop", "days_left"), [(2 * DAY, 28), (20 * DAY, 27), (YEAR, 30)])
def test_a_long_stop_looks_like_a_jump_so_the_archive_ages_by_running(mixer, stop, days_left):
    mixer.hear()
    mixer.reboot(stopped_for=stop)
    mixer.idle(0)
    mixer.idle(days_left * DAY - 1)
    assert mixer.numbers() == [0]
    mixer.idle(2)
    assert mixer.numbers() == []
