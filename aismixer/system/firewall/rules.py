"""Generates an nftables script from the mixer's listeners.

Only numbers, addresses and plain interface names are copied from the config into the script, never
free text.
"""

from collections.abc import Collection, Iterable, Iterator
from ipaddress import IPv4Address, IPv6Address, collapse_addresses, ip_address, ip_network

from aismixer.config.endpoints import Listener, host_and_port
from aismixer.config.interfaces import PLAIN_NAME

TABLE = "inet aismixer"
SSH_PORT = 22
EVERYTHING_ELSE = "other ports"

# Declaring the table creates it if it is missing, so the deletion cannot fail. nft runs a script as
# one transaction, so no packet is ever checked against a half-built table.
REMOVAL = f"table {TABLE}\ndelete table {TABLE}\n"

# Default-deny still accepts replies to our own traffic, DHCP, mDNS and essential ICMP. It also
# accepts IGMP and MLD queries, as a switch stops sending a group to a member that does not answer.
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
    """Return a script that replaces our table and leaves all other tables alone."""
    rules = ['iif "lo" accept', f"tcp dport {_nft_set(sorted(ssh_ports))} accept"]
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
    """Return the rules for the listeners, sorted so that reordering the config changes nothing."""
    ordered = sorted(listeners, key=lambda x: (x.port, x.protocol, x.ip, x.interface or ""))
    return [rule for listener in ordered for rule in _listener_rules(listener)]


def _listener_rules(listener: Listener) -> Iterator[str]:
    protocol, port = listener.protocol, listener.port
    # A name that nft cannot quote is left out. The socket still hears only its own interface.
    interface = listener.interface if PLAIN_NAME.fullmatch(listener.interface or "") else None
    for address in _external_addresses(listener):
        ip = "ip" if address.version == 4 else "ip6"
        to = f"meta nfproto ipv{address.version}" if int(address) == 0 else f"{ip} daddr {address}"
        match = f"{to} {protocol} dport {port}"
        label = f"{protocol} {host_and_port(str(address), port)}"
        if interface:  # Unlike iif, iifname matches an adapter that is plugged in later.
            match, label = f'iifname "{interface}" {match}', f"{label} on {interface}"
        if listener.allow_from is None:
            yield f"{match} accept"
            continue
        # Rebuilding each network from its bytes drops any IPv6 scope, which is free text.
        # The networks are then merged, because nft refuses ranges that overlap.
        allowed = [
            ip_network((network.network_address.packed, network.prefixlen))
            for network in listener.allow_from
            if network.version == address.version
        ]
        if allowed:
            merged = collapse_addresses(allowed)  # type: ignore[type-var]  # Same IP version.
            yield f"{match} {ip} saddr {_nft_set(merged)} accept"
        yield f'{match} counter drop comment "{label}"'


def _external_addresses(listener: Listener) -> list[IPv4Address | IPv6Address]:
    """Return the addresses at which other machines can reach a listener: none, for loopback."""
    address = ip_address(ip_address(listener.ip).packed)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if listener.dual_stack and address == IPv6Address(0):
        return [IPv4Address(0), address]
    return [] if address.is_loopback else [address]


def _nft_set(members: Iterable[object]) -> str:
    return f"{{ {', '.join(map(str, members))} }}"
