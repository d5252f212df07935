import os
import stat

import pytest

from aismixer.config import advice
from aismixer.config.faults import ConfigError
from aismixer.config.load import load

MAST = "serial_inputs: [{id: mast, port: ttyACM0}]\n"
OUT = "forwarders: [{id: out, host: 127.0.0.1, port: 9}]\n"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("serial_inputs: [{id: mast}]", "needs 'port'"),
        ("serial_inputs: [{id: mast, port: }]", "needs 'port'"),
        ("serial_inputs: [{id: a, port: x}, {id: a, port: y}]", "the id 'a' is already used"),
        ("feeder: {input: {id: mast, port: x}}", "unknown key 'id'"),
    ],
)
def test_faults(write, config, words):
    with pytest.raises(ConfigError, match=words):
        load(write(config))


@pytest.mark.parametrize("name", ["ttyACM0", "by-id"])
def test_a_port_has_one_reader_under_any_name(write, tmp_path, name):
    (tmp_path / "by-id").symlink_to("ttyACM0")
    with pytest.raises(ConfigError, match="already read by input serial:mast"):
        load(write(f"serial_inputs: [{{id: mast, port: ttyACM0}}, {{port: {name}}}]"))
    with pytest.raises(ConfigError, match=r"yaml:1: .* read by the feeder 'feeder' \(.*yaml:2\)"):
        load(write(f"{MAST}feeder: {{input: {{port: {name}}}}}"))
    write(f"input: {{port: {name}}}", "feeders/roof.yaml")
    with pytest.raises(ConfigError, match="already read by the feeder 'roof'"):
        load(write(MAST))


def test_a_second_device_node_is_the_same_port(write, tmp_path):
    try:
        for name in ("ttyACM0", "copy"):
            os.mknod(tmp_path / name, stat.S_IFCHR, os.makedev(166, 200))
    except PermissionError:
        pytest.skip("cannot make a device node")
    with pytest.raises(ConfigError, match="already read by"):
        load(write(MAST + "feeder: {input: {port: copy}}"))


@pytest.mark.parametrize(
    ("source", "warned"),
    [
        ("serial:mast", ["input serial:/dev/absent is in no route"]),
        ("serial:/dev/absent", ["input serial:mast is in no route"]),
        ("serial:*", []),
        ("serial:mats", ["did you mean 'serial:mast'", "serial:mast is in no", "absent is in no"]),
    ],
)
def test_advice_on_routes(write, source, warned):
    config = f"""{OUT}serial_inputs: [{{id: mast, port: x}}, {{port: /dev/absent}}]
routing:
  zones: {{near: {{include: ["{source}"]}}}}
  routes: [{{name: out, from_zone: near, to: [udp:out]}}]
"""
    text = "\n".join(warning.message for warning in load(write(config)).warnings)
    assert all(words in text for words in warned) and bool(text) == bool(warned)


def test_check_tells_the_packaged_service_to_use_a_feeder(write, monkeypatch):
    config = load(write(MAST + "assembly: guarded")).config
    assert not list(advice.recommend(config))
    monkeypatch.setattr(advice, "service_account", lambda _: True)
    assert "feeder's input.port" in next(advice.recommend(config)).message
