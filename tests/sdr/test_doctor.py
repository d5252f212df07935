import os
import subprocess

import pytest

from aismixer.config.load import load
from aismixer.doctor.sdr import check_sdr


@pytest.fixture
def findings(write, usb, decoder):
    return lambda config: [f"{each.level}: {each.text}" for each in check_sdr(load(write(config)))]


@pytest.mark.parametrize(
    ("config", "drivers", "expected"),
    [
        ("{}", [], None),
        ("{}", ["usbfs"], None),
        ("{}", [None], "note: the RTL-SDR dongle 0 is attached, and nothing uses it"),
        ("sdr: {use: never}", [None], None),
        ("sdr: {use: if_plugged_in}", [], "ok: no RTL-SDR dongle for AIS is attached"),
        ("sdr: {}", [], "FAULT: no RTL-SDR dongle is attached"),
        ("sdr: {}", ["usbfs"], "note: cannot see who holds the RTL-SDR dongle 0"),
        ("sdr: {}", [None], "FAULT: nothing reads the RTL-SDR dongle 0"),
        ("sdr: {}", ["dvb_usb_rtl28xxu"], "dongle 0 from the kernel's TV driver"),
        ("sdr: {}", [None, None], "FAULT: 2 dongles are attached (serial numbers seen: 0, 1)"),
        ("sdr: {serial: 7}", [None], "FAULT: no dongle has the serial number 7 (serial numbers"),
    ],
)
def test_what_it_says_of_the_dongles(findings, usb, config, drivers, expected):
    for number, driver in enumerate(drivers):
        usb.plug(f"1-{number}", serial=number, driver=driver)
    found = findings(config)
    assert [expected in each for each in found] == [True] if expected else found == []


def test_it_misses_the_decoder(findings, usb, decoder):
    usb.plug()
    decoder.program.unlink()
    assert findings("sdr: {}") == ["FAULT: rtl_ais is not installed"]


def test_it_names_the_program_that_holds_the_dongle(findings, usb, cleanup):
    ends = [cleanup.enter_context(os.fdopen(end, "rb")) for end in os.openpty()]
    node = usb.plug(driver="usbfs")
    node.unlink()
    node.symlink_to(os.ttyname(ends[1].fileno()))
    [finding] = findings("sdr: {}")
    assert finding.startswith("FAULT: the RTL-SDR dongle 00000001 is held by")
    assert f"(pid {os.getpid()})" in finding

    argv = ["/bin/sh", "-c", "(echo; read line); :", "aismixer", "unit", "sdr"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    feeder = cleanup.enter_context(subprocess.Popen(argv, stderr=ends[1], **pipes))
    feeder.stdout.readline()
    assert findings("sdr: {}") == ["ok: the RTL-SDR dongle 00000001 is read by its feeder"]
