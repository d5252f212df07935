import pytest

from aismixer.config.conflicts import MAX_ENDPOINTS
from aismixer.config.faults import ConfigError
from aismixer.config.load import load


def inputs(*ips):
    return "udp_inputs:\n" + "".join(f'- {{listen_ip: "{ip}", listen_port: 4001}}\n' for ip in ips)


def forwarder(host, port=4001):
    return f'forwarders:\n- {{host: "{host}", port: {port}}}\n'


@pytest.mark.parametrize(
    ("ip", "host"),
    [
        ("127.0.0.1", "127.0.0.1"),
        ("127.0.0.1", "LocalHost."),
        ("127.0.0.1", "0.0.0.0"),
        ("127.0.0.1", "::ffff:127.0.0.1"),
        ("0.0.0.0", "127.0.0.9"),
        ("::1", "0::1"),
    ],
)
def test_a_forwarder_that_points_back_at_an_input_is_refused(write, ip, host):
    with pytest.raises(ConfigError, match=r"yaml:4: .*points back.*change its host or port"):
        load(write(inputs(ip) + forwarder(host)))


@pytest.mark.parametrize(
    ("ip", "host", "port"),
    [("127.0.0.1", "127.0.0.1", 4002), ("127.0.0.1", "127.0.0.2", 4001), ("::", "127.0.0.1", 4001)],
)
def test_a_neighbour_is_no_loop(write, ip, host, port):
    assert load(write(inputs(ip) + forwarder(host, port))).warnings == []


@pytest.mark.parametrize("ips", [("127.0.0.1",) * 2, ("127.0.0.1", "0.0.0.0"), ("::", "::1")])
def test_two_inputs_cannot_hear_the_same_address(write, ips):
    with pytest.raises(ConfigError, match=r"yaml:3: port 4001 is already taken by input udp:"):
        load(write(inputs(*ips)))


def test_the_two_families_may_share_a_port(write):
    assert len(load(write(inputs("0.0.0.0", "::"))).config.inputs) == 2


def test_ids_are_unique(write):
    with pytest.raises(ConfigError, match="yaml:3: the id 'a' is already used on line 2"):
        load(write("forwarders:\n" + "- {id: a, host: localhost, port: 1}\n" * 2))


def test_the_number_of_forwarders_is_bounded(write):
    with pytest.raises(ConfigError, match=f"over {MAX_ENDPOINTS} forwarders"):
        load(write("forwarders:\n" + "- {host: localhost, port: 1}\n" * (MAX_ENDPOINTS + 1)))
