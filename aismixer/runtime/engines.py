"""Chooses the engine, and the way to read and send batches that comes with it."""

import logging
from typing import TYPE_CHECKING, NamedTuple

from aismixer import native
from aismixer.clock import Clock
from aismixer.config.mixer import Config
from aismixer.core.engine import Engine
from aismixer.core.python_engine import PythonEngine
from aismixer.ingress.fan_in import BATCH_FRAMES
from aismixer.net.segments import RunSender, send_runs

if TYPE_CHECKING:
    from aismixer.native.sockets import Receiver

log = logging.getLogger(__name__)


class DataPlane(NamedTuple):
    """An engine, and the socket calls around it. With no `receiver`, inputs read for themselves."""

    engine: Engine
    receiver: "Receiver | None" = None
    send_runs: RunSender = send_runs


def choose_data_plane(config: Config, clock: Clock) -> DataPlane:
    if config.uses_native_engine():
        from aismixer.native import sockets
        from aismixer.native.engine import NativeEngine

        receiver = sockets.Receiver(BATCH_FRAMES)
        return DataPlane(NativeEngine(clock.monotonic), receiver, sockets.send_runs)
    if config.engine == "auto" and native.LIBRARY.exists():
        log.warning("the compiled engine is not used: %s", native.why_unusable())
    return DataPlane(PythonEngine.on(clock))
