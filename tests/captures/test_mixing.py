import random
import tracemalloc
from contextlib import closing
from functools import partial

import pytest

from aismixer.captures.mixing import ROUTES, Mix
from aismixer.captures.reader import CaptureFile
from aismixer.captures.runs import MAX_LINES
from aismixer.captures.settings import read_settings
from aismixer.clock import Instant
from aismixer.core.engine import Batch
from aismixer.core.frames import IngressFrame
from aismixer.core.python_engine import PythonEngine
from aismixer.health.drops import Drop
from aismixer.runtime.planning import make_plan
from tests.captures.support import T, fragments, mixed, numbers, rmc, single, tagged
from tests.support.ais import other_nmea

PGHP = other_nmea("PGHP,1,2023,11,14,20,13,20,120,299,,2990001,1,74")  # Two hours before T.


@pytest.fixture
def mix(tmp_path):
    return partial(mixed, tmp_path)


def steady(count, start=T):
    return [tagged(start + n, n) for n in range(count)]


def times(messages):
    return [message.timestamp for message in messages]


def test_captures_with_different_kinds_of_clock_are_merged_by_time(mix):
    boat = [line for n in range(0, 300, 2) for line in (rmc(T + n), single(n))]
    shore = [single(n) + b",%d" % (T + n) for n in range(0, 300, 3)]
    _, messages = mix(boat, shore, steady(300)[1::2])
    assert numbers(messages) == list(range(300))
    assert times(messages) == list(range(T, T + 300))


def test_a_repeat_is_judged_by_the_captures_clock(mix):
    _, messages = mix([tagged(T + seconds, 1) for seconds in (0, 29, 30, 400, 7 * 86400)])
    assert times(messages) == [T, T + 30, T + 400, T + 7 * 86400]


def test_slight_disorder_is_sorted_out(mix):
    rng, lines = random.Random(1), steady(500)
    shuffled = [lines[n] for n in sorted(range(500), key=lambda n: n + rng.uniform(0, 50))]
    assert numbers(mix(shuffled, lines[::2])[1]) == list(range(500))


@pytest.mark.parametrize("wild", [T + 10**8, T - 10**8, 5])
@pytest.mark.parametrize("position", [0, 1, 100, 199])
def test_one_wild_time_wrecks_nothing(mix, wild, position):
    lines = steady(200)
    lines[position] = tagged(wild, position)
    result, messages = mix(lines, steady(200))
    assert sorted(numbers(messages)) == list(range(200))
    assert [n for n in numbers(messages) if n != position] == sorted({*range(200)} - {position})
    assert (result.timings[0].stray_times, result.timings[0].steps_back) == (1, 0)


def test_a_stray_time_stays_with_its_own_message_only(mix):
    lines = [tagged(T, 0), tagged(T + 1, 1), PGHP, *fragments(), single(2), tagged(T + 2, 3)]
    assert times(mix(lines)[1]) == [T, T + 1, T - 7200, T + 1, T + 2]


def test_a_wild_rmc_is_ignored(mix):
    clock = [T, T + 1, T + 10**8, T + 3]
    _, messages = mix([line for n, time in enumerate(clock) for line in (rmc(time), single(n))])
    assert times(messages) == [T, T + 1, T + 1, T + 3]


def test_a_station_with_a_wrong_clock_does_not_stop_deduplication(mix):
    both = [line for pair in zip(steady(200), steady(200, T + 3600), strict=True) for line in pair]
    assert numbers(mix(both)[1]) == list(range(200))


def test_the_clock_runs_on_after_a_step_back(mix):
    after = [tagged(T - 3600 + n, 1000 + n % 40) for n in range(200) for _ in range(2)]
    result, messages = mix(steady(100) + after)
    assert numbers(messages) == [*range(100), *(1000 + n % 40 for n in range(200))]
    assert (result.timings[0].stray_times, result.timings[0].steps_back) == (0, 1)


def test_a_capture_that_stepped_back_rejoins_the_others(mix):
    lines = steady(600)
    _, messages = mix(lines[:300] + lines[100:], lines)
    assert [n for n in numbers(messages) if n > 300] == list(range(301, 600))


def test_lines_before_the_first_time_have_none_but_are_deduplicated(mix):
    _, messages = mix([single(1), single(2), rmc(T), single(3)], [tagged(T, 2)])
    assert (numbers(messages), times(messages)) == ([1, 2, 3], [0, 0, T])


