"""The one thing that the installed mixer may ask of root: to authorise an invited station."""

import logging
import socket
from contextlib import suppress
from pathlib import Path

from aismixer.actions.request_line import read_request
from aismixer.clock import Clock
from aismixer.config.faults import ConfigError
from aismixer.joining.invitations import Invitations
from aismixer.joining.wire import MAX_LINE, JoinRequest, Refusal, answer_line
from aismixer.system import authorized_keys

log = logging.getLogger(__name__)


def enrol_one(client: socket.socket, config: Path, clock: Clock) -> None:
    """Read one request to join, check it again, and answer it. A malformed one gets no answer."""
    with suppress(OSError, ValueError):
        request = JoinRequest.parse(read_request(client, MAX_LINE, clock))
        try:
            outcome = Invitations(authorized_keys.path_for(config)).claim(request, clock.time())
        except (ConfigError, OSError) as error:
            log.error("cannot enrol a station: %s", error)
            outcome = Refusal.CANNOT_SAVE
        client.sendall(answer_line(outcome))
