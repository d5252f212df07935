import subprocess
from pathlib import Path

import pytest

from aismixer.config.load import load
from aismixer.system.firewall import rules
from aismixer.system.firewall.ssh import ssh_ports
from tests.support.process import ROOT, aismixer
from tests.support.udpsec import station_config

NFT = Path("/usr/sbin/nft")
V4, V6 = "meta nfproto ipv4 udp dport 5000", "meta nfproto ipv6 udp dport 5000"
UPLINK = "meta nfproto ipv4 tcp dport 5000"
DROP_V4 = f'{V4} counter drop comment "udp 0.0.0.0:5000"'
DROP_V6 = f'{V6} counter drop comment "udp [::]:5000"'


def udp(ip, more=""):
    return f"udp_inputs: [{{listen_ip: '{ip}', listen_port: 5000, {more}}}]"


def uplink(more=""):
    return f"uplink_inputs: [{{listen_ip: 0.0.0.0, listen_port: 5000, {more}}}]"


CASES = [
    (udp("127.0.0.1", "allow_from: []"), []),
    (udp("::1"), []),
    (udp("0.0.0.0"), [f"{V4} accept"]),
    (udp("192.0.2.1"), ["ip daddr 192.0.2.1 udp dport 5000 accept"]),
    (udp("fe80::1%eth0"), ["ip6 daddr fe80::1 udp dport 5000 accept"]),
    (udp("0.0.0.0", "allow_from: []"), [DROP_V4]),
    (udp("::", "allow_from: [192.0.2.0/24]"), [DROP_V6]),
    (
        udp("0.0.0.0", "id: flush_ruleset, allow_from: [192.0.2.7, 192.0.2.0/24, '::/0']"),
        [f"{V4} ip saddr {{ 192.0.2.0/24 }} accept", DROP_V4],
    ),
    (
        "feeder: {listen_port: 5000, allow_from: [0.0.0.0/0, '2001:db8::/32']}",
        [
            f"{V4} ip saddr {{ 0.0.0.0/0 }} accept",
            DROP_V4,
            f"{V6} ip6 saddr {{ 2001:db8::/32 }} accept",
            DROP_V6,
        ],
    ),
    ("http: {listen_ip: 0.0.0.0, listen_port: 8080}", ["meta nfproto ipv4 tcp dport 8080 accept"]),
    # No rule limits a rate, so all of a hub's stations may reconnect at once.
    (uplink(), [f"{UPLINK} accept"]),
    (
        uplink("allow_from: [192.0.2.0/24]"),
        [
            f"{UPLINK} ip saddr {{ 192.0.2.0/24 }} accept",
            f'{UPLINK} counter drop comment "tcp 0.0.0.0:5000"',
        ],
    ),
    (f"{uplink()}\n{uplink().replace('uplink', 'sec')}", [f"{UPLINK} accept", f"{V4} accept"]),
]


@pytest.mark.parametrize(("config", "expected"), CASES)
def test_rules_follow_the_listeners(write, config, expected):
    assert rules.guards(load(station_config(write, config)).listeners) == expected


@pytest.mark.parametrize("config", [config for config, _ in CASES])
def test_nft_takes_the_script_twice_and_keeps_other_tables(write, config):
    apart = ["unshare", "--map-root-user", "--net"]
    if not NFT.exists() or subprocess.run([*apart, NFT, "list", "tables"]).returncode:
        pytest.skip("needs nft, and a network namespace")
    listeners = load(station_config(write, config)).listeners
    script = write(rules.script(listeners, default_deny=True), "rules.nft")
    steps = '"$0" add table inet other && "$0" -f "$1" && "$0" -f "$1" && "$0" list ruleset'
    listing = subprocess.check_output([*apart, "sh", "-c", steps, NFT, script], text=True)
    assert "table inet other" in listing
    assert listing.count(rules.EVERYTHING_ELSE) == 1


def test_ssh_is_accepted_before_anything_is_dropped(write):
    config = write("http: {listen_ip: 0.0.0.0, listen_port: 2222, allow_from: []}")
    script = rules.script(load(config).listeners, True, {2222, 22})
    assert script.index("tcp dport { 22, 2222 } accept") < script.index("drop")


@pytest.mark.parametrize(
    ("name", "text", "more"),
    [
        ("ssh/sshd_config", "#Port 2200\nGatewayPorts no\nPort 99999\n", set()),
        ("ssh/sshd_config", 'Port 2222\r\n\tport="2223" # too\n', {2222, 2223}),
        ("ssh/sshd_config", "ListenAddress 192.0.2.1\nListenAddress 2001:db8::5\n", set()),
        ("ssh/sshd_config.d/a.conf", "ListenAddress [::]:23\nListenAddress a.example:24", {23, 24}),
        ("systemd/system/ssh.socket.d/a.conf", "ListenStream=\nListenStream=25\n", {25}),
        ("systemd/system/ssh.socket.d/a.conf", "ListenStream=192.0.2.1:26\n", {26}),
    ],
)
def test_ssh_ports_are_found(write, tmp_path, name, text, more):
    write(text, name)
    assert ssh_ports(tmp_path) == {22, *more}


def test_the_command_closes_other_ports_only_when_asked():
    def printed(*options):
        return aismixer("firewall", "--config", ROOT / "etc/config.yaml", *options, check=True)

    assert "drop" not in printed().stdout
    assert "counter drop" in printed("--default-deny").stdout
    assert printed("--off").stdout == rules.REMOVAL


def test_a_bad_config_prints_no_rules(write):
    done = aismixer("firewall", "--config", write("debgu: true"))
    assert (done.returncode, done.stdout) == (78, "")
