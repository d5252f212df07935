"""Makes each alert go out once for a whole cluster. This does no I/O.

Every hub follows every incident, but only one sends, and it publishes which alerts have been
delivered. A hub that takes over therefore sends only the others. A hub that has lost the store
sends its own alerts, and later sends their recoveries too. A repeat is better than silence.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence

from aismixer.alerts.events import Event
from aismixer.operations import AlertRole, AlertTurn


def incident_id(event: Event) -> str:
    """Return a short name for an incident, which is the same on every hub."""
    return hashlib.sha256(ascii(event.key).encode()).hexdigest()[:12]


class Sharing:
    """A mixer that is in no cluster is always `SENDING`, and then every event passes."""

    def __init__(self, told: Iterable[Event] = ()) -> None:
        self.is_standing_by = False
        self._told = set(map(incident_id, told))
        self._told_alone: set[str] = set()
        self._withheld_ends: dict[str, Event] = {}
        # The alerts that the previous sender raised, and whose incidents are not yet open here.
        self._awaited: set[str] = set()
        self._awaited_until = -math.inf

    @property
    def told(self) -> list[str]:
        return sorted(self._told)

    def choose(
        self,
        turn: AlertTurn,
        news: Sequence[Event],
        open_now: Sequence[Event],
        time_to_open: float,
        now: float,
    ) -> list[Event]:
        """Return the events that this hub is to send.

        `open_now` are the incidents that are open, and `time_to_open` is the longest that trouble
        can last before it becomes one.
        """
        was_standing_by = self.is_standing_by
        self.is_standing_by = turn.role is AlertRole.STANDING_BY
        if now >= self._awaited_until:
            self._awaited.clear()
        if self.is_standing_by or was_standing_by:
            events = self._stand_by(turn, news)
            if not self.is_standing_by:
                events += self._take_over(open_now, now + time_to_open)
        else:
            events = [
                each for each in news if each.ending or incident_id(each) not in self._awaited
            ]
            self._awaited -= set(map(incident_id, news))
        self._told_alone -= {incident_id(each) for each in events if each.ending}
        if turn.role is AlertRole.ALONE:
            self._told_alone |= {incident_id(each) for each in events if not each.ending}
        return events

    def note_delivered(self, open_now: Iterable[Event]) -> None:
        """Note that every event chosen so far has reached at least one URL."""
        if not self.is_standing_by:
            self._told = set(map(incident_id, open_now)) | self._awaited

    def _stand_by(self, turn: AlertTurn, news: Sequence[Event]) -> list[Event]:
        if turn.told is not None:
            self._told = set(turn.told)
        ends = self._withheld_ends
        for event in news:
            ends.pop(incident_id(event), None)
            if event.ending:
                ends[incident_id(event)] = event
        ours = [ends.pop(id_) for id_ in list(ends) if id_ in self._told_alone]
        self._withheld_ends = {id_: end for id_, end in ends.items() if id_ in self._told}
        return ours

    def _take_over(self, open_now: Sequence[Event], awaited_until: float) -> list[Event]:
        ends, self._withheld_ends = self._withheld_ends, {}
        self._awaited = self._told - set(map(incident_id, open_now)) - ends.keys()
        self._awaited_until = awaited_until
        had = self._told | self._told_alone
        return [*(each for each in open_now if incident_id(each) not in had), *ends.values()]
