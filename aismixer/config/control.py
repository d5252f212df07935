"""The `control` section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from aismixer.config.faults import Faults
from aismixer.config.section import Section
from aismixer.config.values import file_mode, integer

DEFAULT_SOCKET = Path("/run/aismixer/control.sock")
_MAX_SOCKET_PATH = 107


@dataclass(frozen=True, kw_only=True)
class UnixControl(Section):
    """The `control.unix` section, which configures the socket that aismixerctl connects to."""

    enabled: bool = False
    socket_path: Path = DEFAULT_SOCKET
    socket_mode: Annotated[int, file_mode] = 0o660
    max_request_bytes: Annotated[int, integer(1, 16 << 20)] = 1 << 20

    def check(self, faults: Faults) -> None:
        if self.enabled and len(bytes(self.socket_path)) > _MAX_SOCKET_PATH:
            message = f"a socket's path takes at most {_MAX_SOCKET_PATH} bytes; use a shorter one"
            faults.add(self.place("socket_path"), message)


_UNIX = UnixControl()


@dataclass(frozen=True, kw_only=True)
class Control(Section):
    """The `control` section, which configures how a running mixer is managed."""

    unix: UnixControl = _UNIX
