import asyncio

import pytest

from aismixer.health.counters import Counters
from aismixer.ingress.fan_in import QUEUE_BATCHES, FanIn, InputQueue


def fill(fan_in, frames):
    queue = InputQueue(Counters())
    for frame in frames:
        fan_in.put(queue, [frame])
    return queue


def test_queues_keep_their_order_take_turns_and_let_the_loop_run(clock):
    async def scenario():
        seen = []
        fan_in = FanIn(lambda batch, _: seen.extend(batch.frames), clock)
        fill(fan_in, "abcd")
        fill(fan_in, "12")
        asyncio.get_running_loop().call_soon(seen.append, "-")
        fan_in.flush()
        while not fan_in.is_empty:
            await asyncio.sleep(0)
        return "".join(seen)

    assert asyncio.run(scenario()) == "a1-b2cd"


def test_a_full_queue_has_room_again_once_served(clock):
    async def scenario():
        fan_in = FanIn(lambda *_: None, clock)
        queue, other = fill(fan_in, range(QUEUE_BATCHES)), fill(fan_in, "a")
        assert (queue.has_room(), other.has_room()) == (False, True)
        assert (fan_in.depth(queue.counters), fan_in.depth(other.counters)) == (QUEUE_BATCHES, 1)
        fan_in.flush()
        assert queue.has_room()
        fan_in.drain()
        assert fan_in.is_empty

    asyncio.run(scenario())


def test_with_no_input_it_idles(clock):
    async def scenario():
        task = asyncio.create_task(FanIn(lambda *_: None, clock).run())
        await asyncio.sleep(0)
        assert task.cancel()

    asyncio.run(scenario())


@pytest.mark.parametrize("fails_in", ["a", "b"], ids=["a turn", "a drain"])
def test_nothing_follows_a_failure_of_the_stage(clock, fails_in):
    seen = []

    def stage(batch, _):
        seen.extend(batch.frames)
        if batch.frames == [fails_in]:
            raise ValueError("bug")

    async def scenario():
        fan_in = FanIn(stage, clock)
        fill(fan_in, "abcd")
        fan_in.flush()
        with pytest.raises(ValueError, match="bug"):
            fan_in.drain()
        fan_in.flush()
        await asyncio.sleep(0)
        with pytest.raises(ValueError, match="bug"):
            await asyncio.wait_for(fan_in.run(), 30)

    asyncio.run(scenario())
    assert seen[-1] == fails_in
