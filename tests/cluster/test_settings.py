"""The `cluster` section."""

import pytest

from aismixer.config import extras
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from tests.support.tls_server import Authority


@pytest.fixture
def read(write):
    return lambda keys, name="config.yaml": load(write(f"cluster: {keys}", name)).config.cluster


@pytest.mark.parametrize(
    ("url", "address", "uses_tls"),
    [
        ("redis://10.0.0.5:6380", "10.0.0.5:6380", False),
        ("Valkey://store.example.net/", "store.example.net:6379", False),
        ("rediss://[2001:db8::5]", "[2001:db8::5]:6379", True),
        (" 10.0.0.5 ", "10.0.0.5:6379", False),
    ],
)
def test_the_forms_of_a_url(read, url, address, uses_tls):
    settings = read(f'{{name: port, url: "{url}"}}')
    assert (settings.address, settings.uses_tls) == (address, uses_tls)


def test_the_forms_of_a_sentinel(read, tmp_path):
    listed = 'sentinels: [a.example.net, "10.0.0.6:26380", {host: 10.0.0.7}]'
    settings = read(f"{{name: port, {listed}}}")
    assert settings.address == "a.example.net:26379, 10.0.0.6:26380, 10.0.0.7:26379"
    assert (settings.master_name, settings.uses_tls) == ("port", False)
    assert read(f"{{name: port, {listed}, ca_file: {Authority(tmp_path).ca_file}}}").uses_tls


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("", "cluster has no value"),
        ("redis://:hunter2@h", "must be a section"),
        ("{url: h}", "needs 'name'"),
        ("{name: port}", "needs 'url' or 'sentinels'"),
        ("{name: 'a:b', url: h}", "letters, digits"),
        ("{name: p, url: h, sentinels: [s]}", "remove url, or sentinels"),
        ("{name: p, url: 'redis://:hunter2@h'}", "password_file"),
        ("{name: p, url: 'redis://h?password=hunter2'}", "password_file"),
        ("{name: p, url: 'redis://:hunter2/x@h'}", "no valid host and port"),
        ("{name: p, url: 'redis://hunter2@h'}", "needs a password_file"),
        ("{name: p, url: 'http://h'}", "wrong scheme"),
        ("{name: p, url: 'redis://h:0'}", "not a server's address"),
        ("{name: p, url: 'redis://h:99999'}", "no valid host and port"),
        ("{name: p, url: 'redis://10.0.5'}", "not a server's address"),
        ("{name: p, url: 'unix:///run/redis.sock'}", "not a server's address"),
        ("{name: p, url: [a, b]}", "not a server's address"),
        ("{name: p, sentinels: ['rediss://a', b]}", "in the same way"),
        ("{name: p, sentinels: [a, b, c, d, e, f, g, h, i, j]}", "at most 9"),
        ("{name: p, url: h, master: m}", "without sentinels"),
        ("{name: p, url: 'redis://h', ca_file: ca.pem}", "write rediss://"),
        ("{name: p, url: h, password_file: none}", "none"),
    ],
)
def test_a_fault_names_its_cause_and_never_a_password(read, tmp_path, keys, words):
    Authority(tmp_path)
    with pytest.raises(ConfigError, match=words) as refusal:
        read(keys)
    assert "hunter2" not in str(refusal.value)


def test_hubs_on_one_machine_get_names_that_differ_and_last(read):
    names = [read("{name: p, url: h}", file).hub for file in ("a.yaml", "b.yaml", "a.yaml")]
    assert names[0] == names[2] != names[1]


def test_a_remote_forwarder_with_no_id_is_pointed_out(write):
    config = write("""
        cluster: {name: p, url: h}
        udp_inputs: [{listen_ip: 127.0.0.1, listen_port: 10110}]
        forwarders:
          - {host: 192.0.2.1, port: 1}
          - {host: 192.0.2.1, port: 2, id: shared}
          - {host: localhost, port: 3}
    """)
    (warning,) = load(config).warnings
    assert "udp:192.0.2.1:1 has no id, so every hub sends it a copy" in str(warning)


def test_the_missing_library_is_named(read, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(ConfigError, match="apt install python3-redis"):
        read("{name: p, url: h}")
