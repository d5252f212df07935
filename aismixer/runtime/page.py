"""Joins the status page to a mixer. This is imported only when `http` is set."""

import socket
import time
from typing import TYPE_CHECKING

from aismixer.config.http import HttpSettings
from aismixer.runtime import health
from aismixer.web.plot import plot
from aismixer.web.server import StatusPage
from aismixer.web.views import Json, Views

if TYPE_CHECKING:
    from aismixer.runtime.mixer import Mixer


def status_page(settings: HttpSettings, listener: socket.socket, mixer: "Mixer") -> StatusPage:
    def verdict() -> tuple[bool, str]:
        mixer.refresh(time.monotonic())
        return not health.problems(mixer), health.summary(mixer)

    def vessels() -> Json:
        antenna = mixer.setup.config.position
        return plot(mixer.vessels, antenna.position if antenna else None)

    return StatusPage(settings, listener, Views(verdict, lambda: health.report(mixer), vessels))
