"""A station moves here from 1.0.0's data partition, and gets a tunnel and Imager's settings.

The tunnel's peer is a network namespace inside the guest.
"""

import json
import re
from base64 import b64encode

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from checks.card import BOOT, fact
from checks.claims import check, has, same
from checks.programs import run
from checks.station import boots, config, identity, relays, report_on
from checks.visitor import TREE
from tests.compat.support.card import unpack

WIFI_KEY = "5ea5a17" * 9 + "0"
PEER = """set -e
ip netns add peer
ip link add to-peer type veth peer name to-station netns peer
ip address add 203.0.113.1/24 dev to-peer
ip link set to-peer up
ip -n peer address add 203.0.113.2/24 dev to-station
ip -n peer link set to-station up
ip -n peer link add wg type wireguard
ip -n peer address add 10.9.0.1/16 dev wg
echo {private} | ip netns exec peer wg set wg listen-port 51820 private-key /dev/stdin \\
    peer {station} allowed-ips 10.9.8.2/32
ip -n peer link set wg up
"""
ASK = """import socket, ssl, sys
link = socket.create_connection(("10.9.8.2", int(sys.argv[1])), 60)
if sys.argv[1] == "8443":
    link = ssl._create_unverified_context().wrap_socket(link)
link.sendall(b"GET /sign-in HTTP/1.0\\r\\nHost: 10.9.8.2\\r\\n\\r\\n")
print(link.recv(100))
"""


def scenario(bench):
    card, old = bench.card("moved"), old_card(bench.work / "old-card")
    station_key, peer_key = key_pair(), key_pair()
    card.put("aismixer/old_card.tgz", old / "old_card.tgz")
    card.put("user-data", user_data(bench.public_ssh_key))
    card.put("network-config", network_config())
    card.drop("wireguard.conf", tunnel_config(station_key[0], peer_key[1]))
    with bench.boot(card, "moved") as pi:
        boots(pi)
        is_whole(pi, old)
        from_imager(pi, card)
        gone = not any(card.contains(BOOT, secret) for secret in (WIFI_KEY, station_key[0]))
        check("no secret is left on FAT, even in its free space", gone)
        page = "admin: {listen_ip: 0.0.0.0}\n"
        pi.ssh("sudo tee /etc/aismixer/config.yaml", (config("old") + page).encode())
        pi.ssh("sudo systemctl restart aismixer")
        tunnel(pi, PEER.format(private=peer_key[0], station=station_key[1]))


def old_card(folder):
    stored = json.loads((TREE / "tests/compat/v1_0_0/card.json").read_text())
    for partition, entries in stored.items():
        (folder / partition).mkdir(parents=True)
        unpack(entries, folder / partition)
    # On a real card, the keys belong to the mixer's account, which had another number.
    words = "-czf", folder / "old_card.tgz", "--owner=102", "--group=105", "-C", folder / "data"
    run("tar", *words, "layout", "identity", "current/.")
    return folder


def key_pair():
    key = X25519PrivateKey.generate()
    private = key.private_bytes(Encoding.Raw, PrivateFormat.Raw, NoEncryption())
    public = key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
    return b64encode(private).decode(), b64encode(public).decode()


def user_data(ssh_key):
    user = {"name": "pi", "passwd": "$5$unused", "ssh_authorized_keys": [ssh_key.strip()]}
    return b"#cloud-config\n" + json.dumps({"hostname": "from-imager", "users": [user]}).encode()


def network_config():
    wlan = {"regulatory-domain": "NO", "access-points": {"Kai 7": {"password": WIFI_KEY}}}
    return json.dumps({"network": {"version": 2, "wifis": {"wlan0": wlan}}}).encode()


def tunnel_config(private_key, peer_key):
    return f"""[Interface]
PrivateKey = {private_key}
Address = 10.9.8.2/32
DNS = 10.9.0.1

[Peer]
PublicKey = {peer_key}
Endpoint = peer.test:51820
AllowedIPs = 0.0.0.0/0, ::/0
"""


def is_whole(pi, old):
    before = (old / "boot/aismixer/report.txt").read_text()
    wanted = fact(before, "Station public key"), fact(before, "SSH host key")
    same("the station has its old key, and its old SSH host key", identity(pi)[:2], wanted)
    stored = (old / "data/current/aismixer/config.yaml").read_text().strip()
    same("and its old config", pi.ssh("cat /etc/aismixer/config.yaml"), stored)
    has("which runs", pi.ssh("systemctl is-active aismixer; sudo ss -lun"), "active", ":19998")


def from_imager(pi, card):
    same("the host name is Imager's", pi.ssh("hostname"), "from-imager")
    wifi = pi.ssh("sudo cat /etc/wpa_supplicant/wpa_supplicant-wlan0.conf")
    has("so is the Wi-Fi", wifi, "country=NO", b"Kai 7".hex(), f"psk={WIFI_KEY}")
    same("Imager's files are gone", card.names() & {"user-data", "network-config"}, set())


def tunnel(pi, peer_script):
    def name_peer(address):
        pi.ssh(f"sudo writable sed -i -e '1i{address} peer.test' -e /peer.test/d /etc/hosts")

    has("the report has the tunnel", report_on(pi), "Tunnel: 10.9.8.2, through peer.test:51820")
    pi.wait("a failed look-up", lambda: "its name does not resolve" in pi.log())
    pi.ssh("sudo sh", peer_script.encode())
    name_peer("203.0.113.9")
    pi.wait("a first address", lambda: "203.0.113.9:" in pi.ssh("sudo wg show wg0 endpoints"), 3)
    name_peer("203.0.113.2")
    up = pi.wait("the tunnel", lambda: re.search("tunnel to peer.test:51820 is up", pi.log()))
    check("the tunnel finds its peer, after no address and a wrong one", up)
    for port, answer in ((22, "SSH-2.0"), (8080, "HTTP/1."), (8443, " 200 ")):
        said = pi.ssh(f"sudo ip netns exec peer python3 - {port}", ASK.encode())
        has(f"the peer reaches port {port}", said, answer)
    relays("the feed stays outside a tunnel that allows everything", pi, pi.hat, "old")