def test_a_time_is_not_stretched_over_a_long_loss_of_gps(mix):
    lost = [single(1 + n % 500) for n in range(3 * MAX_LINES)]
    _, messages = mix([rmc(T), single(0), *lost, rmc(T + 9000), single(0)])
    assert times(messages) == [T, *[0] * len(lost), T + 9000]


def test_a_void_rmc_counts_only_as_a_continuation(mix):
    clock = [rmc(T - 10**8, "V"), rmc(T), rmc(T + 1, "V")]
    _, messages = mix([line for n, fix in enumerate(clock) for line in (fix, single(n))])
    assert times(messages) == [0, T, T + 1]


def test_gps_beats_a_loggers_local_time(mix):
    lines = [single(0), rmc(T), single(1), rmc(T + 1), single(2)]
    assert times(mix([b"2023-11-14 23:13:20 " + line for line in lines])[1]) == [0, T, T + 1]


def test_files_with_no_times_come_first_and_in_turn(mix):
    first, second = [single(n) for n in range(100)], [single(n) for n in range(100, 200)]
    _, messages = mix([tagged(T, 200)], first + first[-5:], second)
    assert (numbers(messages), set(times(messages))) == (list(range(201)), {0, T})


HEAD, TAIL = fragments()


@pytest.mark.parametrize(
    "lines",
    [
        [tagged(T, HEAD), tagged(T + 1, TAIL)],
        [tagged(T + 1, HEAD), tagged(T, TAIL)],
        [rmc(T), HEAD, rmc(T + 10), TAIL],
        [tagged(T + 20, HEAD), tagged(T + 19, 1), TAIL],
        [tagged(T, HEAD), tagged(T + 1, 1), tagged(T + 10**8, TAIL), tagged(T + 2, 2)],
        [*map(single, range(9)), HEAD, TAIL],
        [*map(single, range(MAX_LINES - 1)), HEAD, TAIL],
        [rmc(T), *map(single, range(MAX_LINES)), HEAD, TAIL],
    ],
)
def test_fragments_stay_together_as_the_clock_moves(mix, lines):
    assert (HEAD.decode(), TAIL.decode()) in [message.sentences for message in mix(lines)[1]]


@pytest.mark.parametrize(
    "captures",
    [
        [[tagged(T, HEAD)], [tagged(T, TAIL)]],
        [[HEAD], [TAIL]],
        [[tagged(T, HEAD), tagged(T + 5, TAIL)]],
    ],
)
def test_fragments_of_different_files_or_times_never_meet(mix, captures):
    result, messages = mix(*captures)
    assert (messages, result.counters.drops) == ([], {Drop.INCOMPLETE_GROUP: 2})


def test_the_result_is_what_the_engine_makes_of_the_untouched_lines(mix, clock):
    lines = [
        tagged(T, 1, ",s:roof top"),
        tagged(T, 2, ",s:"),
        tagged(f"{T}999", 3, ",g:1-1-7"),
        b"noise " + tagged(T, 4, ",s:pier"),
        single(5) + b",b003,%d" % T,
        tagged(T, 6, ",s:a") + tagged(T, 7, ",s:b"),
        tagged(T, single(8)[:-2] + b"00"),
        tagged(T, HEAD, ",s:mast,g:1-2-44"),
        tagged(T, TAIL, ",g:2-2-44"),
    ]
    frames = [IngressFrame(line, "file:0.nmea", "0", "0") for line in lines]
    plan = make_plan(read_settings(None), ROUTES)
    expected = PythonEngine.on(clock).process(Batch(frames, Instant(0, T)), plan).deliveries
    assert mix(lines)[1] == [message for message, _ in expected]


@pytest.mark.parametrize("line", [single, lambda n: tagged(T + n // 10, n)])
def test_memory_does_not_grow_with_the_file(write, line):
    path = write(b"\n".join(map(line, range(40_000))), "capture")
    with closing(CaptureFile(str(path))) as file:
        tracemalloc.start()
        try:
            messages = Mix([file], make_plan(read_settings(None), ROUTES)).messages()
            sizes = [
                tracemalloc.get_traced_memory()[0]
                for n, _ in enumerate(messages)
                if n % 10_000 == 0
            ]
        finally:
            tracemalloc.stop()
    assert sizes[-1] < sizes[1] + 500_000
