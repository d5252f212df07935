"""Runs a service as the whole process, under its signals and systemd."""

import asyncio
import faulthandler
import gc
import logging
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any, TypeVar

from aismixer import __version__
from aismixer.config.faults import ConfigError
from aismixer.net.sockets import BindError
from aismixer.runtime.health import summary
from aismixer.runtime.service import TICK, Service

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Service[Any])
Attachment = Callable[[S], AbstractAsyncContextManager[object]]


def serve(make: Callable[[], S], *attachments: Attachment[S]) -> None:
    """Returns after SIGTERM or SIGINT. Attachments, such as the control socket, live as long."""
    faulthandler.enable()  # A missed watchdog sends SIGABRT, and this then shows where we hung.
    try:
        asyncio.run(_serve(make, attachments))
    except (BindError, ConfigError):
        raise
    except Exception:  # Python's own report would reach the journal as mere information.
        log.critical("stopping, because of a bug", exc_info=True)
        raise SystemExit(1) from None


async def _serve(make: Callable[[], S], attachments: tuple[Attachment[S], ...]) -> None:
    service = make()
    supervisor, notifier = service.supervisor, service.notifier
    loop, hangup = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, hangup.set)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, supervisor.stop)

    async with service.running(), AsyncExitStack() as stack:
        for attach in attachments:
            await stack.enter_async_context(attach(service))
        supervisor.start("reload", lambda: _reload_on(hangup, service))
        supervisor.start("status", lambda: _keep_status(service))
        supervisor.start("watchdog", lambda: notifier.feed_watchdog(service.intake.fan_in))
        gc.freeze()  # What exists by now lives for ever, and need not be looked at again.
        notifier.send("READY=1")
        titles = [part.title for part in service.roster.parts]
        log.info("aismixer %s is running: %s", __version__, ", ".join(titles) or "nothing to do")
        await supervisor.wait()
        notifier.send("STOPPING=1")
        notifier.status("stopped")
    log.info("stopped")


async def _reload_on(hangup: asyncio.Event, service: Service[Any]) -> None:
    while True:
        await hangup.wait()
        hangup.clear()
        with suppress(ConfigError):  # It is logged, and stays in the health report.
            await service.reload()


async def _keep_status(service: Service[Any]) -> None:
    while True:
        service.notifier.status(summary(service))
        await asyncio.sleep(TICK)
