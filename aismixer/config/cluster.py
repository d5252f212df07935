"""The `cluster` section. People put passwords in URLs, so no message here quotes an address."""

import hashlib
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from aismixer.config import DEFAULT_PATH, values
from aismixer.config.document import Node
from aismixer.config.endpoints import Dialling, Endpoint
from aismixer.config.extras import require
from aismixer.config.faults import ConfigError, Faults
from aismixer.config.secrets import Certificates, SecretLine
from aismixer.config.section import DERIVED

NAME_PATTERN = r"[A-Za-z0-9._-]{1,64}"
MAX_SENTINELS = 9
EXAMPLE = 'cluster: {name: port, url: "redis://10.0.0.5:6379"}'
_STORE_PORT, _SENTINEL_PORT = 6379, 26379
_USES_TLS = {"redis": False, "valkey": False, "rediss": True, "valkeys": True}

_PlainName = Annotated[
    str, values.matching(NAME_PATTERN, "a name of up to 64 letters, digits, '.', '-' and '_'")
]


@dataclass(frozen=True, kw_only=True)
class Server(Dialling):
    """A store or a Sentinel."""

    kind = role = "cluster"
    protocol = "tcp"

    uses_tls: bool | None = field(default=None, metadata=DERIVED)
    """None if it was given without a scheme."""
    username: str | None = field(default=None, metadata=DERIVED)
    database: int = field(default=0, metadata=DERIVED)


def _server(node: Node, default_port: int) -> Server:
    """Reads a URL, HOST:PORT, or a section with `host` and `port`."""
    form = f'write it like "redis://10.0.0.5:{default_port}", or with rediss:// for TLS'
    if isinstance(node.value, dict) and "host" in node.value:
        port = replace(node, value=str(default_port))
        return Server.read(replace(node, value={"port": port, **node.value}))
    typed = node.value.strip() if isinstance(node.value, str) else ""
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        if parts.password is not None or "password" in parts.query:
            node.refuse("a password cannot be in a URL; put it in a file, named as password_file")
        port_number = default_port if parts.port is None else parts.port
    except ValueError:
        node.refuse(f"{node.name} has no valid host and port; {form}")
    try:
        host = values.host(replace(node, value=parts.hostname))
    except ConfigError:
        host = ""
    database = re.fullmatch(r"/?([0-9]{0,4})", parts.path)
    has_extras = parts.query or parts.fragment or not typed.isprintable()
    if not (host and port_number and database) or has_extras:
        node.refuse(f"{node.name} is not a server's address; {form}")
    if parts.scheme and parts.scheme not in _USES_TLS:
        node.refuse(f"{node.name} has the wrong scheme; {form}")
    return Server(
        node=node,
        host=host,
        port=port_number,
        uses_tls=_USES_TLS.get(parts.scheme),
        username=unquote(parts.username) if parts.username else None,
        database=int(database[1] or 0),
    )


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Endpoint):
    """The `cluster` section, which makes this hub one of several."""

    kind = role = "cluster"

    id: str | None = field(default=None, metadata=DERIVED)
    cluster_name: str = field(metadata=DERIVED)
    """The key `name`. An endpoint's own `name` is that of its row in health."""
    hub: _PlainName | None = None
    url: Annotated[Server, lambda node: _server(node, _STORE_PORT)] | None = None
    sentinels: tuple[Annotated[Server, lambda node: _server(node, _SENTINEL_PORT)], ...] = ()
    master: _PlainName | None = None
    password_file: SecretLine | None = field(default=None, repr=False)
    ca_file: Certificates | None = field(default=None, repr=False)

    @classmethod
    def read(cls, node: Node) -> Self:
        if not isinstance(node.value, dict):
            node.refuse(f"cluster must be a section, like {EXAMPLE}")
        return super().read(node)

    @classmethod
    def keys(cls) -> Mapping[str, tuple[Any, Any]]:
        return {"name": (_PlainName, MISSING), **super().keys()}

    @classmethod
    def from_values(cls, node: Node, found: dict[str, Any]) -> Self:
        found["hub"] = found.get("hub") or _default_hub_name(Path(node.place.file))
        return cls(node=node, cluster_name=found.pop("name"), **found)

    def check(self, faults: Faults) -> None:
        require("cluster", "cluster", self.place(), faults)
        servers = self.remotes
        if not servers:
            faults.add(self.place(), f"cluster needs 'url' or 'sentinels', as in {EXAMPLE}")
        elif self.url and self.sentinels:
            faults.add(self.place("url"), "the Sentinels name the store; remove url, or sentinels")
        elif len(servers) > MAX_SENTINELS:
            faults.add(self.place("sentinels"), f"list at most {MAX_SENTINELS} Sentinels")
        elif len({(each.uses_tls is True, each.username, each.database) for each in servers}) > 1:
            message = "these differ in scheme, user or database; write them all in the same way"
            faults.add(self.place("sentinels"), message)
        elif self.ca_file and not self.uses_tls:
            faults.add(self.place("ca_file"), "ca_file is of no use without TLS; write rediss://")
        elif servers[0].username and not self.password_file:
            faults.add(self.place(), "a user name in the URL needs a password_file; add one")
        if self.master and not self.sentinels:
            faults.add(self.place("master"), "master is of no use without sentinels; remove it")

    @property
    def name(self) -> str:
        return self.kind

    @property
    def hub_name(self) -> str:
        assert self.hub, "the reader fills in a default"
        return self.hub

    @property
    def master_name(self) -> str:
        return self.master or self.cluster_name

    @property
    def remotes(self) -> Sequence[Server]:
        return (self.url,) if self.url else self.sentinels

    @property
    def uses_tls(self) -> bool:
        """An address without a scheme uses TLS if there is a `ca_file`."""
        schemes = {each.uses_tls for each in self.remotes} - {None}
        return True in schemes if schemes else bool(self.ca_file)

    @property
    def address(self) -> str:
        return ", ".join(each.address for each in self.remotes)

    @property
    def identity(self) -> tuple[object, ...]:
        """A change of address or password keeps the running component and its list of hubs."""
        return type(self), self.cluster_name, self.hub


def _default_hub_name(config: Path) -> str:
    """Return the host name, with a hash of the config's path if that is not the usual one.

    The hash tells apart several hubs on one machine.
    """
    host = re.sub(r"[^A-Za-z0-9._-]", "-", socket.gethostname())[:59] or "hub"
    if config.resolve() == DEFAULT_PATH.resolve():
        return host
    return f"{host}-{hashlib.sha256(bytes(config.resolve())).hexdigest()[:4]}"
