"""Parses settings.txt, which consists of `key = value` lines.

The file is not YAML, because a password must be taken as typed, whatever punctuation it has. No
error message quotes a password, or a line that could contain one.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from pathlib import Path
from typing import Annotated

from aismixer.appliance import text
from aismixer.appliance.update_settings import UpdateSettings, Window, read_url, read_window
from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.faults import Faults, Place
from aismixer.config.section import Section
from aismixer.system.passwords import weakness_of

STORED = "(stored)"
"""This replaces a password in settings.txt once it is imported, and means "keep that password"."""

Interface = IPv4Interface | IPv6Interface
_SECRETS = ("wifi_password", "console_password", "admin_password")
_ASSIGNMENT = re.compile(r"([A-Za-z][\w -]{0,39}?)\s*[=:]\s*(.*)")
_MAX_LIST = 16


def _verbatim(pattern: str, what: str) -> Callable[[Node], str]:
    """Make a reader for Wi-Fi names and passwords, which keeps their spaces.

    The pattern is matched against the UTF-8 bytes, so its lengths count bytes.
    """

    def read(node: Node) -> str:
        typed = str(node.value)
        if re.fullmatch("[“‘„].*[“”’]", typed):
            node.refuse(f'{node.name} is in curly quotes; use straight ones (") or none')
        if not typed.isprintable():
            node.refuse(f"{node.name} has an invisible character; retype it")
        if not re.fullmatch(pattern.encode(), typed.encode()):
            node.refuse(f"{node.name} must be {what}")
        return typed

    return read


def _admin_password(node: Node) -> str:
    typed = _verbatim(".+", "given")(node)
    if typed != STORED and (weakness := weakness_of(typed)):
        node.refuse(f"{node.name} cannot be used: {weakness}")
    return typed


def _list_of(read_one: Callable[[Node], str]) -> Callable[[Node], tuple[str, ...]]:
    """Make a reader for several values separated by spaces, commas or semicolons."""

    def read(node: Node) -> tuple[str, ...]:
        words = re.findall(r"[^\s,;]+", str(node.value))
        if len(words) > _MAX_LIST:
            node.refuse(f"{node.name} takes at most {_MAX_LIST} values")
        return tuple(read_one(replace(node, value=word)) for word in words)

    return read


def _hostname(node: Node) -> str:
    what = "up to 63 letters, digits and hyphens, such as pier-4"
    pattern = r"(?ai)(?!localhost$)[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.local)?"
    return values.matching(pattern, what)(node).lower().removesuffix(".local")


def _country(node: Node) -> str:
    code = values.matching("[A-Za-z]{2}", "two letters, such as DE or US")(node).upper()
    return node.expected("GB, for the United Kingdom") if code == "UK" else code


def _without_scope(read: Callable[[Node], str]) -> Callable[[Node], str]:
    """Wrap a reader so that it refuses an IPv6 scope, the part of an address after `%`.

    A scope is free text, which must not be copied into the system's config files.
    """
    return lambda node: node.expected("without a %") if "%" in str(node.value) else read(node)


def _interface(node: Node) -> Interface:
    what = "an address with the length of its network, such as 192.168.1.50/24"
    try:
        found = ip_interface(values.matching(r"[^%/]+/[0-9.]+", what)(node))
    except ValueError:
        node.expected(what)
    ip, network = found.ip, found.network
    is_network_or_broadcast = network.num_addresses > 2 and ip in (network[0], network[-1])
    if is_network_or_broadcast or ip.is_loopback or ip.is_multicast or ip.is_unspecified:
        node.expected("an address that one machine can have, such as 192.168.1.50/24")
    return found


def _usb_id(node: Node) -> str:
    what = "a USB id as lsusb shows it, such as 12d1:1506"
    return values.matching("[0-9A-Fa-f]{4}:[0-9A-Fa-f]{4}", what)(node).lower()


_ip = _without_scope(values.ip_address)
WifiName = Annotated[str, _verbatim(".{1,32}", "at most 32 bytes long")]
WifiPassword = Annotated[str, _verbatim(".{8,63}|[0-9A-Fa-f]{64}", "8 to 63 characters long")]
ConsolePassword = Annotated[str, _verbatim(".{8,128}", "8 to 128 characters long")]


@dataclass(frozen=True, kw_only=True)
class Settings(Section):
    """The keys of settings.txt, which configure the operating system and not the mixer."""

    hostname: Annotated[str, _hostname] = "aismixer"
    wifi_name: WifiName | None = None
    wifi_password: WifiPassword | None = field(default=None, repr=False)
    wifi_country: Annotated[str, _country] | None = None
    ethernet_address: Annotated[Interface, _interface] | None = None
    wifi_address: Annotated[Interface, _interface] | None = None
    gateway: Annotated[str, _ip] | None = None
    dns: Annotated[tuple[str, ...], _list_of(_ip)] = ()
    ntp_server: Annotated[tuple[str, ...], _list_of(_without_scope(values.host))] = ()
    console_password: ConsolePassword | None = field(default=None, repr=False)
    admin_password: Annotated[str, _admin_password] | None = field(default=None, repr=False)
    modems: Annotated[tuple[str, ...], _list_of(_usb_id)] = ()
    update_url: Annotated[str, read_url] | None = field(default=None, repr=False)
    update_window: Annotated[Window, read_window] | None = None

    def check(self, faults: Faults) -> None:
        needs = [
            ("wifi_name", "wifi_country"),
            ("wifi_password", "wifi_name"),
            ("wifi_address", "wifi_name"),
            ("update_window", "update_url"),
        ]
        for key, other in needs:
            if getattr(self, key) and not getattr(self, other):
                faults.add(self.place(key), f"{key} needs {other} too; give it a value")
        if self.gateway and not any(map(self.reaches_gateway, self.addresses)):
            message = "gateway must be another machine in the network of a fixed address"
            faults.add(self.place("gateway"), f"{message}; check both, or leave them to DHCP")
        if self.gateway and not self.dns:
            message = f"without DHCP, names need a server; give one, such as dns = {self.gateway}"
            faults.add(self.place("gateway"), message)

    @property
    def updates(self) -> UpdateSettings:
        return UpdateSettings(self.update_url, self.update_window)

    @property
    def addresses(self) -> list[Interface]:
        """The fixed addresses of the Ethernet and Wi-Fi interfaces, where they are set."""
        return [address for address in (self.ethernet_address, self.wifi_address) if address]

    def reaches_gateway(self, address: Interface) -> bool:
        """Return whether the gateway is another machine on the same link as `address`."""
        if not self.gateway:
            return False
        gateway = ip_address(self.gateway)
        return gateway != address.ip and (
            gateway in address.network
            or (gateway.is_link_local and gateway.version == address.version == 6)
        )


def read(data: bytes, name: str) -> Settings:
    """Parse the content of the file called `name`. Raises ConfigError if it has faults."""
    entries: dict[str, Node] = {}
    faults = Faults()
    for place, line in text.content_lines(data, name):
        key, value = _parse(line)
        if not key:
            faults.add(place, "this line must read 'key = value', or start with # as a comment")
        elif key not in entries or not entries[key].value:
            entries[key] = Node(value, key, place, Path())
        elif value:
            first = entries[key].place.line
            faults.add(place, f"{key} is given twice, first on line {first}; keep one")
    with faults.collecting():
        settings = Settings.read(Node(entries, name, Place(name), Path()))
    faults.raise_any()
    return settings


def read_typed(typed: Mapping[str, str]) -> Settings:
    """Parse the fields of a form. Raises ConfigError, with a key as each fault's file name."""
    entries = {key: Node(value, key, Place(key), Path()) for key, value in typed.items()}
    return Settings.read(Node(entries, "the form", Place(), Path()))


