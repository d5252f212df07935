"""The bounded table of vessels, kept in the order of their changes so that a map can follow it."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from itertools import takewhile

from aismixer.chart.answers import MapChanges, MapRow
from aismixer.chart.kinds import VesselKind
from aismixer.chart.vessel import Vessel

MAX_VESSELS = 20_000
MAX_AGE = 3600.0
MAX_IN_ANSWER = 2000
_CURSOR = re.compile(r"(?P<epoch>\w+)-(?P<since>[0-9]{1,20})(-(?P<until>[0-9]{1,20}))?")


class VesselTable:
    """The vessels by MMSI. When it is full, the one that has been silent longest is forgotten."""

    def __init__(self, epoch: str) -> None:
        """`epoch` tells this table's cursors from those of one before a restart."""
        self._epoch, self._changes = epoch, 0
        self._vessels: OrderedDict[int, Vessel] = OrderedDict()

    def get(self, mmsi: int) -> Vessel | None:
        return self._vessels.get(mmsi)

    def touch(self, mmsi: int, kind: VesselKind, now: float) -> Vessel:
        """Mark a vessel as changed, and return it. If it is new, it is added as this `kind`."""
        vessels = self._vessels
        if vessel := vessels.get(mmsi):
            vessels.move_to_end(mmsi)
            vessel.heard = max(vessel.heard, now)
        else:
            vessel = vessels[mmsi] = Vessel(mmsi, kind, now)
            if len(vessels) > MAX_VESSELS:
                vessels.popitem(last=False)
        vessel.change = self._changes = self._changes + 1
        return vessel

    def expire(self, now: float) -> None:
        vessels = self._vessels
        while vessels and now - next(iter(vessels.values())).heard >= MAX_AGE:
            vessels.popitem(last=False)

    def latest_first(self) -> Iterator[Vessel]:
        return reversed(self._vessels.values())

    def changes_since(self, cursor: str, now: float) -> MapChanges:
        """Return the next page of the vessels that have changed since the cursor.

        A series of pages ends at the change that was the latest when it began. Otherwise a client
        that is slower than the vessels would never get to the end.
        """
        found = _CURSOR.fullmatch(cursor)
        ours = found if found and found["epoch"] == self._epoch else None
        since = int(ours["since"]) if ours else 0
        until = int(ours["until"]) if ours and ours["until"] else self._changes
        changed = list(takewhile(lambda vessel: vessel.change > since, self.latest_first()))
        oldest, others = changed[-MAX_IN_ANSWER:][::-1], changed[:-MAX_IN_ANSWER]
        has_more = bool(others) and others[-1].change <= until
        reached = f"{self._epoch}-{oldest[-1].change if oldest else self._changes}"
        return MapChanges(
            cursor=f"{reached}-{until}" if has_more else reached,
            is_fresh=ours is None,
            has_more=has_more,
            now=round(now, 1),
            max_age=MAX_AGE,
            fields=MapRow._fields,
            vessels=[vessel.row() for vessel in oldest],
        )
