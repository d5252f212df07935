"""Decides which conditions deserve an alert, and when. This does no I/O.

- A fault raises an alert once it has lasted `after` seconds, or once it keeps coming back.
- A loss of messages raises one in the same way, unless it is only the result of an outage.
- An incident is reported once, and so is its end, once the subject has stayed well for a while.
- A subject that is starting, or that has not been tried again yet, does not count as recovered.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from aismixer.clock import Instant
from aismixer.health.condition import Reason, State
from aismixer.health.events import Ending, Event, Key, Trouble
from aismixer.health.meter import WINDOW
from aismixer.health.verdict import Subject

FLAPS = 5
"""This many spells of trouble raise an alert, however short each one is."""
STEADY_AFTER = 900.0
"""A subject that has been well for this long starts afresh."""
SHORTEST_HOLD, LONGEST_HOLD = 5.0, 60.0
"""A subject must stay well for `after` seconds, within these limits, to count as recovered."""
LOSS_LINGERS = WINDOW + 5
"""Health shows a loss for a minute after its last drop, so only a longer one is still going on."""
RESTART_GRACE = 2 * WINDOW
"""After a restart, it takes this long for feeders to be listed and for losses to show again."""

# These forwarders cannot know that their destination is back until they have something to send.
_TRIED_ONLY_BY_TRAFFIC = ("forwarder udp:", "forwarder http:")


@dataclass
class _Run:
    """The history of one subject's trouble, until it is steady again. Times are monotonic.

    A spell is one unbroken stretch of trouble, and a gap is the healthy time between two spells.
    """

    began: float
    """When the first spell since the last reported recovery began."""
    spell_began: float
    well_since: float | None = None
    spells: int = 1
    """How many there have been since `began`."""
    gaps: int = 0
    longest_gap: float = 0.0
    told: Event | None = None
    """The alert that has been raised. It is cleared once its end has been reported."""

    def relapse(self, since: float) -> None:
        if self.well_since is None:
            return
        since = max(since, self.well_since)
        self.gaps += 1
        self.longest_gap = max(self.longest_gap, since - self.well_since)
        self.began = self.began if self.spells else since
        self.spell_began, self.well_since = since, None
        self.spells += 1

    def hold(self, after: float) -> float:
        """Return how long the subject must stay well before its recovery is reported.

        That is far longer for a link that has twice come back and failed again.
        """
        usual = min(max(after, SHORTEST_HOLD), LONGEST_HOLD)
        return usual if self.gaps < 2 else min(max(usual, 4 * self.longest_gap), STEADY_AFTER)


class Incidents:
    """The open incidents. Call `observe` about once a second.

    It holds at most two runs for each subject, and those of a removed subject only for a moment.
    """

    def __init__(self, after: float, now: float, told: Iterable[Event] = ()) -> None:
        """`told` is what `open` returned before a restart."""
        self.after = after
        self._started_at = now
        self._runs = {each.key: _inherited(each, now) for each in told}

    def open(self) -> list[Event]:
        """Return the alerts that have been raised, and whose end has not been reported yet."""
        return [run.told for run in self._runs.values() if run.told]

    def set_told(self, key: Key, alert: Event | None, now: float) -> None:
        """Go by what another hub has told people: this alert, or with None its end."""
        run = self._runs.get(key)
        if run is None:
            if alert:
                self._runs[key] = _inherited(alert, now)
        elif alert:
            run.told, run.spells = alert, max(run.spells, alert.times)
        elif run.told:
            run.told, run.spells = None, int(run.well_since is None)

    def observe(self, subjects: Iterable[Subject], now: Instant) -> list[Event]:
        """Return the events to report now, in the order of the subjects."""
        present: dict[str, Subject] = {}
        for subject in subjects:  # Two forwarders may share a title, and then the worse one counts.
            other = present.get(subject.title)
            if other is None or _badness(subject) > _badness(other):
                present[subject.title] = subject
        events = []
        for subject in present.values():
            events += [self._follow_fault(subject, now), self._follow_loss(subject, now)]
        for key in [key for key in self._runs if key[0] not in present]:
            events.append(self._follow_absence(key, now))
        return [event for event in events if event]

    def _follow_fault(self, subject: Subject, now: Instant) -> Event | None:
        key, condition = (subject.title, False), subject.condition
        if condition.state is State.DOWN:
            run = self._note_trouble(key, subject.since)
            if now.monotonic - run.spell_began >= self.after:
                return _begin(run, Trouble.DOWN, subject, condition.reason, run.spell_began, now)
            if not run.told and self._is_flapping(run, now):
                return _begin(run, Trouble.FLAPPING, subject, condition.reason, run.began, now)
        elif key in self._runs and not _is_unproven(subject, self._runs[key]):
            return self._note_well(key, now)
        return None

    def _follow_loss(self, subject: Subject, now: Instant) -> Event | None:
        key, condition = (subject.title, True), subject.condition
        if condition.loss and not self._was_just_down(subject.title, now):
            run = self._note_trouble(key, now.monotonic)
            if now.monotonic - run.spell_began >= self.after + LOSS_LINGERS:
                return _begin(run, Trouble.LOSING, subject, condition.loss, run.spell_began, now)
            if self._is_flapping(run, now):
                return _begin(run, Trouble.LOSING, subject, condition.loss, run.began, now)
        elif known := self._runs.get(key):
            is_hidden = condition.loss or condition.state in (State.DOWN, State.STARTING)
            if not (known.told and (is_hidden or self._is_too_soon(known, now))):
                return self._note_well(key, now)
        return None

    def _follow_absence(self, key: Key, now: Instant) -> Event | None:
        run = self._runs[key]
        if self._is_too_soon(run, now):
            return None
        del self._runs[key]
        return _end(run, Ending.REMOVED if run.well_since is None else Ending.RECOVERED, now)

    def _note_trouble(self, key: Key, since: float) -> _Run:
        run = self._runs.setdefault(key, _Run(since, since))
        run.relapse(since)
        return run

    def _note_well(self, key: Key, now: Instant) -> Event | None:
        run = self._runs[key]
        if run.well_since is None:
            run.well_since = now.monotonic
        well_for = now.monotonic - run.well_since
        if well_for >= STEADY_AFTER:
            del self._runs[key]
        return _end(run, Ending.RECOVERED, now) if well_for >= run.hold(self.after) else None

    def _is_flapping(self, run: _Run, now: Instant) -> bool:
        return run.spells >= FLAPS and now.monotonic - run.began >= self.after

    def _was_just_down(self, title: str, now: Instant) -> bool:
        run = self._runs.get((title, False))
        if run is None:
            return False
        well_since = math.inf if run.well_since is None else run.well_since
        return now.monotonic - well_since < LOSS_LINGERS

    def _is_too_soon(self, run: _Run, now: Instant) -> bool:
        is_inherited = run.told is not None and run.told.spans_restart
        return is_inherited and now.monotonic - self._started_at < RESTART_GRACE


def _inherited(told: Event, now: float) -> _Run:
    """The gaps of a link that was flapping are forgotten, so they are taken to have been long."""
    run = _Run(now, now, spells=told.times, told=replace(told, spans_restart=True))
    if told.times > 1:
        run.gaps, run.longest_gap = told.times, STEADY_AFTER
    return run


def _badness(subject: Subject) -> tuple[bool, bool]:
    return subject.condition.state is State.DOWN, subject.condition.loss is not None


def _is_unproven(subject: Subject, run: _Run) -> bool:
    """A restart or a reload makes a broken subject look well, until it has been tried again."""
    state = subject.condition.state
    if state is State.STARTING:
        return True
    if run.told is None or run.well_since is not None or state not in (State.QUIET, State.IDLE):
        return False
    return run.told.code == "silent_too_long" or subject.title.startswith(_TRIED_ONLY_BY_TRAFFIC)


def _begin(
    run: _Run, trouble: Trouble, subject: Subject, reason: Reason, began: float, now: Instant
) -> Event | None:
    """Raise an alert, unless the same one is open. Going from flapping to down raises a new one."""
    if run.told and run.told.trouble is trouble:
        return None
    if began != run.began:
        run.began, run.spells = began, 1
    run.told = Event(
        title=subject.title,
        address=subject.address,
        trouble=trouble,
        code=reason.code,
        cause=reason.text,
        fix=reason.fix,
        began=now.unix - (now.monotonic - began),
        times=run.spells,
    )
    return run.told


def _end(run: _Run, ending: Ending, now: Instant) -> Event | None:
    if run.told is None:
        return None
    offset = now.unix - now.monotonic
    ended = now.monotonic if run.well_since is None else run.well_since
    # The wall clock may have been set since the alert, and only a restart makes us rely on it.
    began = run.told.began if run.told.spans_restart else run.began + offset
    event = replace(run.told, began=began, times=run.spells, ending=ending, ended=ended + offset)
    run.told, run.spells = None, 0
    return event
