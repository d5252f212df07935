"""Everything's availability, which is read from the history only now and then."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from aismixer.health.history import Availability, Name
from aismixer.operations import NoHistory, Operations

KEPT_FOR = 300.0
RETRY_AFTER = 10.0


class RecentAvailability:
    """A cache that `run` refreshes in the background, so no request waits for the disk.

    The history is read only while someone is asking for it.
    """

    def __init__(self, mixer: Operations) -> None:
        self._mixer, self._is_wanted = mixer, asyncio.Event()
        self._by_name: Mapping[Name, Availability] = {}

    def by_name(self) -> Mapping[Name, Availability]:
        self._is_wanted.set()
        return self._by_name

    async def run(self) -> None:
        while True:
            await self._is_wanted.wait()
            found: list[Availability] = []
            with suppress(NoHistory):
                found = (await self._mixer.history(None)).availability
            self._by_name = {Name(each.role, each.name): each for each in found}
            self._is_wanted.clear()
            await asyncio.sleep(KEPT_FOR if found else RETRY_AFTER)
