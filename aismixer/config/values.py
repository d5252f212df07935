"""The types of value that a config key can take.

A reader is a function that converts a Node to a value, or raises ConfigError. Each type at the end
of this module is annotated with its reader.
"""

import ipaddress
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from aismixer.config.document import Node
from aismixer.config.path_policy import apply_path_policy
from aismixer.text import byte_size

MAX_NAME = 64
_HOST_NAME = re.compile(r"(?:[A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}\.?")
# Host names such as 192.168.1, 192.168.001.010 and 0x7f.1 are refused. They are typing mistakes,
# but the resolver would accept them as addresses.
_NUMERIC = re.compile(r"((0x[0-9a-f]+|[0-9]+)(\.|$))+", re.IGNORECASE)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def text(node: Node, what: str = "a word or a line of text") -> str:
    """Read one line of printable text, stripped. `what` describes the value in error messages."""
    if not isinstance(node.value, str):
        node.expected(what)
    if not node.value.strip().isprintable():
        node.expected(f"{what}; retype it on one line, without the invisible character")
    if re.fullmatch("[“”‘’„].*[“”‘’]", node.value):
        node.refuse(f'{node.name} is in curly quotes; use straight ones (") or none')
    return node.value.strip()


def matching(pattern: str, what: str) -> Callable[[Node], str]:
    """Make a reader for text that matches `pattern`. `what` describes it in error messages."""

    def read(node: Node) -> str:
        typed = text(node, what)
        return typed if re.fullmatch(pattern, typed) else node.expected(what)

    return read


def boolean(node: Node) -> bool:
    truth = _BOOLEANS.get(text(node, "true or false").lower())
    return node.expected("true or false") if truth is None else truth


def integer(low: int, high: int) -> Callable[[Node], int]:
    """Make a reader for a whole number from `low` to `high`, inclusive."""
    what = f"a whole number from {low} to {high}"

    def read(node: Node) -> int:
        value = int(matching(r"\+?[0-9][0-9_]{0,19}(?<!_)", what)(node).replace("_", ""))
        return value if low <= value <= high else node.expected(what)

    return read


def number(low: float, high: float) -> Callable[[Node], float]:
    """Make a reader for a decimal number from `low` to `high`, inclusive."""
    what = f"a number from {low:g} to {high:g}, with a point for decimals and no unit"

    def read(node: Node) -> float:
        value = float(matching(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)", what)(node))
        return value if low <= value <= high else node.expected(what)

    return read


def duration(low: float, high: float) -> Callable[[Node], float]:
    """Make a reader for a time from `low` to `high` seconds, which may have a unit."""
    what = f"a time from {low:g} to {high:.0f} seconds, written like 90, 2.5, 30s, 10m, 12h or 7d"

    def read(node: Node) -> float:
        typed = matching(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+) ?(s|m|min|h|d)?", what)(node)
        digits = typed.rstrip("sminhd")
        seconds = float(digits) * _SECONDS_IN[typed.removeprefix(digits)]
        return seconds if low <= seconds <= high else node.expected(what)

    return read


def size(low: int, high: int) -> Callable[[Node], int]:
    """Make a reader for a number of bytes from `low` to `high`, which may have a unit."""
    what = f"a size from {byte_size(low)} to {byte_size(high)}, written like 500MB, 2GB or 1.5GiB"

    def read(node: Node) -> int:
        typed = re.fullmatch(
            r"([0-9]{1,20}\.?[0-9]*) ?(?:([kmgt])(i?))?b?", text(node, what).lower()
        )
        if typed is None:
            node.expected(what)
        power = " kmgt".index(typed[2] or " ")
        value = int(float(typed[1]) * (1024 if typed[3] else 1000) ** power)
        return value if low <= value <= high else node.expected(what)

    return read


def ip_address(node: Node) -> str:
    what = 'an IP address, such as 127.0.0.1, 0.0.0.0 or "::"'
    try:
        return _canonical_ip(text(node, what))
    except ValueError:
        node.expected(what)


def network(node: Node) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    """Read a network in CIDR form, or one address. An IPv4-mapped network becomes IPv4."""
    what = "an IP address or a network such as 192.0.2.0/24, never a host name"
    try:
        interface = ipaddress.ip_interface(text(node, what).partition("%")[0])
    except ValueError:
        node.expected(what)
    if interface.ip != interface.network.network_address:
        node.expected(f"either the network {interface.network} or the one address {interface.ip}")
    if isinstance(interface, ipaddress.IPv6Interface) and interface.ipv4_mapped:
        return ipaddress.IPv4Network((interface.ipv4_mapped, interface.network.prefixlen - 96))
    return interface.network


def host(node: Node) -> str:
    """Read a host name or an IP address."""
    what = "a host name or an IP address, with no port and no scheme"
    typed = text(node, what)
    try:
        return _canonical_ip(typed)
    except ValueError:
        if len(typed) > 253 or not _HOST_NAME.fullmatch(typed) or _NUMERIC.fullmatch(typed):
            node.expected(what)
        return typed


def _canonical_ip(ip: str) -> str:
    """Normalise an address for comparison with peers' addresses: ::ffff:192.0.2.1 is 192.0.2.1."""
    address = ipaddress.ip_address(ip)
    return str(getattr(address, "ipv4_mapped", None) or address)


def path(node: Node) -> Path:
    """Read a path. A relative one is resolved against the node's folder."""
    return apply_path_policy(node, node.folder / matching(r".{1,1000}", "a path")(node))


def file_mode(node: Node) -> int:
    return int(matching(r"(0o?)?[0-7]{3}", 'an octal mode such as "0660"')(node), 8)


name = matching(f".{{1,{MAX_NAME}}}", f"a name of 1 to {MAX_NAME} characters")
station_name = matching(
    f"[^|]{{1,{MAX_NAME}}}", f"a name of up to {MAX_NAME} characters with no '|'"
)


def sentence_name(node: Node) -> str:
    """Read a name for `pass_through`. People copy these with their `$`, and in either case."""
    what = 'the name of a sentence other than AIS, such as RMC, GPGGA or PGRME, or "*" for all'
    return matching(r"(?i)\*|[$!]?(?!(..)?VD[MO]$)[A-Z0-9]{3,10}", what)(node).lstrip("$!").upper()


SentenceName = Annotated[str, sentence_name]
Name = Annotated[str, name]
Id = Annotated[
    str, matching(f"[^:]{{1,{MAX_NAME}}}", f"a name of up to {MAX_NAME} characters with no colon")
]
StationName = Annotated[str, station_name]
Port = Annotated[int, integer(1, 65535)]
Seconds = Annotated[float, duration(0.01, 604800)]
IpAddress = Annotated[str, ip_address]
Network = Annotated[ipaddress.IPv4Network | ipaddress.IPv6Network, network]
Host = Annotated[str, host]
Latitude = Annotated[float, number(-90, 90)]
Longitude = Annotated[float, number(-180, 180)]
