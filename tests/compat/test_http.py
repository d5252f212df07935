"""The routes of the status page, and the names and labels of its metrics."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.compat.support import uplink_peers
from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.feeder_reports import released_reports
from tests.compat.support.hubs import ANTENNA
from tests.compat.support.message_types import MESSAGES
from tests.compat.support.peers import send
from tests.compat.support.release import SUITE, differences, growable_list
from tests.compat.support.shapes import present, shape, typed
from tests.compat.support.traffic import decoded, position, without_words
from tests.compat.support.web import fetch, fetch_json, metrics_in, metrics_named
from tests.support.net import free_port, wait_for

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")

REQUESTS = [
    "GET /",
    "GET /healthz",
    "HEAD /healthz",
    "GET /api/status",
    "GET /api/vessels",
    "GET /metrics",
]


def test_routes_and_metrics(release, harbour):
    port = free_port()
    mixer = harbour(f"http: {{listen_ip: 127.0.0.1, listen_port: {port}, allow_from: [127.0.0.1]}}")
    responses = {request: fetch(port, request) for request in REQUESTS}
    release.expect("http/routes", {request: each[:2] for request, each in responses.items()})
    release.expect("http/metrics", metrics_in(responses["GET /metrics"].text))

    status = json.loads(responses["GET /api/status"].text)
    assert not list(differences(shape(mixer.control.report()), shape(status), "/api/status"))

    plot = json.loads(responses["GET /api/vessels"].text)
    plot["vessels"] = {
        each["mmsi"]: {**each, "age": shape(each["age"])} for each in plot["vessels"]
    }
    release.expect("http/vessels", plot)

    assert fetch(port, "GET /no-such-page").status == 404
    with pytest.raises(ConnectionError):
        fetch(port, "GET /healthz", source_ip="127.0.0.2")

    send(mixer.udp_port, released_reports(release)["down"])
    wait_for(lambda: fetch(port, "GET /healthz").status == 503, "/healthz to fail")


HUB = """
private_key_file: {keys}/hub/keys/aismixer_private.pem
authorized_keys_file: {keys}/hub/authorized_keys.yaml
udp_inputs:
  - {{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}}}
  - {{id: cape, listen_ip: 127.0.0.1, listen_port: {cape}}}
uplink_inputs: [{{id: stations, listen_ip: 127.0.0.1, listen_port: {stations}}}]
forwarders:
  - {{id: above, type: uplink, host: 127.0.0.1, port: {closed}, station_id: harbour,
     remote_public_key: {keys}/station/public.txt}}
source_positions: {{"udp:cape": {{lat: 42.2, lon: -70.6}}}}
archive: {{keep: 36500d}}
http:
  listen_ip: 127.0.0.1
  listen_port: {page}
  tiles: {{url: "https://tiles.example.net/{{z}}/{{x}}/{{y}}.png", attribution: Example}}
