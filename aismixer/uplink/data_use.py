"""How many bytes a link has used on one day and in that day's month, both in UTC."""

from datetime import date
from typing import NamedTuple

_EPOCH = date(1970, 1, 1).toordinal()
_LAST_DAY = date.max.toordinal() - _EPOCH


class DataUse(NamedTuple):
    """`day` counts from 1 January 1970."""

    day: int = 0
    today: int = 0
    this_month: int = 0

    def on(self, day: int) -> "DataUse":
        """The count as of another day, if nothing more has been used."""
        if day == self.day:
            return self
        return DataUse(day, 0, self.this_month if _month_of(day) == _month_of(self.day) else 0)

    def plus(self, count: int) -> "DataUse":
        return DataUse(self.day, self.today + count, self.this_month + count)

    def less(self, earlier: "DataUse") -> "DataUse":
        """What has been used since this count stood at `earlier`."""
        _, today, this_month = earlier.on(self.day)
        return DataUse(self.day, max(0, self.today - today), max(0, self.this_month - this_month))

    def after(self, more: "DataUse", is_day_certain: bool) -> "DataUse":
        """The sum of this count and a later one.

        A clock that has not been set yet is behind, so an uncertain day never moves the count back.
        """
        day, today, this_month = self.on(more.day if is_day_certain else max(self.day, more.day))
        return DataUse(day, today + more.today, this_month + more.this_month)


def day_of(unix_time: float) -> int:
    return max(0, int(unix_time // 86_400))


def _month_of(day: int) -> date:
    return date.fromordinal(_EPOCH + min(day, _LAST_DAY)).replace(day=1)
