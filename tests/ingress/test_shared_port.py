"""`shared: true`, beside other programs on the same port."""

import socket

import pytest

from tests.support.ais import number_of
from tests.support.cable import FarEnd, add_addresses
from tests.support.namespace import run_apart
from tests.support.net import received, wait_for
from tests.support.site import running_site

BROADCAST = "192.0.2.255"
WIDE = "id: bus, listen_ip: 0.0.0.0, listen_port: 10110"
SHARED = f"{WIDE}, shared: true"
OPTIONS = [["SO_REUSEADDR"], ["SO_REUSEPORT"], ["SO_REUSEADDR", "SO_REUSEPORT"]]


def other_program(options):
    sock = socket.socket(type=socket.SOCK_DGRAM)
    for option in options:
        sock.setsockopt(socket.SOL_SOCKET, getattr(socket, option), 1)
    sock.bind(("0.0.0.0", 10110))
    return sock


def both_hear(site, other):
    received(other)
    sent = [site.offer(FarEnd(), BROADCAST, 10110) for _ in range(3)]
    wait_for(lambda: site.relayed() >= set(sent))
    assert list(map(number_of, received(other))) == sent


def shares(folder, options):
    add_addresses()
    first = other_program(options)
    with running_site(folder, SHARED) as site:
        both_hear(site, first)
        site.reload(SHARED)
        both_hear(site, first)
        site.reload(SHARED.replace("0.0.0.0", BROADCAST))
        site.reload(SHARED)
        both_hear(site, first)
        first.close()
        both_hear(site, other_program(options))


@pytest.mark.parametrize("options", OPTIONS, ids="+".join)
def test_both_programs_hear_broadcasts_whichever_comes_first_and_after_reloads(tmp_path, options):
    run_apart(shares, str(tmp_path), options)


def turns_on_and_off(folder):
    add_addresses()
    with running_site(folder, WIDE) as site:
        site.reload(SHARED)
        with other_program(["SO_REUSEPORT"]) as other:
            both_hear(site, other)
        # A reload that is refused has already opened the port a second time.
        site.configure(WIDE, f"listen_ip: 127.0.0.1, listen_port: {site.out.port + 1}")
        with socket.socket(type=socket.SOCK_DGRAM) as holder:
            holder.bind(("127.0.0.1", site.out.port + 1))
            assert not site.ask("mixer.reload")["ok"]
        with other_program(["SO_REUSEPORT"]) as other:
            both_hear(site, other)
        site.reload(WIDE)
        for options in OPTIONS:
            with pytest.raises(OSError, match="in use"):
                other_program(options)
        site.hears(FarEnd(), BROADCAST, 10110)


def test_a_reload_turns_sharing_on_and_off(tmp_path):
    run_apart(turns_on_and_off, str(tmp_path))
