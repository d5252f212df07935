"""Runs a service as the whole process, under its signals and systemd."""

import asyncio
import faulthandler
import gc
import logging
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress

from aismixer import __version__
from aismixer.config.faults import ConfigError
from aismixer.net.sockets import BindError
from aismixer.runtime.service import TICK, Service

log = logging.getLogger(__name__)
Attachment = Callable[[Service], AbstractAsyncContextManager[object]]
"""Something that lives beside a running service, such as its control socket."""


def serve(make: Callable[[], Service], *attachments: Attachment) -> None:
    """Run the service that `make` gives, until SIGTERM or SIGINT."""
    faulthandler.enable()  # A missed watchdog sends SIGABRT, and this then shows where we hung.
    try:
        asyncio.run(_serve(make, attachments))
    except (BindError, ConfigError):
        raise
    except Exception:  # Python's own traceback would reach the journal at too low a priority.
        log.critical("stopping, because of a bug", exc_info=True)
        raise SystemExit(1) from None


async def _serve(make: Callable[[], Service], attachments: tuple[Attachment, ...]) -> None:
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
        status = supervisor.start("status", lambda: _keep_status(service))
        supervisor.start(
            "watchdog", lambda: notifier.feed_watchdog(service.context.fan_in.is_making_progress)
        )
        gc.freeze()  # What exists by now lives for ever, so the collector need not scan it.
        notifier.send("READY=1")
        titles = [component.title for component in service.components]
        log.info("aismixer %s is running: %s", __version__, ", ".join(titles) or "nothing to do")
        await supervisor.wait()
        supervisor.retire(status)
        notifier.send("STOPPING=1")
        notifier.status("stopped")
    log.info("stopped")


async def _reload_on(hangup: asyncio.Event, service: Service) -> None:
    while True:
        await hangup.wait()
        hangup.clear()
        with suppress(ConfigError):  # It is logged, and stays in the health report.
            await service.reload()


async def _keep_status(service: Service) -> None:
    while True:
        service.notifier.status(service.assess().summary)
        await asyncio.sleep(TICK)
