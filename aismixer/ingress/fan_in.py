"""Bounded queues between the inputs and the next stage.

- Each input has a queue, and keeps its order. Queues take turns, a batch each, and between turns
  the event loop runs. A flood therefore starves no other input, nor the control socket.
- An input whose queue is full does not read, so the excess waits, or is counted, in the kernel.
- The stage is called directly, and no later batch is touched until it has returned.
- Once the stage has raised, it is never called again.
"""

from collections import deque
from collections.abc import Callable

from aismixer.clock import Clock, Instant
from aismixer.core.engine import Batch
from aismixer.core.frames import Frames, new_tuple
from aismixer.health.counters import Counters
from aismixer.net.callbacks import Callbacks

QUEUE_BATCHES = 32
BATCH_FRAMES = 128
BATCH_BYTES = 16 << 10
"""A batch ends with the frame that brings it to this many bytes."""

Stage = Callable[[Batch, Counters], None]
"""Takes a batch, and the counters of the input that heard it."""


class InputQueue:
    """The batches that one input, or one of its connections, has waiting."""

    __slots__ = ("batches", "counters")

    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.batches: deque[Batch] = deque()

    def has_room(self) -> bool:
        return len(self.batches) < QUEUE_BATCHES


class FanIn:
    """Serves the queues that have batches waiting, in turn."""

    def __init__(self, stage: Stage, clock: Clock) -> None:
        self._has_turned = True
        self._stage, self._clock = stage, clock
        self._waiting: deque[InputQueue] = deque()
        self._callbacks = Callbacks()
        self._busy = False
        self._failure: Exception | None = None

    async def run(self) -> None:
        """Idles until the stage raises, and then raises that."""
        await self._callbacks.failure()

    def put(self, queue: InputQueue, frames: Frames) -> None:
        if frames:
            if not queue.batches:
                self._waiting.append(queue)
            heard = new_tuple(Instant, (self._clock.monotonic(), self._clock.time()))
            queue.batches.append(new_tuple(Batch, (frames, heard, False)))

    def flush(self) -> None:
        """Start serving the queues at once, unless a turn is already scheduled."""
        if self._waiting and not self._busy:
            self._callbacks.call(self._turn)

    def drain(self) -> None:
        """Finish everything that waits, or raise what the stage has raised."""
        while self._waiting and not self._failure:
            self._callbacks.call(self._serve_next)
        if self._failure:
            raise self._failure

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    def is_making_progress(self) -> bool:
        """Whether the queues are empty, or have been served since this was last asked."""
        has_turned, self._has_turned = self._has_turned, False
        return has_turned or self.is_empty

    def depth(self, counters: Counters) -> int:
        """How many frames of the input with these counters are waiting."""
        queues = (queue for queue in self._waiting if queue.counters is counters)
        return sum(len(batch.frames) for queue in queues for batch in queue.batches)

    def _turn(self) -> None:
        if self._failure:
            return
        self._busy = True
        for _ in range(len(self._waiting)):
            self._serve_next()
        self._has_turned = True
        if self._waiting:
            self._callbacks.loop.call_soon(self._callbacks.call, self._turn)
        else:
            self._busy = False

    def _serve_next(self) -> None:
        queue = self._waiting.popleft()
        batch = queue.batches.popleft()
        if queue.batches:
            self._waiting.append(queue)
        try:
            self._stage(batch, queue.counters)
        except Exception as error:
            self._failure = error
            raise
