"""What backlogs from very different times do to the archive."""

import random

from aismixer.core.engine import Sender
from aismixer.storage import archive_file, archive_reader
from aismixer.storage.archive_writer import Relayed
from aismixer.storage.messages import RecordedMessages
from aismixer.uplink.spans import Span
from aismixer.uplink.timing import MAX_AGE
from tests.storage.support import DAY, HOUR, START, execute, numbers, reception


def deliver(mixer, ages, sender=None):
    """One message of each age, in seconds. They are numbered as `Mixer.hear` numbers its own."""
    span = Span(1, len(mixer.times), len(mixer.times) + len(ages))
    receptions = [reception(number, sender=sender) for number in range(span.first, span.end)]
    batch = Relayed(mixer.uptime, receptions, [mixer.uptime - age for age in ages], ("north", span))
    mixer.store.write([batch], mixer.clock, mixer.limits)
    mixer.times += [round(1000 * (mixer.true_time - age)) for age in ages]


def assert_all_in_order(mixer):
    found = mixer.read()
    assert [row[0] for row in found] == sorted(mixer.times)
    assert sorted(zip(numbers(found), (row[0] for row in found), strict=True)) == list(
        enumerate(mixer.times)
    )


def test_a_backlog_of_rare_messages_does_not_get_a_segment_for_each(mixer):
    deliver(mixer, [30 * DAY + HOUR * number for number in range(3000)])
    mixer.hear(10)
    mixer.restart()
    counts = execute(mixer.files[0], "SELECT count FROM segments ORDER BY first_time")
    assert (len(counts), counts[-1]) == (archive_file.MOST_CUTS + 1, (10,))
    assert_all_in_order(mixer)


def test_small_segments_within_a_large_one_are_read_without_a_sort_for_each(mixer, monkeypatch):
    chance, keys = random.Random(0), []
    deliver(mixer, [500 * number for number in range(2000)])
    mixer.restart()
    deliver(mixer, [chance.randrange(10**6) for _ in range(200)])
    mixer.restart()
    monkeypatch.setattr(archive_reader, "by_time", lambda row: keys.append(1) or row[:2])
    assert_all_in_order(mixer)
    assert len(keys) < 5 * len(mixer.times)
    monkeypatch.setattr(archive_reader, "MAX_HELD", 1000)
    assert_all_in_order(mixer)


def test_times_that_leap_by_the_greatest_age_are_still_read(mixer):
    deliver(mixer, [0, MAX_AGE] * 5000)
    assert_all_in_order(mixer)
    messages = RecordedMessages(mixer.read(), all_copies=True)
    assert {message.timestamp for message in messages} == {0, START}


def test_a_time_that_its_station_doubted_stays_in_doubt_beside_certain_ones(mixer):
    for is_uncertain in False, True:
        deliver(mixer, [HOUR - is_uncertain], Sender("udpsec:north", "north", is_uncertain))
    assert [row[4] for row in mixer.read()] == [True, False]
    mixer.restart()
    assert [row[4] for row in mixer.read()] == [True, False]
