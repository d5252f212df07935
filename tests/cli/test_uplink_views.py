"""What `aismixerctl`, `doctor` and the metrics say of an uplink, at both of its ends."""

from dataclasses import replace

import pytest

from aismixer.cli import ctl_views
from aismixer.config.load import load
from aismixer.control.client import result_as
from aismixer.doctor import network
from aismixer.doctor.clock import check_clock
from aismixer.doctor.service import check_service
from aismixer.health import uplink_reasons
from aismixer.health.condition import State
from aismixer.health.report import Report, UplinkFigures
from aismixer.net.sockets import numeric
from aismixer.system import time_sync
from aismixer.udpsec import keys
from tests.support.ais import numbered
from tests.support.mixer import CONTROL, MixerProcess
from tests.support.net import free_port
from tests.support.udpsec import HUB, STATION_KEY, hub_config, station_config


def uplink(port, host="127.0.0.1"):
    return (
        f"forwarders: [{{id: hub, type: uplink, host: {host}, port: {port}, station_id: pier_4,\n"
        f"              remote_public_key: {keys.as_text(HUB)}}}]\n"
    )


def report_of(mixer):
    return result_as(Report, mixer.ask("mixer.stats"))


def under(name, report):
    """The lines below a row of `aismixerctl`, which must all fit the terminal."""
    lines = "\n".join(ctl_views.stats(report)).splitlines()
    assert max(map(len, lines)) <= 80
    start = next(n for n, line in enumerate(lines) if line.startswith(name))
    return [line.strip() for line in lines[start + 1 : lines.index("", start)]]


def is_drained(row):
    return row["uplink"]["spooled"] == 0 and row["uplink"]["bytes_this_month"] > 0


def metrics(report):
    parser = pytest.importorskip("prometheus_client.parser")
    from aismixer.web.metrics import render

    families = parser.text_string_to_metric_families(render(report).decode())
    return {
        (sample.name.removeprefix("aismixer_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def station(mixer, write, port):
    write(keys.private_pem(STATION_KEY), "keys/aismixer_private.pem")
    return mixer.configure(uplink(port))


@pytest.fixture
def hub(write, start, sender, port):
    hub = MixerProcess(write, start, sender)
    hub.path = hub_config(write, port, free_port(), CONTROL)
    hub.path.write_text(hub.path.read_text().replace("sec_inputs", "uplink_inputs"))
    hub.socket = hub.path.parent / "c"
    return hub


def test_an_outage_and_its_end(station, hub, port):
    station.start().deliver(*map(numbered, range(3)))
    station.wait("uplink:hub", lambda row: "3 messages kept" in row["reason"], state="down")
    down = report_of(station)
    *reason, used = under("uplink:hub", down)
    assert " ".join(reason).endswith("connection refused; 3 messages kept for later")
    assert used == "data used: 0 kB today, 0 kB this month"
    [fault] = [each for each in check_service(load(station.path)) if each.level == "FAULT"]
    assert f"127.0.0.1:{port}" in fault.text and "uplink_inputs on that TCP port" in fault.fix

    hub.start()
    station.wait("uplink:hub", is_drained, code="working", total=3)
    hub.wait("udpsec:pier_4", lambda row: row["uplink"] and row["totals"].get("bytes"))
    up, at_hub = report_of(station), report_of(hub)
    assert "backlog 0, spooled 0" in under("uplink:hub", up)
    assert under("udpsec:pier_4", at_hub)[-1].endswith(f"this month; version {up.version}")

    before, after, of_hub = metrics(down), metrics(up), metrics(at_hub)
    for name, while_down, once_up in [("up", 0, 1), ("spooled", 3, 0), ("backlog", 3, 0)]:
        key = f"destination_{name}", "uplink:hub"
        assert (before[key], after[key]) == (while_down, once_up)
    assert after["destination_sent_total", "uplink:hub"] == 3
    assert after["destination_used_this_month_bytes", "uplink:hub"] > 0
    assert ("destination_lag_seconds", "uplink:hub") not in after
    assert of_hub["station_bytes_total", "udpsec:pier_4"] > 0


def test_a_station_in_a_long_backfill_and_after_it_has_vanished(hub):
    idle = report_of(hub.start())
    assert not [key for key in metrics(idle) if key[0] == "station_spooled"]
    figures = UplinkFigures(
        version="1.10.0",
        lag=1.24,
        spooled=6_048_000,
        backlog=6_047_000,
        progress=0.25,
        time_left=5400,
        bytes_today=38_900_000,
        bytes_this_month=1_200_000_000,
    )
    row = replace(
        idle.stations[0],
        state=State.RECEIVING,
        reason=uplink_reasons.backfilling(6_047_000, 0.25, 5400).text,
        totals={"late": 2_016_000},
        uplink=figures,
    )
    report = replace(idle, stations=[row])
    used = "data used: 38.9 MB today, 1.2 GB this month; version 1.10.0"
    assert under("udpsec:pier_4", report) == [
        "a backlog of 6,047,000 messages follows, 25% done, about 90 min left",
        "lag 1.2 s, backlog 6,047,000, spooled 6,048,000, 2,016,000 came late",
        used,
    ]
    expected = {
        "lag_seconds": 1.24,
        "spooled": 6_048_000,
        "backlog": 6_047_000,
        "backlog_seconds": 5400,
        "used_today_bytes": 38_900_000,
        "used_this_month_bytes": 1_200_000_000,
        "late_total": 2_016_000,
    }
    found = metrics(report)
    assert {name: found[f"station_{name}", "udpsec:pier_4"] for name in expected} == expected

    vanished = replace(idle, stations=[replace(row, state=State.DOWN, reason="silent")])
    assert under("udpsec:pier_4", vanished) == ["silent", "2,016,000 came late", used]


def test_doctor_looks_up_every_hub_and_needs_no_clock(write, monkeypatch):
    monkeypatch.setattr(network, "look_up", lambda remote: [numeric("192.0.2.1", remote.port)])
    monkeypatch.setattr(time_sync, "is_synchronised", lambda: False)
    setup = load(station_config(write, uplink(1, "[a.example, 192.0.2.9, b.example]")))
    names = [finding.text.split()[0] for finding in network.check_names(setup)]
    assert names == ["a.example", "b.example"]
    [clock] = check_clock(setup)
    assert "UDPSEC" not in clock.text
