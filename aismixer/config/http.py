"""The `http` section."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from aismixer.config.endpoints import Listening
from aismixer.config.extras import require
from aismixer.config.faults import Faults
from aismixer.config.section import DERIVED, Section
from aismixer.config.values import IpAddress, Port, matching

_TILE_URL = r"https?://(\{s\}\.)?[A-Za-z0-9.-]+(:[0-9]{1,5})?/[!#-~]{1,1000}"
_tile_url = matching(_TILE_URL, 'in quotes, like "https://tiles.example.net/{z}/{x}/{y}.png"')
_PLACEHOLDER = re.compile(r"\{([^}]*)\}")


@dataclass(frozen=True, kw_only=True)
class TileSettings(Section):
    """The `tiles` of the `http` section, which the browser fetches as the map's background."""

    url: Annotated[str, _tile_url]
    attribution: str

    @property
    def origin(self) -> str:
        """The scheme and the host, as a content security policy names them."""
        return "/".join(self.url.split("/")[:3]).replace("{s}", "*")

    def check(self, faults: Faults) -> None:
        named = {name.replace("-y", "y") for name in _PLACEHOLDER.findall(self.url)}
        if named - {"s", "r"} != {"x", "y", "z"}:
            message = "url must have {z}, {x} and {y}, and may have {s} and {r}; fill in any other"
            faults.add(self.place("url"), message)


@dataclass(frozen=True, kw_only=True)
class HttpSettings(Listening):
    """The `http` section, which turns the status page on."""

    kind = "http"
    role = "status page"
    protocol = "tcp"

    id: str | None = field(default=None, metadata=DERIVED)
    listen_ip: IpAddress = "127.0.0.1"
    listen_port: Port = 8080
    tiles: TileSettings | None = None

    def check(self, faults: Faults) -> None:
        require("web", "the status page", self.place(), faults)
