"""The `admin` section."""

from dataclasses import dataclass, field
from pathlib import Path

from aismixer.config.endpoints import Listening
from aismixer.config.one_key import top_level_entries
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


def read_admin_alone(data: bytes, config: Path) -> AdminSettings | None:
    """Read only the `admin` section, and return None if the page is off.

    This raises ConfigError for a fault in that section, but not for one elsewhere: the page is
    needed most when the rest of the config is wrong.
    """
    node = top_level_entries(data, config, ["admin"]).get("admin")
    return AdminSettings.read(node) if node and node.value not in (None, "") else None
