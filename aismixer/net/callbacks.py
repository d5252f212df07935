"""Runs event-loop callbacks so that a bug in one fails the task that owns it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Callbacks:
    """The event-loop callbacks of one task. They are used where a task switch costs too much.

    If one of them raises, they all stop, and the error is raised in the task by `failure`.
    """

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._failure: asyncio.Future[None] = self.loop.create_future()
        self._descriptors: set[int] = set()

    async def failure(self) -> None:
        """Wait until a callback raises, and then raise that."""
        await self._failure

    async def run_with(self, work: Coroutine[Any, Any, None]) -> None:
        """Do `work`, until either it or a callback fails.

        `work` runs in the caller's own task, so it takes no further step once that is cancelled.
        """
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.failure())
            await work

    def call(self, callback: Callable[[], object]) -> None:
        try:
            callback()
        except Exception as error:
            for fd in list(self._descriptors):
                self.forget(fd)
            if self._failure.done():
                raise
            self._failure.set_exception(error)

    def when_readable(self, fd: int, callback: Callable[[], object]) -> None:
        self._descriptors.add(fd)
        self.loop.add_reader(fd, self.call, callback)

    def when_writable(self, fd: int, callback: Callable[[], object]) -> None:
        self._descriptors.add(fd)
        self.loop.add_writer(fd, self.call, callback)

    def forget(self, fd: int) -> None:
        """Call this before closing a descriptor, as its number is soon used again."""
        if fd in self._descriptors:
            self._descriptors.remove(fd)
            self.loop.remove_reader(fd)
            self.loop.remove_writer(fd)
