"""The `http` section."""

from dataclasses import dataclass, field

from aismixer.config.endpoints import Listening
from aismixer.config.extras import require
from aismixer.config.faults import Faults
from aismixer.config.section import DERIVED
from aismixer.config.values import IpAddress, Port


@dataclass(frozen=True, kw_only=True)
class HttpSettings(Listening):
    """The `http` section, which turns the status page on."""

    kind = "http"
    role = "status page"
    protocol = "tcp"

    id: str | None = field(default=None, metadata=DERIVED)
    listen_ip: IpAddress = "127.0.0.1"
    listen_port: Port = 8080

    def check(self, faults: Faults) -> None:
        require("web", "the status page", self.place(), faults)