"""
RECORDED_HOUR = "from=1772366400&to=1772370000"
LATER_REQUESTS = [
    "GET /readyz",
    "GET /api/overview",
    "GET /api/fleet",
    "GET /api/map",
    "GET /api/drop-reasons",
    "GET /api/vessel?mmsi=999",
    "GET /api/vessel?mmsi=none",
    "GET /api/coverage?name=udp:absent",
    "GET /api/past?from=0&to=1772370000",
    f"GET /api/export?{RECORDED_HOUR}&format=none",
]
STATUS = {
    "inputs": [{"name": "mast", "state": "receiving", "reason": "all is well"}],
    "trouble": "",
    "spooled": 12,
    "backlog": 0,
    "bytes_today": 3000,
    "bytes_this_month": 40000,
    "position": [54.0, 10.0],
    "image": {
        "version": "1.1.0",
        "board": "arm64",
        "slot": "B",
        "last_update": {"outcome": "kept", "version": "1.1.0", "time": 1772366400},
    },
}


@pytest.mark.since("1.1.0")
def test_the_routes_of_a_hub_with_a_past(release, keys, write, serve, cleanup, tmp_path):
    """Its archive is that of the first format, and its coverage is the release's."""
    state = shutil.copytree(SUITE / "stored/format_1/state", tmp_path / "state")
    shutil.copyfile(release.folder / "coverage.sqlite", state / "coverage.sqlite")
    learned = stored_coverage(state)
    ports = {name: free_port() for name in ("roof", "cape", "stations", "closed", "page")}
    config = write("\n".join([HUB.format(keys=keys, **ports), ANTENNA, CONTROL_SECTION]))
    mixer, page = serve("run", "--config", config), ports["page"]
    control = cleanup.enter_context(Control(tmp_path))

    station = cleanup.enter_context(uplink_peers.Station(ports["stations"], keys / "station"))
    station.hello()
    station.send("S", {**STATUS, "day": station.take("W")["unix_time"] // 86_400_000})
    station.send_batch("L", uplink_peers.record(position(211000002)))
    send(ports["cape"], *(MESSAGES[name] for name in ("1", "5", "4", "9", "21")))
    control.wait_for_row("stations", "udpsec:pier_4", total=1)
    control.wait_for_row("inputs", "udp:cape", total=5)
    control.wait_for_row("destinations", "uplink:above", state="down")
    wait_for(lambda: fetch_json(page, "/api/coverage?name=udp:roof").get("best"), "the coverage")
    wait_for(lambda: len(fetch_json(page, "/api/map")["vessels"]) == 5, "every vessel")

    answers = {request: fetch(page, request) for request in LATER_REQUESTS}
    release.expect("http/later_routes", {request: each[:2] for request, each in answers.items()})
    assert all("error" in json.loads(each.text) for each in answers.values() if each.status > 200)
    reasons = json.loads(answers["GET /api/drop-reasons"].text)
    release.expect(
        "http/drop_reasons", {key: typed(each, "words") for key, each in reasons.items()}
    )
    release.expect("http/overview", overview_of(json.loads(answers["GET /api/overview"].text)))
    release.expect("http/fleet", fleet_of(json.loads(answers["GET /api/fleet"].text)))
    assert control.report()["stations"][0]["image"]["last_update"]["outcome"] == "kept"
    release.expect("http/map", map_of(page))
    release.expect("http/vessel", vessel_of(page, 211000001))
    coverage = {name: coverage_of(page, name) for name in ("udp:roof", "udp:cape", "udpsec:pier_4")}
    release.expect("http/coverage", coverage)
    release.expect("http/past", past_of(page))
    names = r"service_(up|state|queued|recorded)|\w+_(lag|spooled|backlog$|used|image)"
    release.expect("http/later_metrics", metrics_named(page, names))
    archive = control.rows("services")["archive"]
    release.expect("report/archive", {"kind": archive["kind"], "totals": shape(archive["totals"])})
    release.expect("control/history", history_of(control))

    # What it saves has lost nothing, and is still what the release's slot reads after a rollback.
    assert mixer.stop() == 0
    saved = stored_coverage(state)
    assert "udp:cape" in saved["sources"]
    assert list(differences(learned, saved, "coverage.sqlite")) == []


def stored_coverage(state):
    with closing(sqlite3.connect(state / "coverage.sqlite")) as file:
        marks = [
            file.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        ]
        rows = file.execute("SELECT * FROM sources").fetchall()
    sources = {name: json.loads(data, parse_int=float) for name, data in rows}
    return {"marks": marks, "sources": sources}


def overview_of(overview):
    fault = next(each for each in overview["attention"] if each["name"] == "uplink:above")
    values = {key: overview[key] for key in ("verdict", "antenna", "has_archive", "tiles")}
    fault = typed(fault, "address", "reason", "fix", "age")
    return {"types": shape(overview), "values": values, "attention": fault}


def fleet_of(fleet):
    rows = {row["name"]: row for row in fleet["rows"]}
    stable = "link", "level", "state", "code", "total", "position"
    return {
        name: {
            "types": present(shape(rows[name]), "availability", "sole_share", "last_outage"),
            "values": {key: rows[name][key] for key in stable},
        }
        for name in ("udp:cape", "udpsec:pier_4")
    }


def map_of(page):
    chart = fetch_json(page, "/api/map")
    vessels = (dict(zip(chart["fields"], each, strict=True)) for each in chart["vessels"])
    changes = fetch_json(page, f"/api/map?since={chart['cursor']}")
    return {
        **typed(chart, "cursor", "now"),
        "fields": growable_list(chart["fields"]),
        "vessels": {each["mmsi"]: typed(each, "heard") for each in vessels},
        "with the cursor": {key: changes[key] for key in ("is_fresh", "has_more")},
    }


def vessel_of(page, mmsi):
    vessel = fetch_json(page, f"/api/vessel?mmsi={mmsi}")
    return {
        **typed(vessel, "age"),
        "details": without_words(vessel["details"]),
        "track": [[lat, lon, shape(age, "age")] for lat, lon, age in vessel["track"]],
        "heard_by": [typed(each, "age") for each in vessel["heard_by"]],
    }


def coverage_of(page, name):
    """The sole share is counted some seconds late, and an hour may end during the test."""
    coverage = fetch_json(page, f"/api/coverage?name={name}")
    return {
        **present(coverage, "sole_share", "last_hour", "usual"),
        "best": typed(coverage["best"], "time"),
        **{key: " ".join(f"{nm:g}" for nm in coverage[key]) for key in ("ranges", "recent_ranges")},
    }


def past_of(page):
    download = fetch(page, f"GET /api/export?{RECORDED_HOUR}&format=json&mmsi=211000001")
    times = [decoded(line)["time"] for line in download.text.splitlines()]
    return {
        "past": fetch_json(page, f"/api/past?{RECORDED_HOUR}"),
        "export": [*download[:2], times],
    }


def history_of(control):
    """`test_stored` has the outages and the hours."""
    return shape(control.ask("mixer.history", name="udpsec:pier_4")["result"])
