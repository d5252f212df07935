"""The keys of a forwarder with `type: http`.

A URL's path or query may be a secret, and people paste a token where its file's name belongs. So no
error here quotes a value, and the forwarder is shown only by its host and port.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import urlsplit

from aismixer.config import values
from aismixer.config.document import Node, read_file
from aismixer.config.endpoints import Dialling
from aismixer.config.faults import ConfigError, Fault, Faults
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.secrets import Certificates
from aismixer.config.section import DERIVED

_DEFAULT_PORTS = {"http": 80, "https": 443}
_URL_CHARACTERS = re.compile(r"[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%-]{1,4096}")
_TOKEN = re.compile(r"[!-~]{1,8000}")


class Url(NamedTuple):
    """A URL that has been checked. Only `text` can hold a secret."""

    text: str
    is_tls: bool
    host: str
    port: int


def _url(node: Node) -> Url:
    typed = node.value.strip() if isinstance(node.value, str) else ""
    if not typed.lower().startswith(("http://", "https://")):
        node.refuse("url must start with https:// or http://, like https://api.example.net/ais")
    if not _URL_CHARACTERS.fullmatch(typed):
        node.refuse("url is too long, or has a space, a '#' or the like; percent-encode that")
    try:
        parts = urlsplit(typed)
        if "@" in parts.netloc:
            node.refuse("url cannot hold a user name or a password; use token_file")
        port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
        host = _host(replace(node, value=parts.hostname))
    except ValueError:
        host, port = None, 0
    if not host or not port:
        node.refuse("url has no valid host and port; an IPv6 address goes in square brackets")
    return Url(parts.geturl(), parts.scheme == "https", host, port)


def _host(node: Node) -> str | None:
    """None for what is no host, and for an address with an interface, which aiohttp cannot dial."""
    try:
        host = values.host(node)
    except ConfigError:
        return None
    return None if "%" in host else host


def _token(node: Node) -> str:
    advice = "token_file must name a file that holds the token"
    try:
        path = values.path(node)
    except ConfigError:
        raise ConfigError(Fault(node.place, advice)) from None
    try:
        token = read_file(path, node.place).decode("utf-8-sig", "replace").strip()
    except ConfigError as error:
        problem = error.faults[0].message.replace(str(path), "this file")
    else:
        if _TOKEN.fullmatch(token):
            return token
        problem = "save it alone on one line, as ASCII, without the word Bearer"
    node.refuse(f"{advice}; {problem}")


@dataclass(frozen=True, kw_only=True)
class HttpForwarder(ForwarderSettings, Dialling):
    """A forwarder with `type: http`. Its `host` and `port` are taken from its `url`."""

    kind = "http"
    protocol = "tcp"

    url: Annotated[Url, _url] = field(repr=False)
    host: str = field(metadata=DERIVED)
    port: int = field(metadata=DERIVED)
    interval: Annotated[float, values.duration(0.1, 3600)] = 10.0
    max_age: values.Seconds | None = 300.0
    token_file: Annotated[str, _token] | None = field(default=None, repr=False)
    """The token itself, so that a reload notices a change."""
    ca_file: Certificates | None = field(default=None, repr=False)

    @classmethod
    def from_values(cls, node: Node, found: dict[str, Any]) -> Self:
        return cls(node=node, host=found["url"].host, port=found["url"].port, **found)

    @property
    def identity(self) -> tuple[object, ...]:
        """A new token keeps the messages that wait for it. A batch cannot mix two formats."""
        return type(self), self.url, self.source_ip, self.ca_file, self.format

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.ca_file and not self.url.is_tls:
            faults.add(self.place("ca_file"), "ca_file is of no use without TLS; use an https url")
        if self.token_file and not self.url.is_tls and not self._is_loopback():
            message = "the token would cross the network unencrypted; use an https url"
            faults.add(self.place("token_file"), message)
        if self.max_age and self.max_age <= self.interval:
            message = (
                f"messages would pass max_age ({self.max_age:g} s) while they wait for interval "
                f"({self.interval:g} s); raise max_age, or shorten interval"
            )
            faults.add(self.place("max_age" if self.gives("max_age") else "interval"), message)

    def _is_loopback(self) -> bool:
        return self.host == "localhost" if self.is_named else ip_address(self.host).is_loopback

    @classmethod
    def _report_unknown(cls, given: Mapping[str, Node], faults: Faults) -> set[str]:
        """Without its quotes, or the space before it, part of a URL can be read as a key."""
        known, quotable = cls.keys(), {}
        for key, node in given.items():
            if key in known or (node.value and re.fullmatch(r"[\w-]+", key)):
                quotable[key] = node
            else:
                fix = "put the url in quotes, and a space after each key's colon"
                faults.add(node.place, f"this line has an unknown key; {fix}")
        return super()._report_unknown(quotable, faults)
