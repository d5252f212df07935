"""A stored spool is still delivered, and a stored archive's receipts still prevent repeats."""

import json
import shutil

import pytest

from aismixer.system import time_sync
from tests.compat.support.release import SUITE
from tests.support.uplink import in_network


def test_the_first_format_is_here_as_a_kill_left_it():
    for name in "station/spool/hub.sqlite-wal", "hub/archive/00000002.sqlite-wal":
        assert (SUITE / "stored/uplink_1" / name).stat().st_size > 0


@pytest.mark.parametrize("stored", sorted(SUITE.glob("stored/uplink_*")), ids=lambda f: f.name)
@in_network
async def test_the_hub_ends_with_each_message_once_and_with_its_time(network, stored, monkeypatch):
    monkeypatch.setattr(time_sync, "is_synchronised", lambda: True)
    expected = json.loads((stored / "expected.json").read_text())
    hub = network.hub(archive={})
    station = network.station(hub)
    shutil.copytree(stored / "hub", hub.folder / "state")
    shutil.copytree(stored / "station", station.folder / "state")

    await station.start()
    figures = (await station.shows("uplink:hub", queued=expected["spooled"])).uplink
    assert figures.bytes_this_month == expected["bytes_this_month"]
    await hub.start()
    await station.drained()
    assert [
        {
            "time": pytest.approx(time, abs=100),
            "origin": sender.origin,
            "is_time_uncertain": sender.is_time_uncertain,
            "sentences": text.split("\n"),
        }
        for time, sender, text in hub.receptions()
    ] == expected["receptions"]
