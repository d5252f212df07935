"""Gives every run of a capture a place in time, whatever the capture's clock does.

- A time within `DISORDER` of the latest one is believed.
- A larger jump is believed too, unless the clock soon jumps back. Such a stray run is placed with
  its neighbours.
- Lines that have no time are spread out at `ASSUMED_RATE`. They get a place, but still no time.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from statistics import median_low

from aismixer.captures.runs import Run, RunCutter
from aismixer.captures.stamps import Origin

DISORDER = 60
"""By how many seconds lines may be out of order."""
ASSUMED_RATE = 10
"""Lines a second, where a capture does not say."""

_RUNS_AHEAD = 16
_YEAR = 365 * 86400


@dataclass
class Timing:
    """What a capture's clock has turned out to be like."""

    origins: set[Origin | None] = field(default_factory=set)
    earliest: int | None = None
    latest: int | None = None
    untimed_lines: int = 0
    stray_times: int = 0
    steps_back: int = 0


class Timeline:
    """The runs of one capture, in the order of the file. It can be iterated once."""

    def __init__(self, lines: Iterator[bytes], ais_only: bool) -> None:
        self.timing = Timing()
        self._runs = RunCutter(ais_only).cut(lines)
        self._ahead = deque(islice(self._runs, _RUNS_AHEAD))
        times = _times_of(self._ahead)
        self.is_anchored = bool(times)
        """Whether it starts at a real time, and so can be merged with other captures."""
        self._now = _first_sound_time(times) if times else 0
        self._last_time: int | None = None
        self._last_stray = 0

    def __iter__(self) -> Iterator[Run]:
        ahead = self._ahead
        if self.is_anchored:
            yield from self._lead_in()
        for following in chain(self._runs, [None] * len(ahead)):
            if following:
                ahead.append(following)
            run = ahead.popleft()
            if run.time is None:
                self._last_time = None
                for piece in self._spread(run):
                    self._now = piece.place = self._now + 1
                    yield piece
            elif abs(run.time - self._now) > DISORDER and self._is_stray(run.time):
                yield from self._place_stray(run, run.time)
            else:
                self._place(run, run.time)
                yield run

    def _lead_in(self) -> Iterator[Run]:
        """The lines before the first time, which are placed so that they lead up to it."""
        pieces: list[Run] = []
        while self._ahead[0].time is None:
            pieces += self._spread(self._ahead[0])
            self._ahead.popleft()
            self._ahead.extend(islice(self._runs, 1))
        for place, piece in enumerate(pieces, self._now - len(pieces)):
            piece.place = place
            yield piece

    def _spread(self, run: Run) -> Iterator[Run]:
        self.timing.untimed_lines += len(run.lines)
        for start in range(0, len(run.lines), ASSUMED_RATE):
            yield Run(run.lines[start : start + ASSUMED_RATE])

    def _place(self, run: Run, time: int) -> None:
        timing, now = self.timing, self._now
        if time < now - DISORDER:
            timing.steps_back += time < min(now, timing.latest or 0) - DISORDER
            self._now = time
        elif time > now:
            self._now = time
        run.place = self._last_time = time
        timing.origins.add(run.origin)
        if timing.earliest is None or time < timing.earliest:
            timing.earliest = time
        if timing.latest is None or time > timing.latest:
            timing.latest = time

    def _is_stray(self, time: int) -> bool:
        """Whether the clock, having jumped to this time, soon jumps back."""
        now, following = self._now, _times_of(self._ahead)
        if not following:
            # No later time can confirm this one, so only an implausible one is stray.
            return not now < time < now + _YEAR or abs(time - self._last_stray) <= DISORDER
        return any(
            abs(later - earlier) > DISORDER
            and later >= now - DISORDER
            and abs(later - now) < abs(later - time)
            for earlier, later in pairwise([time, *following])
        )

    def _place_stray(self, run: Run, time: int) -> Iterator[Run]:
        """Place a run whose time is stray among its neighbours.

        A message keeps a time that is its own, since one from a satellite may be hours late. The
        lines that only inherited the stray time get the last time that was believed.
        """
        self.timing.stray_times += 1
        self._last_stray = time
        own = 0 if run.origin is Origin.GPS else run.stamped
        yield Run(run.lines[:own], time, place=self._now)
        yield Run(run.lines[own:], self._last_time, place=self._now)


class SteadyClock:
    """Follows the places of runs, but never goes back: after a step back it runs on from there."""

    def __init__(self) -> None:
        self._elapsed = 0
        self._place: int | None = None

    def move_to(self, place: int) -> int:
        """Move on to a run's place, and return the seconds that have passed since the first run."""
        if self._place is not None and place > self._place:
            self._elapsed += place - self._place
        self._place = place
        return self._elapsed

    def monotonic(self) -> float:
        return self._elapsed


def _times_of(runs: Iterable[Run]) -> list[int]:
    return [run.time for run in runs if run.time is not None]


def _first_sound_time(times: Sequence[int]) -> int:
    """The first time, unless those that follow it show it to be stray."""
    usual = median_low(times[:3])
    return times[0] if usual - _YEAR < times[0] <= usual + DISORDER else usual
