"""The progress of a backlog, the count of bytes, and the hub's view of both."""

from datetime import date

from aismixer.clock import Instant
from aismixer.uplink.data_use import DataUse, day_of
from aismixer.uplink.frames import Status
from aismixer.uplink.hub import Arrival
from aismixer.uplink.progress import Progress
from aismixer.uplink.station_view import StationView
from tests.uplink.support import batch

JANUARY_30 = (date(2027, 1, 30) - date(1970, 1, 1)).days


def progress_of(*backlogs):
    """One reading a second."""
    progress = Progress()
    for now, backlog in enumerate(backlogs):
        progress.note(backlog, now)
    return progress


def test_a_shrinking_backlog_has_a_share_and_a_time_left():
    progress = progress_of(500, 1000, 900, 800)
    assert (progress.share_done, progress.time_left(3)) == (0.2, 8)
    assert progress.time_left(40) is None


def test_there_is_no_estimate_for_a_backlog_that_is_new_growing_stuck_or_gone():
    for backlogs in [(), (9, 8), (1, 2, 3), (5, 5, 5), (9, 5, 0)]:
        assert progress_of(*backlogs).time_left(2) is None


def test_the_estimate_follows_the_last_half_minute():
    assert progress_of(*range(9000, 1000, -1000), *range(1000, 600, -10)).time_left(47) == 61


def test_each_backlog_starts_from_nothing():
    assert progress_of(1000, 0).share_done is None
    assert progress_of(1000, 0, 10).share_done == 0


def test_bytes_are_counted_by_day_and_by_month():
    used = DataUse(JANUARY_30, 5, 50).plus(1)
    assert used.on(JANUARY_30) == (JANUARY_30, 6, 51)
    assert used.on(JANUARY_30 + 1) == (JANUARY_30 + 1, 0, 51)
    assert used.on(JANUARY_30 + 2) == (JANUARY_30 + 2, 0, 0)
    assert used.on(JANUARY_30 + 365)[1:] == used.on(1 << 62)[1:] == (0, 0)
    assert (day_of(86_399.9), day_of(86_400), day_of(-5)) == (0, 1, 0)


def test_what_has_been_used_since_a_count():
    earlier = DataUse(JANUARY_30, 5, 50)
    assert earlier.plus(3).less(earlier) == (JANUARY_30, 3, 3)
    assert earlier.on(JANUARY_30 + 2).plus(3).less(earlier) == (JANUARY_30 + 2, 3, 3)


def test_only_a_clock_that_is_right_turns_the_day_back():
    stored, more = DataUse(JANUARY_30, 5, 50), DataUse(0, 1, 1)
    assert stored.after(more, is_day_certain=False) == (JANUARY_30, 6, 51)
    assert stored.after(more, is_day_certain=True) == (0, 1, 1)


def test_the_hub_shows_the_lag_of_live_traffic_and_lets_a_stale_day_lapse():
    view = StationView()
    view.note_status(Status([], "", 9, 7, JANUARY_30, 5, 50), 0)
    view.note_arrival(Arrival(batch(1, 0, 1, heard=500), 10, is_backlog=False), 12)
    view.note_arrival(Arrival(batch(1, 0, 1), 0, is_backlog=True), 12)
    shown = view.figures(Instant(12, 86_400 * (JANUARY_30 + 1)))
    assert (shown.lag, shown.spooled, shown.backlog) == (1.5, 9, 7)
    assert (shown.bytes_today, shown.bytes_this_month) == (0, 50)
