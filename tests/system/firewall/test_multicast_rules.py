"""The rules for multicast inputs. They are loaded only inside a test's own network."""

import subprocess
from ipaddress import ip_address
from pathlib import Path

import pytest

from aismixer.config.load import load
from aismixer.system.firewall import kernel, rules
from tests.support.cable import SENDERS, FarEnd, add_addresses
from tests.support.namespace import replace_the_adapter, run_apart
from tests.support.net import wait_for
from tests.support.site import running_site

NFT = Path("/usr/sbin/nft")


def guards(write, *entries):
    listed = ", ".join(f"{{listen_port: 5000, {entry}}}" for entry in entries)
    return rules.guards(load(write(f"udp_inputs: [{listed}]")).listeners)


def test_a_rule_names_the_group_and_its_interface(write):
    one, two = (f"listen_ip: 239.192.0.2, interface: {name}" for name in ("accept", "eth0.7"))
    assert guards(write, two, one) == [
        'iifname "accept" ip daddr 239.192.0.2 udp dport 5000 accept',
        'iifname "eth0.7" ip daddr 239.192.0.2 udp dport 5000 accept',
    ]


@pytest.mark.parametrize("name", ['a" accept;#', "eth*", "$x", "a\\"])
def test_a_name_that_nft_cannot_quote_never_reaches_a_rule(write, name):
    assert guards(write, f"listen_ip: 'ff15::2%{name}'") == [
        "ip6 daddr ff15::2 udp dport 5000 accept"
    ]


def passes_default_deny(folder, group):
    version = ip_address(group).version
    keys = f"listen_port: 60002, interface: lan, allow_from: ['{SENDERS[version]}']"
    with running_site(folder, f"id: bus, listen_ip: '{group}', {keys}") as site:
        script = rules.script(load(site.path).listeners, default_deny=True)
        subprocess.run([NFT, "--file", "-"], input=script, text=True, check=True)
        replace_the_adapter()
        add_addresses()
        far = FarEnd()
        site.hears(far, group)

        site.offer(far, group, sender=SENDERS[version] + "7")
        (label,) = [label for label in kernel.drops() if label.endswith(":60002 on lan")]
        wait_for(lambda: kernel.drops()[label] == 1)
        assert not site.row("udp:bus")["drops"]

        wait_for(lambda: far.query(version) or far.has_answered_for(group))


@pytest.mark.skipif(not NFT.exists(), reason="needs nft")
@pytest.mark.parametrize("group", ["239.192.0.2", "ff15::2"])
def test_default_deny_lets_in_the_group_and_the_queries_of_a_switch(tmp_path, group):
    run_apart(passes_default_deny, str(tmp_path), group)
