from pathlib import Path

import pytest

from aismixer.captures.settings import ForwarderChoiceError, read_settings
from aismixer.config import extras
from aismixer.config.document import read_document
from aismixer.config.faults import ConfigError
from aismixer.config.mixer import Config

TWO = "forwarders: [{id: near, filter: {types: [1]}}, {id: all, host: 127.0.0.1, port: 9}]"


def test_the_defaults_are_those_of_the_packaged_config():
    packaged = Config.read(read_document(Path(__file__).parents[2] / "etc/config.yaml"))
    ours = read_settings(None)
    assert (ours.options, ours.tables) == (packaged.options, packaged.tables)


def test_a_key_that_is_left_out_keeps_its_packaged_value(write):
    config = read_settings(write("dedup: {ttl: 5}\nassembly: contract"))
    assert (config.dedup.ttl, config.assembly) == (5, "contract")
    assert (config.dedup.key, config.verify_checksums, config.station_id) == ("payload", True, None)


def test_no_key_file_or_library_is_needed(write, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    text = """
        private_key_file: absent.pem
        sec_inputs: [{listen_ip: 127.0.0.1, listen_port: 19999}]
        http: {listen_ip: 127.0.0.1, listen_port: 8080}
        forwarders:
          - {type: mqtt, host: 127.0.0.1, port: 1883, password_file: absent, filter: {types: [5]}}
    """
    assert read_settings(write(text)).forwarders[0].filter.types == (5,)


def test_one_of_several_forwarders_must_be_chosen_if_it_matters(write):
    assert read_settings(write(TWO), "near").forwarders[0].filter.types == (1,)
    assert read_settings(write("forwarders: [{id: a}, {id: b}]")).forwarders[0].filter is None
    with pytest.raises(ForwarderChoiceError, match="one of: near, all"):
        read_settings(write(TWO))
    with pytest.raises(ForwarderChoiceError, match="did you mean 'near'"):
        read_settings(write(TWO), "naer")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("verify_checksum: false", "did you mean 'verify_checksums'"),
        ("dedup: 5", "must be a section"),
        ("filter: {types: [1]}", "unknown key 'filter'"),
        ("forwarders: [{fitler: {types: [1]}}]", "did you mean 'filter'"),
        ("forwarders: [{filter: , mmsi: [1]}]", "indent it under 'filter:'"),
        ("forwarders: [{filter: {within_nm: 5}}]", "needs the antenna's position"),
    ],
)
def test_a_slip_is_reported_with_its_line(write, text, fault):
    with pytest.raises(ConfigError, match=f"config.yaml:1: .*{fault}"):
        read_settings(write(text))
