from pathlib import Path

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.feeder_config import read_section
from aismixer.config.load import load, load_feeder
from tests.support.udpsec import HUB, station_config


def feeder(path, name="feeder", **options):
    return load_feeder(read_section(path, name), name, **options)


def input_of(setup):
    [settings] = setup.config.inputs
    return settings


def output_of(setup):
    [settings] = setup.config.forwarders
    return settings


def test_an_nmea_sproxy_file_with_the_older_spellings(write):
    text = """
        listen_ip: "::"
        listen_port: 50000
        allow_from: [192.0.2.0/24]
        remote_host: 192.0.2.9
        remote_port: 19998
        source_ip: 192.0.2.1
        station_id: boat_001
        station_private_key: keys/aismixer_private.pem
        aismixer_public_key: keys/hub.pem
        reconnect_delay: 4
        keepalive_interval: 20
        peer_timeout: 70
        session_refresh_interval: 0
        log_level: debug
    """
    setup = feeder(station_config(write, text))
    out = output_of(setup)
    assert (input_of(setup).listen_port, setup.log_level) == (50000, "DEBUG")
    assert (out.kind, out.host, out.port, out.source_ip) == (
        "udpsec",
        "192.0.2.9",
        19998,
        "192.0.2.1",
    )
    assert (out.station_id, out.remote_public_key, out.timing) == (
        "boat_001",
        HUB,
        (20, 70, 0, 4, 10),
    )


def test_an_nmea_sproxy_file_for_a_serial_port_ignores_keys_that_it_does_not_use(write):
    text = """
        input: {type: serial, port: /dev/ttyX, baudrate: 4800, bytesize: 7, parity: E, stopbits: 2,
                read_timeout: 1.0, reconnect_delay: 5, max_line_bytes: 512}
        output: {type: udp, host: 192.0.2.9, port: 10110}
        remote_public_key: missing.pem
    """
    setup = feeder(write(text))
    assert (input_of(setup).port, input_of(setup).baudrate, output_of(setup).port) == (
        Path("/dev/ttyX"),
        4800,
        10110,
    )
    setup = feeder(write(text), device=Path("/dev/ttyY"), to=("::1", 9))
    assert (input_of(setup).port, input_of(setup).baudrate, output_of(setup).port) == (
        Path("/dev/ttyY"),
        4800,
        9,
    )


@pytest.mark.parametrize("text", ["", "feeder:", "feeder: {}", "station_id: a\nforwarders: []"])
def test_without_settings_a_device_goes_to_the_local_mixer(write, text):
    setup = feeder(write(text), device=Path("/dev/ttyX"))
    assert (input_of(setup).baudrate, output_of(setup).kind, output_of(setup).address) == (
        None,
        "udp",
        "127.0.0.1:17778",
    )


def test_a_named_file_replaces_the_whole_section(write):
    path = station_config(write, "feeder: {output: {port: 1}, log_level: ERROR}")
    write(
        "remote_host: 192.0.2.9\nstation_id: a\nremote_public_key: keys/hub.pem",
        "station/feeders/mast.yaml",
    )
    assert (output_of(feeder(path, "mast")).remote_public_key, feeder(path, "mast").log_level) == (
        HUB,
        "INFO",
    )
    assert output_of(feeder(path, "roof")).port == 1
    assert list(load(path).feeders) == ["feeder", "mast"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feedr:\n  output: {port: 1}", ":1: unknown key 'feedr'; did you mean 'feeder'?"),
        ("debug: true\nfeedr: {}", ":2: unknown key 'feedr'; did you mean 'feeder'?"),
        ("ouput: {port: 1}", "did you mean 'output'?"),
        ("feeder:\noutput: {port: 1}", ":2: unknown key 'output'; indent it under 'feeder:'"),
        ("input: {baudrate: fast}", "unless it is auto"),
        ("listen_ip: 127.0.0.1", "needs a listen_port"),
        ("remote_port: 1", "needs a remote_host"),
        ("remote_host: 192.0.2.9", "needs 'station_id'"),
        ("output: {type: udpsec}\nstation_id: a", "needs 'remote_public_key'"),
        ("remote_host: 192.0.2.9\nstation_id: a\nremote_public_key: hub.pem", ":3: cannot read"),
        ("listen_ip: 127.0.0.1\nlisten_port: 17778", "17778"),
    ],
)
def test_a_mistake_is_named(write, text, message):
    with pytest.raises(ConfigError) as caught:
        feeder(write(text))
    assert message in str(caught.value)


def test_a_mixer_needs_a_key_only_for_udpsec(write):
    assert load(write("udp_inputs: [{listen_ip: 127.0.0.1, listen_port: 1}]")).private_key == b""
    with pytest.raises(ConfigError, match="aismixer keys init"):
        load(write("sec_inputs: [{listen_ip: 127.0.0.1, listen_port: 1}]"))


def test_its_input_cannot_be_paused(write):
    with pytest.raises(ConfigError, match=r":2: a feeder's input cannot be paused"):
        feeder(write("input:\n  paused: true\n  port: /dev/ttyUSB0"))
