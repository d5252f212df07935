"""The `sdr` section, whether its feeder is wanted, and what the mixer makes of that."""

import asyncio
import re
from pathlib import Path

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.health import sdr_reasons
from aismixer.health.condition import InputStatus, Reason
from aismixer.ingress.feeders import SILENT_AFTER
from aismixer.nmea.status_sentence import encode_status, parse_status
from aismixer.runtime.service import Service
from aismixer.system import dongles
from aismixer.system.units.sdr import SdrLoader, is_wanted
from tests.support.clock import FakeClock
from tests.support.net import free_port
from tests.support.process import ROOT, aismixer

LIBRTLSDR_RULES = Path("/usr/lib/udev/rules.d/60-librtlsdr0.rules")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("", "sdr has no value; write 'sdr: {}'"),
        ("{gain: high}", "gain, unless it is auto, is 'high'"),
        ("{gain: 496}", "from 0 to 50"),
        ("{ppm: 1.5}", "a whole number from -200 to 200"),
        ("{ppm: -201}", "a whole number from -200 to 200"),
        ("{use: sometimes}", "use cannot be 'sometimes'"),
        ("{paused: true}", "unknown key 'paused'"),
    ],
)
def test_a_wrong_section_is_refused(write, section, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load(write(f"sdr: {section}"))


def test_a_feeder_of_the_same_name_is_refused(write):
    write("input: {port: /dev/null}", "feeders/rtl-sdr.yaml")
    load(write("sdr: {use: never}"))
    with pytest.raises(ConfigError, match="rename feeders/rtl-sdr"):
        load(write("sdr: {}"))


@pytest.mark.parametrize(
    ("section", "ip", "warns"),
    [
        ("{}", "127.0.0.1", False),
        ("{}", "0.0.0.0", False),
        ("{}", "192.0.2.1", True),
        ("{port: 17779}", "127.0.0.1", True),
        ("{port: 17779, use: never}", "127.0.0.1", False),
    ],
)
def test_a_dongle_that_no_input_hears_gets_a_warning(write, section, ip, warns):
    setup = load(write(f"udp_inputs: [{{listen_ip: {ip}, listen_port: 17778}}]\nsdr: {section}"))
    assert any("no input listens" in str(each) for each in setup.warnings) == warns


@pytest.mark.parametrize(
    ("config", "without_dongle", "with_dongle"),
    [
        ("{}", False, False),
        ("sdr: {}", True, True),
        ("sdr: {use: never}", False, False),
        ("sdr: {use: if_plugged_in}", False, True),
        ("sdr: {use: if_plugged_in, serial: ais}", False, False),
    ],
)
def test_when_the_feeder_is_wanted(write, usb, config, without_dongle, with_dongle):
    path = write(config)
    for expected in (without_dongle, with_dongle):
        assert is_wanted(load(path).config.sdr) == expected
        assert bool(SdrLoader(path).load().config.inputs) == expected
        usb.plug(f"1-{len(dongles.attached())}", serial=None)


def test_a_feeder_outlives_its_dongle_and_a_fault_in_the_mixers_keys(write, usb):
    usb.plug()
    loader = SdrLoader(write("sdr: {use: if_plugged_in}\nforwarders: 7"))
    loader.load()
    usb.unplug()
    assert loader.load().config.inputs
    write("{}")
    assert not loader.load().config.inputs


def test_the_step_exits_at_once_if_no_dongle_is_asked_for(write):
    result = aismixer("unit", "--config", write("{}"), "sdr")
    assert (result.returncode, "stays off" in result.stdout) == (3, True)


def test_the_mixer_misses_only_a_dongle_that_it_must_have_or_has_had(write):
    port, clock = free_port(), FakeClock()

    def configure(use):
        inputs = f"udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]"
        return write(f"{inputs}\nsdr: {{use: {use}, port: {port}}}")

    async def scenario():
        path = configure("never")
        async with Service(load(path), clock, lambda: load(path)).running() as mixer:

            async def problems_with(use):
                configure(use)
                await mixer.reload()
                clock.advance(SILENT_AFTER)
                return mixer.assess().problems

            assert await problems_with("always") == [
                "feeder:rtl-sdr is down: it is configured, but has never reported"
            ]
            assert "aismixer-sdr" in mixer.report().inputs[-1].fix
            assert await problems_with("if_plugged_in") == []
            report, counters = (
                InputStatus("rtl-sdr", "quiet", ""),
                mixer.components.inputs[0].counters,
            )
            mixer.context.feeders.hear(report, counters, clock.now)
            assert "sdr.ppm" in mixer.report().inputs[-1].fix
            assert len(await problems_with("if_plugged_in")) == 1
            assert await problems_with("never") == []

    asyncio.run(scenario())


def test_every_reason_reaches_the_mixer_whole():
    fixed = [each for each in vars(sdr_reasons).values() if isinstance(each, Reason)]
    made = [sdr_reasons.several_dongles(2, True), sdr_reasons.no_such_dongle("00000001")]
    for reason in (*fixed, *made, sdr_reasons.decoding(38.6, -12)):
        report = InputStatus("rtl-sdr", "down", reason.text)
        assert parse_status(encode_status(report)) == report


@pytest.mark.skipif(not LIBRTLSDR_RULES.exists(), reason="librtlsdr0 is not installed")
def test_we_know_every_dongle_that_librtlsdr_does():
    ids = re.findall(r'idVendor}=="(\w+)", ATTRS{idProduct}=="(\w+)"', LIBRTLSDR_RULES.read_text())
    assert ids
    assert [each for each in ids if each[1] not in dongles.PRODUCTS.get(each[0], "")] == []


def test_the_images_hook_finds_the_line_that_it_turns_on(write):
    hook = (ROOT / "image/hooks/10-package").read_text()
    [(old, new)] = re.findall(r"sed -i 's/(\^# sdr.*)/(.*)/'", hook)
    text = re.sub(old, new, (ROOT / "etc/config.yaml").read_text(), flags=re.MULTILINE)
    assert load(write(text)).config.sdr.use == "if_plugged_in"
