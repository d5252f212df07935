"""A clock that tests move, and an event loop that moves it instead of waiting."""

import asyncio
import selectors
import threading

from tests.support.net import PATIENCE

UNIX_START = 1_800_000_000.0


class FakeClock:
    """Stands still until it is advanced. Both of its scales move together."""

    def __init__(self, now=1000.0):
        self.now = now
        self.unix_offset = UNIX_START - now

    def monotonic(self):
        return self.now

    def time(self):
        return self.now + self.unix_offset

    def advance(self, seconds):
        self.now += seconds


class _SkippingSelector(selectors.DefaultSelector):
    """When no socket is ready, it advances the clock to the next timer instead of sleeping.

    Loopback delivers within the sending call, so nothing can be in flight then. A thread can be,
    so while one that the loop's code has started is alive, time passes at its real speed.
    """

    def __init__(self, clock):
        super().__init__()
        self._clock = clock
        self._earlier_threads = set(threading.enumerate())

    def select(self, timeout=None):
        has_threads = not self._earlier_threads.issuperset(threading.enumerate())
        wait = 0.001 if has_threads or timeout is None else 0
        events = super().select(wait if timeout is None else min(wait, timeout))
        if not events and timeout:
            self._clock.advance(min(wait, timeout) if has_threads else timeout)
        return events


class _FakeTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self, clock):
        self.time = clock.monotonic
        super().__init__(_SkippingSelector(clock))


def run_in_fake_time(coroutine, clock):
    """Like `asyncio.run`, but sleeps and timeouts take no real time. Sockets are still real."""
    with asyncio.Runner(loop_factory=lambda: _FakeTimeLoop(clock)) as runner:
        return runner.run(coroutine)


async def until(condition, within=PATIENCE, every=0.01):
    """The first true value of `condition()`. The times are on the event loop's clock.

    Fake time does not wait for a thread that is older than the loop, such as a Sink's. So read a
    socket with `received` instead.
    """
    async with asyncio.timeout(within):
        while not (value := condition()):
            await asyncio.sleep(every)
    return value
