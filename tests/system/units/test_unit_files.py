"""What the units' files must allow for. tests/package runs them."""

import re

import pytest

from aismixer.runtime.components import CONNECT_WAIT, DRAIN_TIME, FINISH_TIME, FLUSH_TIME
from tests.support.process import ROOT

RELAYS = [
    path for path in sorted(ROOT.glob("systemd/*.service")) if "WatchdogSec" in path.read_text()
]


@pytest.mark.parametrize("unit", RELAYS, ids=lambda path: path.name)
def test_systemd_waits_for_a_reload_and_a_clean_stop(unit):
    closing = DRAIN_TIME + FLUSH_TIME + 3 * FINISH_TIME  # Inputs, destinations and services finish.
    [timeout] = re.findall(r"^TimeoutStopSec=(\d+)$", unit.read_text(), re.MULTILINE)
    assert int(timeout) > CONNECT_WAIT + 2 * closing
