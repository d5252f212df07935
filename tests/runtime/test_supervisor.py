import asyncio
import inspect

import pytest

from aismixer.runtime.supervisor import Supervisor
from tests.support.errors import raises_noted


class Sibling:
    """Needs several turns of the loop to tidy up, so it is done only if it was awaited."""

    tidied = False

    async def run(self):
        try:
            await asyncio.Future()
        finally:
            for _ in range(20):
                await asyncio.sleep(0)
            self.tidied = True


def supervise(body):
    """Run `body(supervisor)` beside a sibling, and check that nothing is left behind."""

    async def scenario():
        sibling = Sibling()
        try:
            async with asyncio.timeout(30), Supervisor() as supervisor:
                supervisor.start("sibling", sibling.run)
                await asyncio.sleep(0)
                await body(supervisor)
        finally:
            assert sibling.tidied
            assert asyncio.all_tasks() == {asyncio.current_task()}
            assert asyncio.get_running_loop().get_exception_handler() is None

    asyncio.run(scenario())


async def raises():
    raise ValueError("first")


async def returns():
    pass


async def is_cancelled():
    raise asyncio.CancelledError


async def has_a_bad_callback():
    asyncio.get_running_loop().call_soon(lambda: 1 / 0)
    await asyncio.Future()


async def raises_when_cancelled():
    try:
        await asyncio.Future()
    finally:
        raise KeyError("second")


@pytest.mark.parametrize(
    ("work", "error", "words"),
    [
        (raises, ValueError, "first\nin the task 'input udp:roof'"),
        (returns, RuntimeError, "input udp:roof returned unexpectedly"),
        (is_cancelled, RuntimeError, "input udp:roof was cancelled unexpectedly"),
        (has_a_bad_callback, ZeroDivisionError, "in the task 'callback'"),
    ],
)
def test_any_end_of_a_task_fails_the_service_and_names_the_role(work, error, words):
    async def body(supervisor):
        supervisor.start("input udp:roof", work)
        await supervisor.wait()

    with raises_noted(error, words):
        supervise(body)


def test_the_first_failure_is_raised_and_a_later_one_logged(caplog):
    async def body(supervisor):
        supervisor.start("late", raises_when_cancelled)
        supervisor.start("early", raises)
        await supervisor.wait()

    with pytest.raises(ValueError, match="first"):
        supervise(body)
    assert caplog.messages == ["late failed while stopping: KeyError('second')"]


def test_a_failure_is_raised_though_no_one_waited():
    async def body(supervisor):
        await asyncio.wait([supervisor.start("early", raises)])

    with pytest.raises(ValueError, match="first"):
        supervise(body)


def test_stopping_and_retiring_are_no_failures(caplog):
    async def body(supervisor):
        task = supervisor.start("old", Sibling().run)
        supervisor.retire(task)
        await asyncio.wait([task])
        supervisor.stop()
        supervisor.stop()
        await supervisor.wait()

    supervise(body)
    assert caplog.messages == []


def test_cancellation_from_outside_is_raised_again():
    async def body(supervisor):
        asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)
        await supervisor.wait()

    with pytest.raises(asyncio.CancelledError):
        supervise(body)


def test_a_task_started_during_the_stop_is_ended_too():
    started = []

    async def body(supervisor):
        async def parent():
            try:
                await asyncio.Future()
            finally:
                started.append(supervisor.start("child", Sibling().run))

        supervisor.start("parent", parent)
        await asyncio.sleep(0)

    supervise(body)
    assert started[0].cancelled()


def test_a_task_that_cannot_be_made_has_its_coroutine_closed():
    coroutine = returns()

    def refuse(*_, **__):
        raise MemoryError

    async def body(supervisor):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(asyncio.get_running_loop(), "create_task", refuse)
            supervisor.start("unborn", lambda: coroutine)

    with pytest.raises(MemoryError):
        supervise(body)
    assert inspect.getcoroutinestate(coroutine) == inspect.CORO_CLOSED
