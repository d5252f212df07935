"""Listeners in, an nftables script out. Only numbers and addresses reach it, never a name."""

from collections.abc import Collection, Iterable, Iterator
from ipaddress import IPv4Address, IPv6Address, collapse_addresses, ip_address, ip_network

from aismixer.config.endpoints import Listener, host_and_port

TABLE = "inet aismixer"
SSH_PORT = 22
EVERYTHING_ELSE = "other ports"

# Naming the table first makes it exist, so that deleting it cannot fail. nft runs a script as one
# transaction, so no packet meets a half-made table.
REMOVAL = f"table {TABLE}\ndelete table {TABLE}\n"

_ESSENTIALS = (
    "ct state established,related accept",
    "meta nfproto ipv4 udp sport 67 udp dport 68 accept",
    "ip6 saddr fe80::/10 udp dport 546 accept",
    "udp dport 5353 accept",
    "ip protocol igmp accept",
    "icmp type { echo-request, destination-unreachable, time-exceeded, parameter-problem } accept",
    "icmpv6 type { echo-request, destination-unreachable, packet-too-big, time-exceeded,"
    " parameter-problem, mld-listener-query, nd-router-advert, nd-neighbor-solicit,"
    " nd-neighbor-advert } accept",
)


def script(
    listeners: Iterable[Listener],
    default_deny: bool = False,
    ssh_ports: Collection[int] = (SSH_PORT,),
) -> str:
    """Replaces our table, and touches no other."""
    rules = ['iif "lo" accept', f"tcp dport {_set(sorted(ssh_ports))} accept"]
    rules += guards(listeners)
    if default_deny:
        rules += [*_ESSENTIALS, f'counter drop comment "{EVERYTHING_ELSE}"']
    body = "".join(f"        {rule}\n" for rule in rules)
    return (
        f"{REMOVAL}table {TABLE} {{\n"
        "    chain input {\n"
        "        type filter hook input priority filter; policy accept;\n"
        f"{body}"
        "    }\n"
        "}\n"
    )


def guards(listeners: Iterable[Listener]) -> list[str]:
    """The rules that depend on the config. Their order in the file makes no difference."""
    ordered = sorted(listeners, key=lambda each: (each.port, each.protocol, each.ip))
    return [rule for listener in ordered for rule in _guard(listener)]


def _guard(listener: Listener) -> Iterator[str]:
    protocol, port = listener.protocol, listener.port
    for address in _addresses(listener):
        ip = "ip" if address.version == 4 else "ip6"
        to = f"meta nfproto ipv{address.version}" if int(address) == 0 else f"{ip} daddr {address}"
        ours = f"{to} {protocol} dport {port}"
        if listener.allow_from is None:
            yield f"{ours} accept"
            continue
        # Rebuilt from numbers, as an IPv6 scope is free text. nft refuses ranges that overlap.
        allowed = [
            ip_network((network.network_address.packed, network.prefixlen))
            for network in listener.allow_from
            if network.version == address.version
        ]
        if allowed:
            merged = collapse_addresses(allowed)  # type: ignore[type-var]  # One family.
            yield f"{ours} {ip} saddr {_set(merged)} accept"
        yield f'{ours} counter drop comment "{protocol} {host_and_port(str(address), port)}"'


def _addresses(listener: Listener) -> list[IPv4Address | IPv6Address]:
    """Where it can be reached from outside, which for loopback is nowhere."""
    address = ip_address(ip_address(listener.ip).packed)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if listener.dual_stack and address == IPv6Address(0):
        return [IPv4Address(0), address]
    return [] if address.is_loopback else [address]


def _set(members: Iterable[object]) -> str:
    return f"{{ {', '.join(map(str, members))} }}"
