"""Cuts a capture into runs: lines that follow one another, and that share a second.

- A line that states no time has the last one that was stated, unless that is long ago.
- Where a capture has several clocks, only the most trusted one is followed.
- A later fragment joins the run of its first, so that nothing downstream can part them.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from aismixer.captures.stamps import Origin, Stamp, is_bare_single, stamp_of

MAX_LINES = 1000
"""The length of a run, and the number of lines for which a stated time or a clock stays good."""

_OPENING_LINES = 100
_RUNS_HELD = 8
_MAX_HEADS = 64
_MAX_COAST = 60
# A GPS sentence that falls between two fragments moves the clock by its whole interval.
_MAX_FRAGMENT_GAP = {Origin.GPS: 30}
_USUAL_FRAGMENT_GAP = 1

_AIS_HEADER = re.compile(rb"VD[MO],(?:(\d),(\d),([^,]{0,4},[^,]{0,4}),)?")


@dataclass(slots=True)
class Run:
    """Lines that share a time."""

    lines: list[bytes]
    time: int | None = None
    """The Unix time that the capture gives them, if it gives one."""
    origin: Origin | None = None
    stamped: int = 0
    """How many of the first lines have a time of their own. The rest only inherit it."""
    place: int = 0
    """Their second on the capture's timeline. It orders them, and is never written out."""


class RunCutter:
    """Cuts one capture. With `ais_only`, other lines supply their times but are left out."""

    def __init__(self, ais_only: bool) -> None:
        self._ais_only = ais_only
        self._run = Run([])
        self._held = deque([self._run])
        self._heads: dict[tuple[bytes, bytes], Run] = {}
        self._trusted = Origin.LOGGER_WITHOUT_ZONE
        self._overruled = 0

    def cut(self, lines: Iterator[bytes]) -> Iterator[Run]:
        # The most trusted clock may not come first, as when a log in local time has RMC in it.
        opening = list(islice(lines, _OPENING_LINES))
        origins = [origin for _, origin in filter(None, map(stamp_of, opening))]
        self._trusted = min([self._trusted, *origins])

        held, room = self._held, MAX_LINES
        for line in chain(opening, lines):
            if is_bare_single(line):
                self._run.lines.append(line)
                if room := room - 1:  # Such a line has no time, so only a full run needs more work.
                    continue
            else:
                self._add(line, stamp_of(line))
            if len(self._run.lines) - self._run.stamped >= MAX_LINES:
                self._lose_time()
            while len(held) > _RUNS_HELD:
                yield self._release()
            room = max(1, MAX_LINES + self._run.stamped - len(self._run.lines))
        yield from held

    def _follow(self, stamp: Stamp) -> None:
        time, origin = stamp
        run = self._run
        if origin is Origin.GPS_WITHOUT_FIX:
            if run.time is None or not 0 <= time - run.time <= _MAX_COAST:
                return
            origin = Origin.GPS
        if origin > self._trusted and self._overruled < MAX_LINES:
            self._overruled += 1
            return
        self._trusted, self._overruled = origin, 0
        if time != run.time or len(run.lines) >= MAX_LINES:
            run = self._begin(Run([], time, origin))
        run.stamped = len(run.lines) + 1  # A $PGHP line gives the time of the line after it.

    def _add(self, line: bytes, stamp: Stamp | None) -> None:
        if stamp:
            self._follow(stamp)
        run = self._run
        if header := _AIS_HEADER.search(line):
            total, ordinal, sequence_and_channel = header.groups()
            if total and total != b"1":
                run = self._run_of_fragment((total, sequence_and_channel), ordinal)
            run.lines.append(line)
        elif not self._ais_only:
            run.lines.append(line)
        elif not stamp:
            run.stamped = min(run.stamped, len(run.lines))

    def _run_of_fragment(self, group: tuple[bytes, bytes], ordinal: bytes) -> Run:
        run, head = self._run, self._heads.pop(group, None)
        if ordinal != b"1" and head and len(head.lines) < 2 * MAX_LINES and _are_close(head, run):
            run = head
            run.stamped += run.stamped == len(run.lines)
        if ordinal != group[0] and len(self._heads) < _MAX_HEADS:
            self._heads[group] = run
        return run

    def _lose_time(self) -> None:
        """Take the last stamp away from the lines that have followed it for too long."""
        run = self._run
        self._trusted = Origin.LOGGER_WITHOUT_ZONE
        if run.time is not None:
            untimed = self._begin(Run(run.lines[run.stamped :]))
            del run.lines[run.stamped :]
            self._heads = {k: untimed if v is run else v for k, v in self._heads.items()}
        else:
            self._begin(Run([]))

    def _begin(self, run: Run) -> Run:
        self._run = run
        self._held.append(run)
        return run

    def _release(self) -> Run:
        run = self._held.popleft()
        if self._heads:
            self._heads = {group: head for group, head in self._heads.items() if head is not run}
        return run


def _are_close(head: Run, tail: Run) -> bool:
    if head.time is None or tail.time is None or tail.origin is None:
        return True
    return abs(tail.time - head.time) <= _MAX_FRAGMENT_GAP.get(tail.origin, _USUAL_FRAGMENT_GAP)
