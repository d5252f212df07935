import re

import pytest

from aismixer.system.units import feeders
from tests.support.process import ROOT


@pytest.fixture
def devices(tmp_path):
    """One receiver, `roof`, which is also known as by-id."""
    (tmp_path / "dev").mkdir()
    (tmp_path / "ttyACM0").touch()
    for link in ("dev/roof", "by-id"):
        (tmp_path / link).symlink_to(tmp_path / "ttyACM0")
    return tmp_path / "dev"


@pytest.mark.parametrize(
    ("config", "files", "expected"),
    [
        ("{}", {}, ["roof"]),
        ("feeder: {input: {baudrate: 4800}}", {}, ["roof"]),
        ("feeder: {input: {port: other}}", {}, ["feeder", "roof"]),
        ("feeder: {input: {port: by-id}}", {}, ["feeder"]),
        ("feeder: {listen_port: 5000}", {}, ["feeder", "roof"]),
        ("{}", {"mast": "input: {port: by-id}"}, ["mast"]),
        ("{}", {"roof": "input: {port: other}"}, ["roof"]),
        ("{}", {"absent": "output: {port: 5000}"}, ["roof"]),
        ("feeder: {input: {port: by-id}}", {"mast": "input: {port: ttyACM0}"}, ["feeder"]),
        ("serial_inputs: [{port: by-id}]", {}, []),
        ("serial_inputs: [{port: other}]", {}, ["roof"]),
        ("serial_inputs: [{port: by-id}]", {"roof": "output: {port: 5000}"}, []),
        ("serial_inputs: [{id: no_port}, {port: by-id, baudrate: fast}]", {}, []),
        ("serial_inputs: 7", {}, ["roof"]),
    ],
)
def test_each_port_gets_one_feeder(write, devices, config, files, expected):
    for name, text in files.items():
        write(text, f"feeders/{name}.yaml")
    assert feeders.wanted(write(config), feeders.plugged_in(devices)) == expected


def port_of(setup):
    (serial,) = setup.config.inputs
    return serial.port


def test_a_feeder_keeps_an_unplugged_device_but_yields_to_the_config(write, devices):
    loader = feeders.FeederLoader(write("{}"), "roof", devices)
    assert port_of(loader.load()) == devices / "roof"
    write("feeder: {input: {port: by-id}}")
    assert (loader.load().config.inputs, loader.is_wanted) == ((), False)
    (devices / "roof").unlink()
    assert (port_of(loader.load()), loader.is_wanted) == (devices / "roof", True)


def test_the_feeder_that_udev_started_retires_for_the_mixer(write, devices):
    loader = feeders.FeederLoader(write("{}"), "roof", devices)
    assert loader.load().config.inputs
    write("serial_inputs: [{port: by-id}]")
    assert (loader.load().config.inputs, loader.is_wanted) == ((), False)


def test_a_feeder_whose_file_has_gone_does_not_take_the_sections_port(write, devices):
    own = write("input: {port: mine}", "feeders/mast.yaml")
    loader = feeders.FeederLoader(write("feeder: {input: {port: other}}"), "mast", devices)
    assert loader.load().config.inputs
    own.unlink()
    assert loader.load().config.inputs == ()


@pytest.mark.parametrize("name", ["socket-1-1.3", "mast top", "пирс", "a\\x20*;$b@"])
def test_any_name_makes_a_valid_unit_and_comes_back(name):
    unit = re.fullmatch(r"aismixer-feeder@([\w.:\\-]+)\.service", feeders.unit_of(name), re.ASCII)
    assert feeders.name_of(unit[1]) == name


def test_the_units_share_one_sandbox():
    units = [unit.read_text() for unit in (ROOT / "systemd").glob("*.service")]
    units = [unit for unit in units if "\nUser=aismixer\n" in unit]
    sandboxes = {unit[unit.index("Capability") : unit.index("UMask")] for unit in units}
    assert (len(units), len(sandboxes)) == (4, 1)
