"""Answers the page's queries of the archive in a process of its own, so the relay never waits."""

import asyncio
import sys
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

from aismixer.jsonform import to_json
from aismixer.operations import ArchiveQuery, QueryFailed

LONGEST_DOWNLOAD = 600.0
LONGEST_TRACKS = 40.0
MAX_BYTES = 1 << 30
_QUEUE_TIME = 5.0
_CHUNK = 64 << 10


async def answer(
    state_dir: Path, query: ArchiveQuery, turn: asyncio.Lock
) -> AsyncGenerator[bytes, None]:
    """Queries take turns. Raises QueryFailed. Closing the generator ends the process."""
    try:
        async with asyncio.timeout(_QUEUE_TIME):
            await turn.acquire()
    except TimeoutError:
        raise QueryFailed("the archive is busy with another query", is_busy=True) from None
    process = None
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "aismixer.runtime.archive_worker"),
            *(state_dir, to_json(query)),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
        async for chunk in _output_of(process, query):
            yield chunk
    except OSError as error:
        raise QueryFailed(f"the archive cannot be read: {error}") from None
    finally:
        turn.release()
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


async def _output_of(
    process: asyncio.subprocess.Process, query: ArchiveQuery
) -> AsyncGenerator[bytes, None]:
    assert process.stdout, "its output is a pipe"
    longest, size = LONGEST_DOWNLOAD if query.format else LONGEST_TRACKS, 0
    loop = asyncio.get_running_loop()
    deadline = loop.time() + longest
    # With a slow client no read has to wait, and so none would time out.
    while size < MAX_BYTES and loop.time() < deadline:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await process.stdout.read(_CHUNK)
                if not chunk and await process.wait() == 0:
                    return
        except TimeoutError:
            break
        if not chunk:
            raise QueryFailed("the archive cannot be read; the mixer's log says why")
        size += len(chunk)
        yield chunk
    raise QueryFailed("that is too much for the page; use a shorter time, or `aismixer export`")
