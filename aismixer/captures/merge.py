"""Puts the runs of several captures into one order, that of their places in time."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from aismixer.captures.runs import Run
from aismixer.captures.timeline import DISORDER, Timeline

MAX_WAITING_LINES = 50_000
"""How many lines of one capture may wait for earlier ones."""

Entry = tuple[int, int, int, Run]
"""A run, after the keys that order it: its place, its capture's number, and its own number."""


def merged(timelines: Sequence[Timeline]) -> Iterator[Entry]:
    """Yield the runs in order of time.

    Captures that have no times come first, one after another.
    """
    anchored = []
    for number, timeline in enumerate(timelines):
        if timeline.is_anchored:
            anchored.append(_in_order(timeline, number))
        else:
            yield from _in_order(timeline, number)
    yield from heapq.merge(*anchored)


def _in_order(runs: Iterable[Run], capture: int) -> Iterator[Entry]:
    """Sort out slight disorder. Where the clock steps further back, the order starts afresh."""
    waiting: list[Entry] = []
    waiting_lines = latest = 0
    for number, run in enumerate(runs):
        if not run.lines:
            continue
        if run.place < latest - DISORDER:
            yield from sorted(waiting)
            waiting, waiting_lines, latest = [], 0, run.place
        elif run.place > latest:
            latest = run.place
        heapq.heappush(waiting, (run.place, capture, number, run))
        waiting_lines += len(run.lines)
        while waiting[0][0] < latest - DISORDER or waiting_lines > MAX_WAITING_LINES:
            entry = heapq.heappop(waiting)
            waiting_lines -= len(entry[3].lines)
            yield entry
    yield from sorted(waiting)
