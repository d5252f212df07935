"""wireguard.conf, and the loop that keeps its tunnel up. image/test runs a real one."""

import logging
import socket
from base64 import b64encode
from contextlib import suppress

import pytest

from aismixer.appliance import wireguard
from aismixer.appliance.host import Host
from aismixer.appliance.tunnel import keep_up
from aismixer.config.faults import ConfigError
from tests.appliance.conftest import PEER_KEY, PRIVATE_KEY, TUNNEL
from tests.support.clock import FakeClock


def read(text):
    return wireguard.read(text.encode() if isinstance(text, str) else text, "wireguard.conf")


def test_a_tunnel_is_imported_removed_from_the_card_and_turned_off(host):
    assert "Tunnel" not in host.with_slots().boot()
    assert "Tunnel: 10.8.0.2, through vpn.example.net:51820" in host.boot(
        {"WireGuard.conf.txt": TUNNEL}
    )
    assert [path.name for path in host.folder.iterdir()] == ["report.txt"]
    assert (host.current / "system/wireguard.conf").stat().st_mode & 0o777 == 0o600
    assert wireguard.load(host.current) == read(TUNNEL) and "Tunnel" in host.boot()
    assert host.restarted == ["aismixer-tunnel.service"]
    assert "Tunnel" not in host.boot({"wireguard.conf": "# off"})
    assert host.read("system/wireguard.conf") == ""


@pytest.mark.parametrize(
    "saved",
    [
        TUNNEL.replace("\n", "\r\n").encode("utf-8-sig"),
        TUNNEL.replace(" = ", "=")
        .replace("PublicKey", "\tpublickey")
        .replace("[Peer]", "[PEER] # a"),
        TUNNEL.replace("[Peer]", "DNS = 10.8.0.1\nTable = off\nListenPort = 5\n[Peer]"),
        TUNNEL + "PersistentKeepalive = 0\n",
        TUNNEL.replace("0.0.0.0/0, ::/0", "0.0.0.0/0\nAllowedIPs = ::/0"),
    ],
)
def test_other_spellings_mean_the_same(saved):
    assert read(saved) == read(TUNNEL) and read(saved).keepalive == 25


def test_every_value_survives_being_stored():
    more = f"PresharedKey = {b64encode(bytes(32)).decode()}\nPersistentKeepalive = 10\n"
    text = TUNNEL.replace("vpn.example.net", "[2001:db8::1]").replace(
        "/24", "/24, fd00::2\nMTU = 1400"
    )
    tunnel = read(text + more)
    assert (tunnel.mtu, tunnel.keepalive, tunnel.endpoint) == (1400, 10, ("2001:db8::1", 51820))
    assert read(tunnel.as_text()) == tunnel and len(tunnel.addresses) == 2


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[Peer]", "PostUp = reboot\n[Peer]", "conf:5: a station runs no commands"),
        (PRIVATE_KEY, PRIVATE_KEY[:20] + "\n" + PRIVATE_KEY[20:], "conf:2: PrivateKey must be 44"),
        ("PrivateKey = ", "", "needs PrivateKey"),
        ("[Interface]", "", "no setting of this section"),
        ("Endpoint", "#", r"\[Peer\] needs Endpoint"),
        (":51820", "", "a host and a port"),
        (":51820", ":70000", "Endpoint's port"),
        ("vpn.example.net", "-x y", "Endpoint's host"),
        ("10.8.0.2/24", "fe80::1%x", "such as 10.8.0.2/24"),
        ("10.8.0.2/24", "", "such as 10.8.0.2/24"),
        ("[Peer]", f"[Peer]\nPublicKey = {PEER_KEY}\n[Peer]", "one tunnel, to one peer"),
    ],
)
def test_a_fault_is_named_and_the_key_is_not(old, new, words):
    with pytest.raises(ConfigError, match=words) as refusal:
        read(TUNNEL.replace(old, new))
    assert PRIVATE_KEY[:12] not in str(refusal.value) and PRIVATE_KEY[-12:] not in str(
        refusal.value
    )


class Network(Host):
    """The peer answers only at the address `peer_at`, and then every two minutes."""

    def __init__(self):
        self.clock, self.resolves_to, self.peer_at = FakeClock(), [], "192.0.2.2:51820"
        self.aimed_at, self._handshake = [], 0

    def addresses_of(self, name):
        if not self.resolves_to:
            raise socket.gaierror(socket.EAI_AGAIN, "no answer")
        return self.resolves_to

    def run(self, *command, stdin=""):
        if "endpoint" in command:
            self.aimed_at.append(command[-1])
        if self.aimed_at[-1:] == [self.peer_at] and self.clock.now > self._handshake + 120:
            self._handshake = int(self.clock.now)
        return f"{PEER_KEY}\t{self._handshake}\n"


def test_the_name_is_looked_up_again_only_while_the_peer_is_silent(caplog):
    network = Network()
    events = {
        1100: {"resolves_to": ["192.0.2.1", "192.0.2.2"]},
        5000: {"resolves_to": ["2001:db8::3"], "peer_at": "[2001:db8::3]:51820"},
    }

    def sleep(seconds):
        network.clock.advance(seconds)
        for time in [time for time in events if time <= network.clock.now]:
            vars(network).update(events.pop(time))
        if network.clock.now > 9000:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt), caplog.at_level(logging.INFO):
        keep_up(read(TUNNEL), network, network.clock, sleep)
    assert (
        network.aimed_at[-2:] == ["192.0.2.2:51820", network.peer_at] and len(network.aimed_at) < 4
    )
    assert [message.partition("51820 ")[2] for message in caplog.messages] == [
        "is down: its name does not resolve (no answer)",
        *["waits for a handshake", "is up"] * 2,
    ]
