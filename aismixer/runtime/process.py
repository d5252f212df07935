"""Runs a service as the whole process, under its signals."""

import asyncio
import faulthandler
import gc
import logging
import signal
from collections.abc import Callable
from typing import Any

from aismixer import __version__
from aismixer.runtime.service import Service

log = logging.getLogger(__name__)


def serve(make: Callable[[], Service[Any]]) -> None:
    """Returns after SIGTERM or SIGINT."""
    faulthandler.enable()  # A missed watchdog sends SIGABRT, and this then shows where we hung.
    asyncio.run(_serve(make))


async def _serve(make: Callable[[], Service[Any]]) -> None:
    service = make()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, service.supervisor.stop)
    async with service.running():
        gc.freeze()  # What exists by now lives for ever, and need not be looked at again.
        titles = [part.title for part in service.roster.parts]
        log.info("aismixer %s is running: %s", __version__, ", ".join(titles) or "nothing to do")
        await service.supervisor.wait()
    log.info("stopped")
