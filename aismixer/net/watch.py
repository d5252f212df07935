"""Runs event-loop callbacks so that a bug in one fails the task that owns it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Watch:
    """Callbacks save a task switch for each wake-up. The owner awaits `failure`."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._failure: asyncio.Future[None] = self.loop.create_future()
        self._watched: set[int] = set()

    async def failure(self) -> None:
        await self._failure

    async def beside(self, work: Coroutine[Any, Any, None]) -> None:
        """Do `work`, until either it or a callback fails.

        It runs in the caller's own task, so that once that is cancelled it takes no further step.
        """
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.failure())
            await work

    def call(self, callback: Callable[[], object]) -> None:
        try:
            callback()
        except Exception as error:
            for fd in list(self._watched):
                self.forget(fd)
            if self._failure.done():
                raise
            self._failure.set_exception(error)

    def when_readable(self, fd: int, callback: Callable[[], object]) -> None:
        self._watched.add(fd)
        self.loop.add_reader(fd, self.call, callback)

    def when_writable(self, fd: int, callback: Callable[[], object]) -> None:
        self._watched.add(fd)
        self.loop.add_writer(fd, self.call, callback)

    def forget(self, fd: int) -> None:
        """Call this before closing a descriptor, as its number is soon used again."""
        if fd in self._watched:
            self._watched.remove(fd)
            self.loop.remove_reader(fd)
            self.loop.remove_writer(fd)
