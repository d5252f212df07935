"""Checks a peer's address against `allow_from`."""

from ipaddress import ip_address

from aismixer.config.endpoints import AllowList


def is_allowed(ip: str, allow_from: AllowList) -> bool:
    if allow_from is None:
        return True
    address = ip_address(ip)
    return any(address in network for network in allow_from)
