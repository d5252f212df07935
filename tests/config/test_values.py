"""The schema decides what a value means."""

from ipaddress import ip_network

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load

INPUT = "udp_inputs:\n- listen_ip: 127.0.0.1\n  listen_port: 4001\n"
FORWARDER = "forwarders:\n- port: 4002\n  host: "


def test_defaults(write):
    config = load(write("")).config
    assert (config.station_id, config.debug, config.routing) == ("mixstation_1", False, None)
    assert (config.g_preserve_ingress_gid, config.c_preserve_ingress_c) == (True, True)
    assert (config.g_always_tag_single, config.verify_checksums) == (False, False)
    assert (config.g_id_digits, config.dedup.ttl, config.dedup.key) == (18, 30, "sentence")
    assert config.limits.max_entries == 250_000
    assert (config.limits.max_pending_groups, config.limits.max_fragments_per_group) == (10_000, 9)


@pytest.mark.parametrize("typed", ["002320123", "0660", "no", "1e3", "1.10", "2024-01-02", "0x1F"])
def test_a_name_stays_as_typed(write, typed):
    config = load(write(f"{INPUT}  id: {typed}\nstation_id: {typed}\n")).config
    assert config.station_id == config.inputs[0].id == typed


@pytest.mark.parametrize("typed", ["null", "~", '""', ""])
def test_station_id_can_be_turned_off(write, typed):
    assert load(write(f"station_id: {typed}\n")).config.station_id is None


def test_other_spellings_of_values(write):
    text = """
        debug: Yes
        verify_checksums: "off"
        dedup: {ttl: .5, key: Payload}
        limits: {max_entries: 1_000}
        forwarders: [{type: UDP, host: "0:0::1", port: 04002}]
    """
    config = load(write(text)).config
    assert (config.debug, config.verify_checksums) == (True, False)
    assert (config.dedup.ttl, config.dedup.key, config.limits.max_entries) == (0.5, "payload", 1000)
    assert config.forwarders[0].name == "udp:[::1]:4002"


@pytest.mark.parametrize(
    ("typed", "networks"),
    [
        ("127.0.0.2", ["127.0.0.2/32"]),
        ('[127.0.0.0/8, "::1"]', ["127.0.0.0/8", "::1/128"]),
        ('["::ffff:127.0.0.0/120"]', ["127.0.0.0/24"]),
        ("[]", []),
    ],
)
def test_allow_from(write, typed, networks):
    (settings,) = load(write(f"{INPUT}  allow_from: {typed}\n")).config.inputs
    assert settings.allow_from == tuple(map(ip_network, networks))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("debug: true\nforwaders: []\n", 2, "unknown key 'forwaders'; did you mean 'forwarders'?"),
        (INPUT.replace("listen_port", "listen_prot"), 3, "did you mean 'listen_port'?"),
        (INPUT.replace("listen_ip", "ip"), 2, "did you mean 'listen_ip'?"),
        (FORWARDER + "a\ntags: false\n", 4, "check its indentation"),
        ("dedup: {ttl:3}\n", 1, "put a space after the colon"),
        ("udp_inputs:\n- listen_port: 1\n", 2, "this entry of udp_inputs needs 'listen_ip'"),
        (FORWARDER, 3, "needs 'host'"),
        ("forwarders:\n  host: a\n", 1, "start each entry with '- '"),
        (INPUT.replace("4001", "65536"), 3, "'65536', but must be a whole number from 1 to 65535"),
        (INPUT.replace("4001", "0"), 3, "from 1 to 65535"),
        (INPUT.replace("4001", "40.01"), 3, "whole number"),
        (INPUT.replace("127.0.0.1", "localhost"), 2, "must be an IP address"),
        (INPUT + "  allow_from: [localhost]\n", 4, "never a host name"),
        (INPUT + "  allow_from: [127.0.0.5/24]\n", 4, "127.0.0.0/24 or the one address 127.0.0.5"),
        (INPUT + "  allow_from: 127.0.0.1, 127.0.0.2\n", 4, "put square brackets around it"),
        (INPUT + "  allow_from:\n  - fd00::\n", 5, "put an IPv6 address in quotes"),
        (INPUT + "  id: a:b\n", 4, "with no colon"),
        (FORWARDER + "127.0.0.1:4002\n", 3, "no port and no scheme"),
        (FORWARDER + "udp://localhost\n", 3, "no port and no scheme"),
        (FORWARDER + "127.1\n", 3, "a host name or an IP address"),
        (FORWARDER + "0x7f.1\n", 3, "a host name or an IP address"),
        (FORWARDER + '127.0.0.1\n  source_ip: "::1"\n', 4, "both be IPv4 or both be IPv6"),
        (FORWARDER + "a\n  own_ship: as-vdm\n", 4, "did you mean 'as_vdm'?"),
        (FORWARDER + "a\n  type: pigeon\n", 4, "use one of: udp"),
        ("debug: maybe\n", 1, "must be true or false"),
        ("dedup:\n  ttl: 2,5\n", 2, "written like 90, 2.5"),
        ("dedup:\n  ttl: 30 weeks\n", 2, "30s, 10m, 12h or 7d"),
        ("dedup:\n  ttl: .nan\n", 2, "must be a time"),
        ("limits:\n  max_entries: 0\n", 2, "from 1 to"),
        ("station_id: “pier”\n", 1, "curly quotes"),
        ("station_id: pi\u200ber\n", 1, "invisible character"),
        ("station_id: " + "x" * 65, 1, "1 to 64 characters"),
    ],
)
def test_one_slip_gives_one_fault(write, text, line, words):
    with pytest.raises(ConfigError) as caught:
        load(write(text))
    (fault,) = caught.value.faults
    assert fault.place.line == line
    assert words in fault.message


def expecting(write, typed):
    keys = f"listen_ip: 127.0.0.1, listen_port: 4001, expect_within: {typed}"
    return load(write(f"udp_inputs: [{{{keys}}}]")).config.inputs[0].expect_within


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("600", 600), ("2.5", 2.5), ("30s", 30), ("10m", 600), ("10 min", 600), (".5h", 1800)],
)
def test_a_time_may_have_a_unit(write, typed, seconds):
    assert expecting(write, typed) == seconds


@pytest.mark.parametrize("typed", ["0", "1s", "-5", "366d", "10ms", "m", "1h30m", "true"])
def test_a_time_outside_its_range_or_with_another_unit_is_refused(write, typed):
    with pytest.raises(ConfigError, match=r"expect_within is .*, but must be a time from 2 to"):
        expecting(write, typed)
