"""One owner for every task. The first to end ends the service, which systemd then starts afresh."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

log = logging.getLogger(__name__)


class Supervisor:
    """Starts tasks by role, and fails as soon as any of them ends without being asked to."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._outcome: asyncio.Future[None] = self._loop.create_future()
        self._tasks: set[asyncio.Task[None]] = set()
        self._retired: set[asyncio.Task[None]] = set()

    def start(self, role: str, work: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None]:
        """`work` must run until it is cancelled."""
        coroutine = work()
        try:
            task = self._loop.create_task(coroutine, name=role)
        except BaseException:
            coroutine.close()
            raise
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def retire(self, task: asyncio.Task[None]) -> None:
        """Cancel a task that is no longer wanted, without that counting as a failure."""
        if task.cancel():
            self._retired.add(task)

    def stop(self) -> None:
        if not self._outcome.done():
            self._outcome.set_result(None)

    def fail(self, role: str, error: BaseException) -> None:
        """Only the first outcome can be raised, so a failure after it is logged."""
        if self._outcome.done():
            log.error("%s failed while stopping: %r", role, error)
        else:
            error.add_note(f"in the task '{role}'")
            self._outcome.set_exception(error)

    async def wait(self) -> None:
        """Returns after `stop`, or raises the first failure."""
        await self._outcome

    async def __aenter__(self) -> "Supervisor":
        self._other_handler = self._loop.get_exception_handler()
        self._loop.set_exception_handler(self._stray_error)
        return self

    async def __aexit__(self, leaving_with: type[BaseException] | None, *_: object) -> None:
        """Ends every task, and raises a failure that no one has waited for."""
        try:
            while self._tasks:  # A task may start another as it ends.
                for task in self._tasks - self._retired:
                    self.retire(task)
                await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._loop.set_exception_handler(self._other_handler)
        self.stop()
        failure = None if self._outcome.cancelled() else self._outcome.exception()
        if failure and not leaving_with:
            raise failure

    def _ended(self, task: asyncio.Task[None]) -> None:
        role, retired = task.get_name(), task in self._retired
        self._tasks.discard(task)
        self._retired.discard(task)
        if not task.cancelled():
            self.fail(role, task.exception() or RuntimeError(f"{role} returned unexpectedly"))
        elif not retired:
            self.fail(role, RuntimeError(f"{role} was cancelled unexpectedly"))

    def _stray_error(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """asyncio would only log a bug in a callback, and leave the service half working."""
        error = context.get("exception")
        if "handle" in context and error and not isinstance(error, OSError):
            self.fail("callback", error)
        else:
            log.warning("%s: %s", context["message"], error)
