from ipaddress import ip_network

import pytest

from aismixer.net.access import is_allowed

SOME = (ip_network("127.0.1.0/24"), ip_network("fd00::/8"))


@pytest.mark.parametrize(
    ("ip", "allow_from", "allowed"),
    [
        ("127.0.0.1", None, True),
        ("127.0.0.1", (), False),
        ("127.0.1.255", SOME, True),
        ("127.0.2.0", SOME, False),
        ("fd00::1", SOME, True),
        ("::1", (ip_network("0.0.0.0/0"),), False),
    ],
)
def test_allow_from(ip, allow_from, allowed):
    assert is_allowed(ip, allow_from) is allowed
