"""How `systemctl reload` reaches the mixer, and learns the outcome.

A signal brings no answer, and the edit that is being loaded may have moved the control socket or
turned it off. So the unit has a socket of its own: to connect is to ask for a reload.
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from aismixer.config.control import UnixControl
from aismixer.config.faults import ConfigError
from aismixer.config.load import Setup
from aismixer.net.unix_socket import listening
from aismixer.operations import Operations
from aismixer.system.firewall import kernel

SOCKET = Path("/run/aismixer/reload.sock")
TIMEOUT = 120.0
_DONE = b"reloaded\n"


class UnitReloads:
    """The mixer's end of the unit's socket."""

    def __init__(self, path: Path = SOCKET) -> None:
        self._path = path
        self._unit_is_asking = False

    @asynccontextmanager
    async def answering(self, mixer: Operations) -> AsyncIterator[None]:
        settings = UnixControl(enabled=True, socket_path=self._path, socket_mode=0o600)
        with listening(settings) as listener:

            async def answer(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                with closing(writer), suppress(ConfigError):  # The mixer has logged why.
                    self._unit_is_asking = True
                    try:
                        await mixer.reload()
                    finally:
                        self._unit_is_asking = False
                    writer.write(_DONE)

            with closing(await asyncio.start_unix_server(answer, sock=listener)):
                yield

    def stale_rules(self, setup: Setup) -> str | None:
        """Return a note if a reload has left the firewall's rules out of date.

        Only `systemctl reload` loads new rules, and a signal or the control socket does not.
        """
        record = kernel.last_loaded()
        if self._unit_is_asking or record is None or record.matches(setup.listeners):
            return None
        return "the firewall still has the old ports and senders; sudo systemctl reload aismixer"


def ask(path: Path = SOCKET) -> bool:
    """Ask the mixer to reload, and return whether it has accepted the config. Raises OSError."""
    with socket.socket(socket.AF_UNIX) as sock:
        sock.settimeout(TIMEOUT)
        sock.connect(str(path))
        return sock.recv(len(_DONE)) == _DONE
