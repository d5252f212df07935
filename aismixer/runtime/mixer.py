"""The mixer as a process: the service, its control socket, and its link to its systemd unit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aismixer.clock import Clock
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.core.engine import Engine
from aismixer.net import unix_socket
from aismixer.net.sockets import BindError
from aismixer.runtime.process import Attachment, serve
from aismixer.runtime.service import Service
from aismixer.system.logs import start_logging
from aismixer.system.notify import Notifier


def serve_mixer(
    config: Path, clock: Clock, engine: Engine | None = None, *, as_unit: bool = False
) -> None:
    """Run a mixer until SIGTERM or SIGINT. Raises ConfigError or BindError if it cannot start."""
    attachments: list[Attachment] = [control_socket, *([unit_socket] if as_unit else [])]
    try:
        setup = load(config)
        start_logging(clock)
        serve(lambda: Service(setup, clock, lambda: load(config), engine), *attachments)
    except (ConfigError, BindError) as error:
        # `systemctl status` shows this even to a user who may not read the journal.
        Notifier().status(str(error).partition("\n")[0])
        raise


@asynccontextmanager
async def control_socket(service: Service) -> AsyncIterator[None]:
    """Serve the control socket, if the config turns it on."""
    settings = service.setup.config.control.unix
    if not settings.enabled:
        yield
        return
    from aismixer.control.server import ControlServer

    with unix_socket.listening(settings) as listener:
        server = ControlServer(service, listener, settings.max_request_bytes)
        task = service.supervisor.start("control socket", server.run)
        try:
            yield
        finally:
            service.supervisor.retire(task)
            await asyncio.wait([task])


@asynccontextmanager
async def unit_socket(service: Service) -> AsyncIterator[None]:
    """Answer `systemctl reload`."""
    from aismixer.system.units.reload import UnitReloads

    unit = UnitReloads()
    service.reload_checks.append(unit.stale_rules)
    async with unit.answering(service):
        yield
