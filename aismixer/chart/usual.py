"""A source's usual level for each hour of the day, and when it has fallen far below that.

Ferries and fishing boats keep hours, so an hour is compared only with the same hour of other days.
"""

from statistics import median

from aismixer.chart.answers import Level
from aismixer.health import chart_reasons
from aismixer.health.condition import Reason

DAYS_KEPT, DAYS_NEEDED = 7, 3
WEAK_RATE, WEAK_RANGE = 0.3, 0.4
"""An hour is weak below these shares of the usual."""
_LEAST_RATE, _LEAST_RANGE = 5.0, 3.0
"""A usual level below these is a few ships, which may simply have left."""


class UsualLevels:
    """The last few days' levels, by the hour of the day in UTC."""

    def __init__(self) -> None:
        self.by_hour: list[list[Level]] = [[] for _ in range(24)]

    def at(self, hour: int) -> Level | None:
        """`hour` counts from 1970."""
        levels = self.by_hour[hour % 24]
        if len(levels) < DAYS_NEEDED:
            return None
        ranges = [level.range for level in levels if level.range is not None]
        usual_range = round(median(ranges), 1) if len(ranges) >= DAYS_NEEDED else None
        return Level(round(median(level.per_minute for level in levels), 1), usual_range)

    def add(self, hour: int, level: Level) -> None:
        levels = self.by_hour[hour % 24]
        levels[:] = [*levels, level][-DAYS_KEPT:]


def weakness(name: str, level: Level, usual: Level) -> Reason | None:
    if usual.per_minute >= _LEAST_RATE and level.per_minute < WEAK_RATE * usual.per_minute:
        return chart_reasons.weak_rate(name, level.per_minute, usual.per_minute)
    if level.range is None or usual.range is None or usual.range < _LEAST_RANGE:
        return None
    is_short = level.range < WEAK_RANGE * usual.range
    return chart_reasons.weak_range(name, level.range, usual.range) if is_short else None
