import pytest

from aismixer.captures.schedule import Schedule
from aismixer.captures.timeline import Timeline
from tests.captures.support import T, fragments, rmc, single, tagged


def schedule(lines):
    return list(Schedule(Timeline(iter(lines), ais_only=False)))


@pytest.mark.parametrize(
    ("times", "due"),
    [
        ([0, 0, 1, 5], [0, 0.5, 1, 5]),
        ([0, 10, 7, 11], [0, 10, 10, 11]),
        ([0, 1, 10**8, 2], [0, 1, 1, 2]),
        ([0, 1, 2, -900, -899, -897], [0, 1, 2, 3, 4, 6]),
        ([0, 1, 90_000, 90_002], [0, 1, 2, 4]),
    ],
)
def test_lines_are_due_by_their_times_and_in_the_order_of_the_file(times, due):
    lines = [tagged(T + time, n) for n, time in enumerate(times)]
    assert schedule(lines) == list(zip(due, lines, strict=True))


def test_lines_with_no_times_go_at_the_assumed_rate():
    assert [due for due, _ in schedule(map(single, range(30)))] == pytest.approx(
        [n / 10 for n in range(30)]
    )


def test_a_gps_sentence_does_not_hold_up_a_fragment():
    head, tail = fragments()
    due = {line: due for due, line in schedule([rmc(T), head, rmc(T + 10), tail])}
    assert (due[tail] - due[head] < 1, due[rmc(T + 10)]) == (True, 10)
