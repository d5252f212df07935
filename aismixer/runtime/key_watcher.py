"""Watches a hub's authorized_keys file, so that a change needs no reload and no valid config."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from aismixer.net.threads import in_thread

INTERVAL = 1.0
_MOST_CHECKS = 3

_Version = tuple[Path, int, int, int] | Path


async def watch_file(
    path: Callable[[], Path | None], changed: Callable[[], Awaitable[None]]
) -> None:
    """Call `changed` for each version of a file, once it has stayed the same for a whole interval.

    The wait keeps us from reading a file that is still being written. One that keeps changing, as
    under a script that adds many stations, is read after a few intervals all the same. `path` is
    called afresh each time, and returns None while there is nothing to watch.
    """
    seen: _Version | None = None
    reported: _Version | None = None
    checks = 0
    while True:
        await asyncio.sleep(INTERVAL)
        before, seen = seen, await _version_of(path())
        checks = 0 if seen is None or seen == reported else checks + 1
        if checks and (seen == before or checks >= _MOST_CHECKS):
            reported, checks = seen, 0
            await changed()


async def _version_of(path: Path | None) -> _Version | None:
    if path is None:
        return None
    try:
        found = await in_thread(path.stat)
    except OSError:
        return path
    return path, found.st_ino, found.st_size, found.st_ctime_ns
