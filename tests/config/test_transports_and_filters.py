import pytest

from aismixer.ais.filters import Rules
from aismixer.ais.geography import Box
from aismixer.config import extras
from aismixer.config.faults import ConfigError
from aismixer.config.load import load

TO = "forwarders:\n- {host: 192.0.2.1, port: 1, %s}"


@pytest.fixture(autouse=True)
def libraries_are_installed(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: module)


def test_a_filter_reads_as_its_rules(write):
    keys = (
        "filter: {types: [1, 5], exclude_mmsi: [002320123], within_nm: 120, min_interval: 10, "
        "area: {south: -20, west: 170, north: -10.5, east: -170}}"
    )
    config = load(write("position: {lat: -17, lon: 178}\n" + TO % keys)).config
    assert config.forwarders[0].filter.rules(config.position) == Rules(
        {1, 5}, None, {2320123}, Box(-20, 170, -10.5, -170), ((-17, 178), 120), 10
    )


@pytest.mark.parametrize(
    ("west", "east", "warns"), [(12, 7, True), (170, -170, False), (7, 12, False)]
)
def test_a_box_with_its_sides_swapped_is_pointed_out(write, west, east, warns):
    area = f"filter: {{area: {{south: 0, north: 1, west: {west}, east: {east}}}}}"
    assert ("swap west and east" in str(load(write(TO % area)).warnings)) is warns


def test_every_tcp_port_is_a_listener(write):
    setup = load(
        write("""
        tcp_inputs: [{listen_ip: 0.0.0.0, listen_port: 1}, {host: 192.0.2.1, port: 2}]
        forwarders: [{type: tcp_server, listen_ip: "::", listen_port: 3, allow_from: ["::1"]}]
        http: {}
        """)
    )
    assert [listener[1:4] for listener in setup.listeners] == [
        ("tcp", "0.0.0.0", 1),
        ("tcp", "::", 3),
        ("tcp", "127.0.0.1", 8080),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TO % "filter: {within_nm: 5}", "within_nm needs the antenna's position"),
        (TO % "filter: {types: []}", "lets nothing through"),
        (TO % "filter: {types: [1-3]}", "a whole number from 0 to 63"),
        (TO % "filter: {area: {south: 5, west: 0, north: 4, east: 1}}", "swap the two"),
        (TO % "filter: {min_intervall: 5}", "did you mean 'min_interval'"),
        (TO % "type: mqtt, topic: 'ais/#'", "a topic with no"),
        (TO % "type: mqtt, password_file: good", "needs a username"),
        (TO % "type: mqtt, username: a, password_file: utf16", "save it on one line, as UTF-8"),
        (TO % "type: mqtt, username: a, password_file: absent", "cannot read"),
        (TO % "type: mqtt, tls: true, ca_file: good", "holds no certificate"),
        ("forwarders:\n- {type: mqtt, host: a, port: 1, source_ip: fe80::1%eth0}", "link-local"),
        ("tcp_inputs:\n- {host: a, port: 1, listen_port: 2}", "cannot both dial and listen"),
        (
            "forwarders: [{type: tcp_server, listen_ip: 0.0.0.0, listen_port: 1}]\n"
            "tcp_inputs: [{host: localhost, port: 1}]",
            "makes a loop",
        ),
        (
            "tcp_inputs: [{listen_ip: 0.0.0.0, listen_port: 8080}]\nhttp: {}",
            "port 8080 is already taken",
        ),
    ],
)
def test_faults(write, text, words):
    write("secret\n", "good")
    write("secret".encode("utf-16"), "utf16")
    with pytest.raises(ConfigError, match=rf"config\.yaml:2: .*{words}"):
        load(write(text))


@pytest.mark.parametrize(
    ("text", "package"),
    [
        ("http: {}", "python3-aiohttp python3-prometheus-client"),
        (TO % "type: mqtt", "python3-paho-mqtt"),
    ],
)
def test_a_missing_library_is_named(write, monkeypatch, text, package):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(ConfigError, match=f"apt install {package},"):
        load(write(text))
