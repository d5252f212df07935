"""Bounded queues between the inputs and the next stage.

- Each input has a lane, and keeps its order. Lanes take turns, a batch each, and between turns
  the event loop runs. A flood therefore starves no other input, nor the control socket.
- An input whose lane is full does not read, so the excess waits, or is counted, in the kernel.
- The stage is called directly. Its return is the barrier: no later frame is touched before it.
- Once the stage has raised, it is never called again.
"""

from collections import deque
from collections.abc import Callable, Sequence

from aismixer.core.frames import IngressFrame
from aismixer.core.tally import Tally
from aismixer.net.watch import Watch

LANE_BATCHES = 32
BATCH_FRAMES = 64
BATCH_BYTES = 16 << 10
"""A batch ends with the frame that reaches this."""

Stage = Callable[[Sequence[IngressFrame], Tally], None]


class Lane:
    __slots__ = ("batches", "tally")

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.batches: deque[Sequence[IngressFrame]] = deque()

    def has_room(self) -> bool:
        return len(self.batches) < LANE_BATCHES


class FanIn:
    def __init__(self, stage: Stage) -> None:
        self.turns = 0
        self._stage = stage
        self._waiting: deque[Lane] = deque()
        self._watch = Watch()
        self._busy = False
        self._failure: Exception | None = None

    async def run(self) -> None:
        """Idles until the stage raises, and then raises that."""
        await self._watch.failure()

    def put(self, lane: Lane, frames: Sequence[IngressFrame]) -> None:
        if frames:
            if not lane.batches:
                self._waiting.append(lane)
            lane.batches.append(frames)

    def flush(self) -> None:
        """Start on what was put, in the caller's own wake-up unless a turn is due anyway."""
        if self._waiting and not self._busy:
            self._watch.call(self._turn)

    def drain(self) -> None:
        """Finish everything that waits, or raise what the stage has raised."""
        while self._waiting and not self._failure:
            self._watch.call(self._serve_next)
        if self._failure:
            raise self._failure

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    def depth(self, tally: Tally) -> int:
        """How many frames of the input with this tally are waiting."""
        return sum(sum(map(len, lane.batches)) for lane in self._waiting if lane.tally is tally)

    def _turn(self) -> None:
        if self._failure:
            return
        self._busy = True
        for _ in range(len(self._waiting)):
            self._serve_next()
        self.turns += 1
        if self._waiting:
            self._watch.loop.call_soon(self._watch.call, self._turn)
        else:
            self._busy = False

    def _serve_next(self) -> None:
        lane = self._waiting.popleft()
        frames = lane.batches.popleft()
        if lane.batches:
            self._waiting.append(lane)
        try:
            self._stage(frames, lane.tally)
        except Exception as error:
            self._failure = error
            raise
