"""A hub and a station as real processes, with their own threads, signals and clocks."""

import json
import shutil
import subprocess
import time

import pytest

from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.udpsec import keys
from tests.support.ais import number_of, numbered
from tests.support.net import free_port, wait_for
from tests.support.udpsec import HUB, HUB_KEY, STATION, STATION_KEY

LOCAL = "127.0.0.1"


@pytest.fixture
def site(write, sink):
    """The configs of a hub and of its station, the station's UDP port, and the hub's output."""
    port, roof, out = free_port(), free_port(), sink()
    write(keys.private_pem(HUB_KEY), "hub/keys/aismixer_private.pem")
    write(keys.private_pem(STATION_KEY), "station/keys/aismixer_private.pem")
    client = {"name": "pier_4", "pubkey": keys.as_text(STATION)}
    write(json.dumps({"authorized_clients": [client]}), "hub/authorized_keys.yaml")
    hub = {
        "uplink_inputs": [{"listen_ip": LOCAL, "listen_port": port}],
        "forwarders": [{"host": LOCAL, "port": out.port, "max_age": None}],
        "archive": {},
    }
    uplink = {"type": "uplink", "host": LOCAL, "port": port, "batch": 0.05}
    identity = {"station_id": "pier_4", "remote_public_key": keys.as_text(HUB)}
    station = {
        "udp_inputs": [{"listen_ip": LOCAL, "listen_port": roof}],
        "forwarders": [uplink | identity],
    }
    paths = write(json.dumps(hub), "hub/config.yaml"), write(json.dumps(station), "station/c.yaml")
    return *paths, (LOCAL, roof), out


def clock_at(date):
    """The environment of a process whose wall clock starts at this date."""
    if not shutil.which("faketime"):
        pytest.skip("this needs faketime")
    library = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"])
    return {
        "LD_PRELOAD": library.decode().strip(),
        "FAKETIME": f"@{date} 00:00:00",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


def time_of(line):
    return int(line.split(b"c:")[1].split(b",")[0])


@pytest.mark.parametrize("date", ["1970-01-02", "2200-01-01"])
def test_a_stations_wrong_clock_changes_no_time_at_the_hub(site, start, sender, date):
    hub_config, station_config, roof, out = site
    hub = start("run", "--config", hub_config)
    start("run", "--config", station_config, **clock_at(date))
    before = time.time()
    sender().sendto(numbered(1), roof)
    (line,) = out.wait(1)
    after = time.time()
    assert hub.stop() == 0
    ((recorded, *_),) = ArchiveReader(hub_config.parent / "state/archive", Query())
    assert before - 1.1 < time_of(line) < after + 0.1
    assert before - 0.1 < recorded / 1000 < after + 0.1


@pytest.mark.parametrize("date", ["1970-01-02", "2200-01-01"])
def test_a_hubs_wrong_clock_stops_no_connection(site, start, sender, date):
    hub_config, station_config, roof, out = site
    start("run", "--config", hub_config, **clock_at(date))
    start("run", "--config", station_config)
    sender().sendto(numbered(1), roof)
    (line,) = out.wait(1)
    assert time.gmtime(time_of(line) + 86400).tm_year == int(date[:4])


def test_a_backlog_outlives_a_stop_of_the_station_and_both_stop_cleanly(site, start, sender):
    hub_config, station_config, roof, out = site
    station = start("run", "--config", station_config)
    for number in range(50):
        sender().sendto(numbered(number), roof)
    assert station.stop() == 0 and "leaves 50 messages in" in station.log

    hub = start("run", "--config", hub_config)
    station = start("run", "--config", station_config)
    wait_for(lambda: len(out.got) >= 50, lambda: station.log)
    assert station.stop() == hub.stop() == 0
    rows = ArchiveReader(hub_config.parent / "state/archive", Query())
    archived = [number_of(text.encode()) for _, _, _, text, _ in rows]
    assert sorted(archived) == sorted(map(number_of, out.got)) == list(range(50))
    assert "Traceback" not in station.log + hub.log
