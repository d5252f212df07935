"""Parses wireguard.conf, in the format of wg-quick. No error message quotes a line or a key.

Only what a tunnel to one peer needs is kept. So no command in the file is ever run, and it cannot
take over the station's default route or its name servers.
"""

import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_interface
from pathlib import Path
from typing import Any, NamedTuple

from aismixer.appliance import text
from aismixer.appliance.settings import Interface
from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.endpoints import host_and_port
from aismixer.config.faults import Faults, Place

STORED_AS = "wireguard.conf"
"""The name of the file among the system's settings. It is empty while there is no tunnel."""
_MAX_LIST = 64
_IGNORED = ("dns", "fwmark", "listenport", "saveconfig", "table")
_COMMANDS = ("preup", "postup", "predown", "postdown")


@dataclass(frozen=True, kw_only=True)
class Tunnel:
    private_key: str = field(repr=False)
    addresses: tuple[Interface, ...]
    mtu: int = 1280
    """This is the least that IPv6 allows, and passes through any mobile network."""
    peer_key: str
    preshared_key: str | None = field(default=None, repr=False)
    endpoint: tuple[str, int]
    allowed: tuple[IPv4Network | IPv6Network, ...]
    keepalive: int = 25
    """Behind a carrier's NAT, a station can be reached only while it keeps sending."""

    def in_words(self) -> str:
        addresses = ", ".join(str(address.ip) for address in self.addresses)
        return f"{addresses}, through {host_and_port(*self.endpoint)}"

    def as_text(self) -> str:
        addresses = ", ".join(map(str, self.addresses))
        own = f"Address = {addresses}\nMTU = {self.mtu}\n"
        return self.for_wg(own) + f"Endpoint = {host_and_port(*self.endpoint)}\n"

    def for_wg(self, more_of_interface: str = "") -> str:
        """What `wg setconf` takes. The endpoint is left out, as its name may not resolve yet."""
        preshared = f"PresharedKey = {self.preshared_key}\n" if self.preshared_key else ""
        return (
            f"[Interface]\nPrivateKey = {self.private_key}\n{more_of_interface}"
            f"[Peer]\nPublicKey = {self.peer_key}\n{preshared}"
            f"AllowedIPs = {', '.join(map(str, self.allowed))}\n"
            f"PersistentKeepalive = {self.keepalive}\n"
        )


def _key(node: Node) -> str:
    with suppress(ValueError):
        if len(b64decode(str(node.value), validate=True)) == 32:
            return str(node.value)
    node.refuse(f"{node.name} must be 44 characters that end in =; copy it again")


def _addresses(node: Node) -> tuple[Interface, ...]:
    words = re.findall(r"[^\s,]+", str(node.value))
    with suppress(ValueError):
        if 0 < len(words) <= _MAX_LIST and "%" not in str(node.value):
            return tuple(map(ip_interface, words))
    node.refuse(f"{node.name} must be up to {_MAX_LIST} addresses, such as 10.8.0.2/24")


def _networks(node: Node) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(address.network for address in _addresses(node))


def _endpoint(node: Node) -> tuple[str, int]:
    if not (found := re.fullmatch(r"(?:\[([^%]+)\]|([^:%]+)):([0-9]{1,5})", str(node.value))):
        node.refuse(f"{node.name} must be a host and a port, such as vpn.example.net:51820")
    host = Node(found[1] or found[2], f"{node.name}'s host", node.place, node.folder)
    port = Node(found[3], f"{node.name}'s port", node.place, node.folder)
    return values.host(host), values.integer(1, 65535)(port)


def _keepalive(node: Node) -> int:
    seconds = 0 if node.value == "off" else values.integer(0, 65535)(node)
    return min(seconds, 60) or Tunnel.keepalive


class _Key(NamedTuple):
    section: str
    name: str
    field: str
    read: Callable[[Node], Any]
    is_needed: bool = True


_KEYS = (
    _Key("Interface", "PrivateKey", "private_key", _key),
    _Key("Interface", "Address", "addresses", _addresses),
    _Key("Interface", "MTU", "mtu", values.integer(1280, 1500), is_needed=False),
    _Key("Peer", "PublicKey", "peer_key", _key),
    _Key("Peer", "PresharedKey", "preshared_key", _key, is_needed=False),
    _Key("Peer", "Endpoint", "endpoint", _endpoint),
    _Key("Peer", "AllowedIPs", "allowed", _networks),
    _Key("Peer", "PersistentKeepalive", "keepalive", _keepalive, is_needed=False),
)


def read(data: bytes, name: str) -> Tunnel | None:
    """None if the file has only comments, which turns the tunnel off. Raises ConfigError."""
    faults = Faults()
    given = _entries(data, name, faults)
    if not given and not faults:
        return None
    found = {}
    for key in _KEYS:
        if nodes := given.get(key):
            with faults.collecting():
                found[key.field] = _value(key, nodes)
        elif key.is_needed:
            faults.add(Place(name), f"[{key.section}] needs {key.name}; give it a value")
    faults.raise_any()
    return Tunnel(**found)


def load(settings_dir: Path) -> Tunnel | None:
    path = settings_dir / "system" / STORED_AS
    return read(path.read_bytes(), str(path)) if path.exists() else None


def _value(key: _Key, nodes: list[Node]) -> Any:
    if key.read in (_addresses, _networks):  # A list may be spread over several lines.
        joined = ",".join(str(node.value) for node in nodes)
        return key.read(Node(joined, key.name, nodes[0].place, Path()))
    if len(nodes) > 1:
        nodes[1].refuse(f"{key.name} is given twice; a station has one tunnel, to one peer")
    return key.read(nodes[0])


def _entries(data: bytes, name: str, faults: Faults) -> dict[_Key, list[Node]]:
    known = {(f"[{key.section}]".lower(), key.name.lower()): key for key in _KEYS}
    given: dict[_Key, list[Node]] = {}
    section = ""
    for place, line in text.content_lines(data, name):
        word, _, value = (part.strip() for part in line.partition("#")[0].partition("="))
        if (word := word.lower()) in ("[interface]", "[peer]"):
            section = word
        elif key := known.get((section, word)):
            given.setdefault(key, []).append(Node(value, key.name, place, Path()))
        elif word in _COMMANDS:
            faults.add(place, "a station runs no commands from this file; remove this line")
        elif word not in _IGNORED:
            faults.add(place, "this is no setting of this section, or the line above is broken")
    return given
