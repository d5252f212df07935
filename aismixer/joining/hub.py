"""A hub's side of joining: it checks a request, and has the station's key authorised.

The installed mixer may not write to its settings. It passes each valid request to
aismixer-enrol.socket, whose service checks it again and can do nothing else.
"""

import os
import socket
from pathlib import Path

from aismixer.joining.invitations import Invitations
from aismixer.joining.wire import MAX_LINE, JoinRequest, Refusal, parse_answer

ENROL_SOCKET = Path("/run/aismixer-enrol.sock")
_ENROL_TIME = 60.0
WRONG_A_MINUTE = 5
MAX_ADDRESSES = 4096


class WrongCodes:
    """Limits each address to a few wrong codes a minute, so that none can keep the others out."""

    def __init__(self) -> None:
        self._by_address: dict[str, int] = {}
        self._began = 0.0

    def may_try(self, address: str, now: float) -> bool:
        if now - self._began >= 60:
            self._by_address, self._began = {}, now
        if address not in self._by_address:
            return len(self._by_address) < MAX_ADDRESSES
        return self._by_address[address] < WRONG_A_MINUTE

    def note(self, address: str) -> None:
        self._by_address[address] = self._by_address.get(address, 0) + 1

    def forgive(self, address: str) -> None:
        """Take back the last `note` of this address, since its code has proved right."""
        self._by_address[address] = max(0, self._by_address.get(address, 0) - 1)


def admit(stations_file: Path, request: JoinRequest, now: float) -> str | Refusal:
    """Authorise a station and return its name, or else return why it is refused.

    This blocks, and raises ConfigError or OSError.
    """
    invitations = Invitations(stations_file)
    found = invitations.judge(request, now)
    if isinstance(found, Refusal):
        return found
    if os.access(stations_file.parent, os.W_OK):
        return invitations.claim(request, now)
    with socket.socket(socket.AF_UNIX) as sock, sock.makefile("rb") as lines:
        sock.settimeout(_ENROL_TIME)
        try:
            sock.connect(str(ENROL_SOCKET))
            sock.sendall(request.as_line())
            return parse_answer(lines.readline(MAX_LINE))
        except (OSError, ValueError) as error:
            raise OSError(
                f"{stations_file.parent} is read-only, and {ENROL_SOCKET} does not answer"
            ) from error
