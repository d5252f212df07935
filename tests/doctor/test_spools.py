from types import SimpleNamespace

from aismixer.doctor.spools import check_spools
from tests.storage.spooling import Station
from tests.storage.support import execute


def said(station, is_used):
    forwarders = [SimpleNamespace(spool_file=station.path if is_used else None)]
    config = SimpleNamespace(state_dir=station.state_dir, forwarders=forwarders, paused=())
    return [finding.text for finding in check_spools(SimpleNamespace(config=config, feeders={}))]


def test_it_tells_what_each_spool_holds_and_whether_that_will_be_sent(tmp_path):
    station = Station(tmp_path)
    assert said(station, True) == []
    station.write()
    assert said(station, False) == []
    station.fill(40)
    assert said(station, True) == [f"the spool {station.path} holds 40 messages"]
    (orphan,) = said(station, False)
    assert "40 messages, and no uplink has that id" in orphan
    station.restart()
    execute(station.path, "PRAGMA user_version = 2")
    (later,) = said(station, True)
    assert "upgrade aismixer" in later
    station.path.write_text("damage")
    (damaged,) = said(station, True)
    assert "is damaged" in damaged
    station.write()
    station.spool.close()
    (aside,) = said(station, False)
    assert "hub.sqlite.damaged is a spool that was set aside" in aside
