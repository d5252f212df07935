"""The `admin` section."""

from dataclasses import dataclass, field

from aismixer.config.endpoints import Listening
from aismixer.config.section import DERIVED
from aismixer.config.values import Host, IpAddress, Port


@dataclass(frozen=True, kw_only=True)
class AdminSettings(Listening):
    """The `admin` section, which turns the set-up page on. The mixer does not open its port."""

    kind = "admin"
    role = "set-up page"
    protocol = "tcp"

    id: str | None = field(default=None, metadata=DERIVED)
    listen_ip: IpAddress = "127.0.0.1"
    listen_port: Port = 8443
    host_names: tuple[Host, ...] = ()
    """The names by which it may be reached, besides an address and this machine's own name."""
