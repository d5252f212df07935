import pytest

from aismixer.health.counters import Counters
from aismixer.health.meter import Meter


def metered(counts):
    """A meter made at time 0 and sampled after each second's count."""
    counters = Counters()
    meter = Meter(counters, "sent", 0)
    for now, count in enumerate(counts, 1):
        counters.totals["sent"] += count
        meter.sample(now)
    return meter


@pytest.mark.parametrize(
    ("counts", "rate"),
    [([], 0), ([2] * 10, 120), ([9] * 100 + [1] * 65, 60), ([9] * 9 + [0] * 66, 0)],
)
def test_the_rate_covers_the_last_minute(counts, rate):
    assert metered(counts).per_minute(len(counts)) == pytest.approx(rate)


def test_a_meter_is_active_for_a_minute_after_it_moved():
    assert not metered([0]).is_active(1)
    meter = metered([0, 1, 0])
    assert (meter.active_at, meter.is_active(61.9), meter.is_active(62)) == (2, True, False)


def test_history_holds_the_last_sixty_whole_minutes():
    meter = metered([second // 60 for second in range(62 * 60 + 30)])
    assert list(meter.history) == [60 * minute for minute in range(2, 62)]


def test_history_keeps_its_place_across_a_stall():
    meter = metered([1] * 30)
    meter.sample(190)
    meter.sample(240)
    assert list(meter.history) == [30, 0, 0, 0]
