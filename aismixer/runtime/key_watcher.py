"""Watches a hub's authorized_keys file, so that a change needs no reload and no valid config."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from aismixer.net.threads import in_thread

INTERVAL = 1.0

_Version = tuple[Path, int, int, int] | Path


async def watch_file(
    path: Callable[[], Path | None], changed: Callable[[], Awaitable[None]]
) -> None:
    """Call `changed` for each version of a file, once it has stayed the same for a whole interval.

    The wait keeps us from reading a file that is still being written. `path` is asked afresh each
    time, and gives None while there is nothing to watch.
    """
    seen: _Version | None = None
    told: _Version | None = None
    while True:
        await asyncio.sleep(INTERVAL)
        before, seen = seen, await _version_of(path())
        if seen == before != told and seen is not None:
            told = seen
            await changed()


async def _version_of(path: Path | None) -> _Version | None:
    if path is None:
        return None
    try:
        found = await in_thread(path.stat)
    except OSError:
        return path
    return path, found.st_ino, found.st_size, found.st_ctime_ns
