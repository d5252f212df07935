"""Makes each alert and each recovery go out once for a whole cluster. This does no I/O.

- Every hub keeps a ledger of what people have been told, publishes it, and merges the others'. So
  the ledger outlasts any one hub, and the store.
- Every hub follows every incident. One that has missed an alert adopts it, and can tell its end.
- The hub whose turn it is sends whatever differs between its own incidents and the ledger.
- News is published only once it has been delivered, since a repeat is better than silence.

A mixer that is in no cluster is always the sender, and then every event passes.
"""

from collections.abc import Iterable, Sequence

from aismixer.alerts.incidents import Incidents
from aismixer.health.events import LATEST_TIME, Event, Key, Told

MAX_ENDED = 2048
"""The ledger remembers so many ended incidents. One that it has forgotten may be told twice."""


class Ledger:
    """What people have been told, by this hub or by any other."""

    def __init__(self, told: Iterable[Told] = ()) -> None:
        self._told = {each.key: each for each in told}
        self.delivered: list[Told] = []
        """The ledger as it was when all of this hub's own news had last reached someone."""

    def entries(self) -> list[Told]:
        return list(self._told.values())

    def merge(self, theirs: Iterable[Told], incidents: Incidents, now: float) -> None:
        """Take in the other hubs' later news, and make `incidents` agree with the ledger."""
        room = MAX_ENDED - len(self._ended())
        for told in filter(_is_sound, theirs):
            if ours := self._told.get(told.key):
                if _rank(told) <= _rank(ours):
                    continue
            elif not told.open and (room := room - 1) < 0:
                continue
            self._put(told)
            incidents.set_told(told.key, told.open, now)
        # A hub that stands by sends no recovery, so the incident stays open until the sender does.
        followed = {each.key for each in incidents.open()}
        for told in self._told.values():
            if told.open and told.key not in followed:
                incidents.set_told(told.key, told.open, now)

    def take_untold(self, news: Sequence[Event], open_now: Sequence[Event]) -> list[Event]:
        """Return the events that people have not had, and enter them in the ledger."""
        untold = []
        for event in (*news, *open_now):
            told = self._told.get(event.key) or Told(*event.key, number=0)
            is_open = None if event.ending else event
            if (is_open and is_open.trouble) != (told.open and told.open.trouble):
                self._put(Told(*event.key, told.number + 1, is_open))
                untold.append(event)
        for key in self._ended()[:-MAX_ENDED]:
            del self._told[key]
        return untold

    def note_delivered(self) -> None:
        """Note that every event taken so far has reached at least one URL."""
        self.delivered = self.entries()

    def _put(self, told: Told) -> None:
        self._told.pop(told.key, None)  # The oldest news stays first.
        self._told[told.key] = told

    def _ended(self) -> list[Key]:
        return [key for key, told in self._told.items() if not told.open]


def _rank(told: Told) -> tuple[int, bool]:
    """Of two hubs that have each told something while apart, the one that owes a recovery wins."""
    return told.number, told.open is not None


def _is_sound(told: Told) -> bool:
    alert = told.open
    return not alert or (
        alert.key == told.key and not alert.ending and 0 <= alert.began < LATEST_TIME
    )