def digest_without_admin_password(data: bytes, name: str) -> str:
    """Return a digest of the file that stays the same if only `admin_password` changes."""
    lines = [line.strip() for line in text.split(data, name) if _parse(line)[0] != "admin_password"]
    return hashlib.sha256("\n".join(filter(None, lines)).encode()).hexdigest()


def without_secrets(data: bytes, name: str) -> bytes:
    """Return the file with each password replaced by `STORED`, or unchanged if it has none."""
    lines = text.split(data, name)
    cleaned = [
        f"{key} = {STORED}" if key in _SECRETS and value not in ("", STORED) else line
        for line, (key, value) in zip(lines, map(_parse, lines), strict=True)
    ]
    return data if cleaned == lines else "\r\n".join(cleaned).encode()


def keys_given(data: bytes, name: str) -> set[str]:
    """Return the keys that have a value."""
    return {key for key, value in map(_parse, text.split(data, name)) if value}


def with_defaults(data: bytes, name: str, defaults: Mapping[str, str]) -> bytes:
    """Return the file with these values for the keys that have none, on their own lines if any."""
    original, given = text.split(data, name), keys_given(data, name)
    lines = original.copy()
    for key, value in defaults.items():
        if key not in given:
            at = next((n for n, line in enumerate(lines) if _parse(line)[0] == key), len(lines))
            is_bare = _parse(f"{key} = {value}")[1] == value
            lines[at : at + 1] = [f"{key} = {value}" if is_bare else f'{key} = "{value}"']
    return data if lines == original else "\r\n".join(lines).encode()


def _parse(line: str) -> tuple[str, str]:
    """Split a line into its key and value, or return two empty strings if it has neither.

    One pair of straight quotes around the value is removed.
    """
    found = _ASSIGNMENT.fullmatch(line.strip())
    if not found:
        return "", ""
    key, value = re.sub("[ -]", "_", found[1].lower()), found[2]
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return key, value[1:-1] if is_quoted else value
