"""Waits that end after a time limit, without raising an error."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

from aismixer.clock import Clock


async def wait_until_set(event: asyncio.Event, timeout: float) -> None:
    """Return once the event is set, or after `timeout` seconds, which may be infinite."""
    with suppress(TimeoutError):
        async with asyncio.timeout(None if timeout == math.inf else timeout):
            await event.wait()


async def wait_while(
    condition: Callable[[], bool], timeout: float, clock: Clock, poll_interval: float = 0.01
) -> None:
    """Return once the condition is false, or after `timeout` seconds.

    If it is false already, this does not yield to the event loop.
    """
    deadline = clock.monotonic() + timeout
    while condition() and clock.monotonic() < deadline:
        await asyncio.sleep(poll_interval)
