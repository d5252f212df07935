"""Says when each line of a capture is due, for a replay by the capture's own clock."""

from collections.abc import Iterator

from aismixer.captures.timeline import DISORDER, Timeline

MAX_SILENCE = 3600
"""A longer silence is skipped, as it is a night in harbour or a clock that has been set."""


class Schedule:
    """Yields each line in file order, with its seconds since the first. These never decrease."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.skipped_silences = 0

    def __iter__(self) -> Iterator[tuple[float, bytes]]:
        second, due = 0, 0.0
        latest: int | None = None
        for run in self._timeline:
            if not run.lines:
                continue
            step = 0 if latest is None else run.place - latest
            # A line that is merely a little late goes at once, and leaves the clock alone.
            if not -DISORDER <= step < 0:
                latest = run.place
                self.skipped_silences += step > MAX_SILENCE
                second += step if 0 <= step <= MAX_SILENCE else 1
            # The lines of a second are spread over it, since a burst could overflow the receiver.
            for number, line in enumerate(run.lines):
                due = max(due, second + number / len(run.lines))
                yield due, line
