"""Runs the mixer's own engine and filters over captures, on the captures' clock."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import TYPE_CHECKING

from aismixer.ais.filters import MessageFilter
from aismixer.ais.vessels import Vessels
from aismixer.captures.framing import Framer
from aismixer.captures.merge import merged
from aismixer.captures.reader import CaptureFile
from aismixer.captures.timeline import SteadyClock, Timeline, Timing
from aismixer.captures.writers import nmea_lines
from aismixer.captures.writers.times import NO_TIME
from aismixer.clock import Instant
from aismixer.core.assembler import AIVDMAssembler
from aismixer.core.contract import DeduplicationMode
from aismixer.core.deduplicator import Deduplicator
from aismixer.core.encoder import Form
from aismixer.core.engine import Batch, Engine
from aismixer.core.frames import new_tuple
from aismixer.core.guarded_assembler import GuardedAssembler
from aismixer.core.message import Message
from aismixer.core.plan import Plan, Routes
from aismixer.core.python_engine import PythonEngine
from aismixer.core.selection import Preferences, Selector
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop

if TYPE_CHECKING:
    from aismixer.native.engine import NativeEngine

_OUTPUT = 0
_RUNS_A_CALL = 50
_TimedRun = tuple[int, list[bytes], Instant]
ROUTES = Routes(0, DeduplicationMode.GLOBAL, {"*": (_OUTPUT,)})
"""Every capture goes to the one output."""

# A running mixer waits one second for a fragment. On a clock of whole seconds, that would lose
# every message during which the second changes.
_FRAGMENT_TTL = 2.0


class Mix:
    """One pass over some captures, and the counts of what it has found in them."""

    def __init__(
        self,
        files: Sequence[CaptureFile],
        plan: Plan,
        message_filter: MessageFilter | None = None,
        drops_own_ship: bool = False,
        is_native: bool = False,
    ) -> None:
        self.files = files
        self.timings: list[Timing] = []
        """The timing of each file. The engine's counts for a file are added to its `counters`."""
        self.counters = Counters()
        """The total of messages `written`, and the drops that belong to no one file."""
        self._plan, self._clock = plan, SteadyClock()
        self._native = _native_engine(self._clock) if is_native else None
        self._engine: Engine = self._native or _python_engine(plan, self._clock)
        self._selector = None
        if message_filter or drops_own_ship:
            preferences = Preferences(self.counters, drops_own_ship, message_filter)
            self._selector = Selector({_OUTPUT: preferences}, Vessels() if message_filter else None)

    def messages(self, on_progress: Callable[[], None] = lambda: None) -> Iterator[Message]:
        """Raises CaptureError, before the first message, if a file is not of a kind we read."""
        framers = [Framer(number, file.base_name) for number, file in enumerate(self.files)]
        return self._messages(self._runs(on_progress), framers)

    def nmea(self, form: Form, on_progress: Callable[[], None] = lambda: None) -> Iterator[bytes]:
        """The messages as NMEA. With no filter, the compiled engine writes that itself."""
        if self._native is None or self._selector:
            return nmea_lines.write(self.messages(on_progress), form)
        plan = replace(self._plan, outlets={_OUTPUT: nmea_lines.as_in_a_file(form)})
        return self._lines(self._runs(on_progress), self._native, plan)

    def _runs(self, on_progress: Callable[[], None]) -> Iterator[_TimedRun]:
        """Each run's capture, lines and time. The clock moves on as they are taken."""
        timelines = [Timeline(file.lines(on_progress), ais_only=True) for file in self.files]
        self.timings, move_to = [timeline.timing for timeline in timelines], self._clock.move_to
        return (
            (number, run.lines, new_tuple(Instant, (move_to(place), run.time or NO_TIME)))
            for place, number, _, run in merged(timelines)
        )

    def _messages(self, runs: Iterator[_TimedRun], framers: list[Framer]) -> Iterator[Message]:
        engine, plan, selector, counters = self._engine, self._plan, self._selector, self.counters
        for number, lines, heard in runs:
            framer = framers[number]
            result = engine.process(Batch(framer.frames(lines), heard), plan)
            self.files[number].counters.add(result.counts[framer.source])
            if result.lost_groups:
                counters.drop(Drop.INCOMPLETE_GROUP, len(result.lost_groups))
            deliveries = selector.select(result.deliveries) if selector else result.deliveries
            counters.totals["written"] += len(deliveries)
            for message, _ in deliveries:
                yield message
        counters.drop(Drop.INCOMPLETE_GROUP, engine.stats().assembler.current_groups)

    def _lines(
        self, runs: Iterator[_TimedRun], engine: "NativeEngine", plan: Plan
    ) -> Iterator[bytes]:
        # Two files may have one name, and NMEA does not show the source, so it is the number.
        framers = [Framer(n, file.base_name, str(n)) for n, file in enumerate(self.files)]
        batches = (
            new_tuple(Batch, (framers[number].few_frames(lines), heard, False))
            for number, lines, heard in runs
        )
        while (result := engine.process_past(islice(batches, _RUNS_A_CALL), plan)).counts:
            for source, counts in result.counts.items():
                self.files[int(source)].counters.add(counts)
                self.counters.totals["written"] += counts.totals["first"]
            self.counters.drop(Drop.INCOMPLETE_GROUP, len(result.lost_groups))
            yield from result.lines.values()
        self.counters.drop(Drop.INCOMPLETE_GROUP, engine.stats().assembler.current_groups)


def _native_engine(clock: SteadyClock) -> "NativeEngine":
    from aismixer.native.engine import NativeEngine

    return NativeEngine(clock.monotonic, _FRAGMENT_TTL, counts_group_ids=True)


def _python_engine(plan: Plan, clock: SteadyClock) -> PythonEngine:
    is_guarded = plan.tables is not None and plan.tables.assembly == "guarded"
    assembler = GuardedAssembler if is_guarded else AIVDMAssembler
    serials = count()

    def next_group_id(digits: int) -> str:
        """The ids are counted and not drawn, so that the same captures give the same output."""
        lowest = 10 ** (digits - 1)
        return str(lowest + next(serials) % (9 * lowest))

    return PythonEngine(
        assembler(_FRAGMENT_TTL, clock=clock.monotonic),
        Deduplicator(clock=clock.monotonic),
        next_group_id,
    )
