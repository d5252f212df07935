import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load

GROUP = "listen_ip: 239.192.0.2"
ON_LO, ON_ETH0 = f"{GROUP}, interface: lo", f"{GROUP}, interface: eth0"


def inputs(*entries, key="udp_inputs"):
    return f"{key}:\n" + "".join(f"- {{listen_port: 4001, {entry}}}\n" for entry in entries)


def forwarder(keys):
    return f"forwarders: [{{port: 4001, {keys}}}]\n"


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        (["listen_ip: 0.0.0.0, interface: eth0"], "only with a multicast group"),
        ([f"{GROUP}, shared: false"], "always shared"),
        (["listen_ip: 'ff02::1:9'"], "add a key such as 'interface: eth0'"),
        (["listen_ip: 'ff02::1:9%eth0', interface: eth1"], "names another interface"),
        *(
            ([f"{GROUP}, interface: '{name}'"], "the name of a network interface")
            for name in ("192.0.2.1", 'a" accept', "eth*", "eth0:1", "x" * 16)
        ),
        ([GROUP, ON_ETH0], "give each an interface of its own"),
        ([ON_ETH0, ON_ETH0], "give each an interface of its own"),
        ([ON_ETH0, "listen_ip: 0.0.0.0"], "addresses in place of 0.0.0.0"),
        (["listen_ip: 0.0.0.0, shared: true"] * 2, "only for sharing with other programs"),
    ],
)
def test_keys_that_make_no_sense_together(write, entries, words):
    with pytest.raises(ConfigError, match=f"yaml:{len(entries) + 1}: .*{words}"):
        load(write(inputs(*entries)))


def test_groups_and_interfaces_may_have_one_port(write):
    entries = ON_LO, ON_ETH0, "listen_ip: 239.192.0.3", "listen_ip: 192.0.2.1"
    setup = load(write(inputs(*entries, "listen_ip: 'ff02::9%eth0'") + forwarder("host: a.test")))
    assert setup.warnings == []
    assert [each.name for each in setup.config.inputs[:2]] == [
        "udp:239.192.0.2%lo:4001",
        "udp:239.192.0.2%eth0:4001",
    ]
    assert setup.listeners[-1].interface == "eth0"


@pytest.mark.parametrize(
    ("entry", "keys", "is_loop"),
    [
        (GROUP, "host: 239.192.0.2", True),
        (GROUP, "host: 239.192.0.2, source_ip: 127.0.0.1", True),
        (ON_ETH0, "host: 239.192.0.2", True),
        (ON_LO, "host: 239.192.0.2, source_ip: 127.0.0.1", True),
        (ON_ETH0, "host: 239.192.0.2, source_ip: 127.0.0.1", False),
        (GROUP, "host: 239.192.0.3", False),
        (GROUP, "host: 127.0.0.1", False),
        ("listen_ip: 'ff02::9', interface: eth0", "host: 'ff02::9%eth0'", True),
        ("listen_ip: 'ff02::9', interface: eth0", "host: 'ff02::9%eth1'", False),
    ],
)
def test_a_group_may_be_relayed_only_to_another_network(write, entry, keys, is_loop):
    path = write(inputs(entry) + forwarder(keys))
    if is_loop:
        with pytest.raises(ConfigError, match="makes a loop"):
            load(path)
    else:
        assert load(path).warnings == []


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (inputs(GROUP, key="tcp_inputs"), "only udp_inputs can hear a multicast group"),
        (inputs(f"{GROUP}, allow_from: [239.192.0.2]"), "list the senders"),
        (inputs("listen_ip: 127.0.0.1, shared: true"), "reaches only one of the programs"),
    ],
)
def test_advice(write, config, words):
    (warning,) = load(write(config + forwarder("host: a.test"))).warnings
    assert words in warning.message
