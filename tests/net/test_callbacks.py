import asyncio

from aismixer.net.callbacks import Callbacks


def test_work_takes_no_step_after_its_owner_is_cancelled():
    """Or a connection made at the moment of a reload would outlive its closed input."""
    steps = []

    async def main():
        connected = asyncio.Event()

        async def work():
            steps.append("dialling")
            await connected.wait()
            steps.append("reading")

        task = asyncio.create_task(Callbacks().run_with(work()))
        while not steps:
            await asyncio.sleep(0)
        connected.set()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    assert steps == ["dialling"]
