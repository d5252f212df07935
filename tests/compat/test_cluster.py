"""A hub shares a real store with a release's hubs, as it does while a cluster is upgraded."""

import json
from contextlib import closing
from hashlib import blake2b

import pytest

from tests.compat.support import hubs
from tests.compat.support.control import Control
from tests.compat.support.peers import all_received, port_of, send, tcp_listener
from tests.compat.support.service import run_line
from tests.compat.support.shapes import shape
from tests.compat.support.traffic import position, static_data
from tests.compat.support.web import metrics_named
from tests.support.net import free_port, wait_for

pytestmark = pytest.mark.since("1.1.0")

PREFIX = "aismixer:port:"
TAKEN = position(211000009)


@pytest.fixture
def store(tmp_path, cleanup):
    return cleanup.enter_context(closing(hubs.start_store(tmp_path)))


def published(store, hub):
    return json.loads(store.client.hget(f"{PREFIX}hubs", hub) or "{}")


def publish(store, hub, record):
    """Its time lies ahead, so that the record is fresh however late it is read."""
    store.client.hset(f"{PREFIX}hubs", hub, json.dumps(record))
    store.client.zadd(f"{PREFIX}hub-times", {hub: store.client.time()[0] + 300})


def lasting_keys(store):
    """The type of each key but a hub's test of the store. Every key must expire."""
    keys = {key.decode() for key in store.client.scan_iter() if b":trial:" not in key}
    assert all(store.client.ttl(key) > 0 for key in keys)
    return {key: store.client.type(key).decode() for key in keys}


def traffic(mmsi):
    return position(mmsi), *static_data(mmsi, sequence_id=1), position(mmsi + 1, talker="AIVDO")


def test_claims_and_records(release, keys, store, write, serve, sink, cleanup, tmp_path):
    for library in "aiohttp", "prometheus_client":
        pytest.importorskip(library)
    records = json.loads((release.folder / "cluster-records.json").read_text())
    publish(store, "west", records["stopped"])
    claim = f"{PREFIX}claim:udp:out:{blake2b(TAKEN.strip(), digest_size=12).hexdigest()}"
    store.client.set(claim, records["running"]["run"], ex=300)

    out, page = sink(), free_port()
    text, ports = hubs.clustered("south", store.url, keys, out.port)
    text += f"http: {{listen_ip: 127.0.0.1, listen_port: {page}}}\n"
    mixer = serve("run", "--config", write(text))
    control = cleanup.enter_context(Control(tmp_path))
    control.wait_for_row("services", "cluster", code="working")
    own = wait_for(lambda: published(store, "south"), "its record")

    # The hubs have the same settings, but for the port of one forwarder.
    records["running"]["destinations"]["udp:out"] = own["destinations"]["udp:out"]
    publish(store, "north", records["running"])
    control.ask("mixer.reload")  # This has it read the records at once.
    control.wait_for_row("stations", "udpsec:pier_4", hub="north")
    rows = control.rows("hubs")
    metrics = metrics_named(page, "hub_|station_hub|service_(un)?claimed|service_yielded")
    assert rows["north"]["version"] == records["running"]["version"]
    assert own["station_keys"] == records["running"]["station_keys"]

    send(ports["roof"], TAKEN, *traffic(211000001))
    out.wait(4)
    write(text + "dedup: {key: payload}")
    assert control.ask("mixer.reload")["ok"]
    send(ports["roof"], *traffic(211000003))
    out.wait(8)
    totals = control.rows("services")["cluster"]["totals"]
    drops = control.rows("destinations")["udp:out"]["drops"]
    stored = lasting_keys(store)
    assert {store.client.get(key).decode() for key in stored if ":claim:" in key} == {
        own["run"],
        records["running"]["run"],
    }

    refusal = control.ask("cluster.forget", name="nowhere")["error"]["code"]
    forgotten = run_line("aismixerctl --socket control.sock forget west", tmp_path)
    assert "west" not in [row["name"] for row in json.loads(forgotten.stdout)["result"]["hubs"]]
    assert mixer.stop() == 0
    assert not any(TAKEN.decode() in line for line in all_received(out))

    stable = "kind", "is_this_hub", "station_id", "stations", "sends_alerts", "differences"
    fixed = {name: own["destinations"][name] for name in ("udp:plain", "udp:picky")}
    parts = {part["title"]: shape(part) for part in own["parts"] if "udp:" in part["title"]}
    observed = {
        "keys": stored,
        "record": {"types": shape(own), "parts": parts, "format": own["format"]},
        "fingerprints": {**fixed, "dedup": own["dedup"]},
        "phases": [own["phase"], *(published(store, hub)["phase"] for hub in ("south", "west"))],
        "rows": {name: {key: row[key] for key in stable} for name, row in rows.items()},
        "others": {name: [rows[name]["code"], rows[name]["verdict"]] for name in ("north", "west")},
        "totals": {name: totals[name] for name in ("claimed", "yielded", "unclaimed")},
        "drops": drops,
        "forget": [refusal, forgotten.returncode],
        "metrics": metrics,
    }
    release.expect("cluster/store", observed)


def test_the_hub_that_sends_alerts_says_which_are_open(release, store, write, serve, cleanup):
    """A hub that takes over goes by this ledger, so that people get no alert twice."""
    pytest.importorskip("apprise")
    alerts = json.loads((release.folder / "alerts.json").read_text())
    write(json.dumps({**alerts, "unsent": []}), "state/alerts.json")
    write(f"json://127.0.0.1:{port_of(cleanup.enter_context(tcp_listener()))}/hook", "urls")
    config = write(f"""
        cluster: {{name: port, hub: south, url: "{store.url}"}}
        forwarders: [{hubs.LOST_FORWARDER % free_port()}]
        alerts: {{urls_file: urls}}
    """)
    serve("run", "--config", config)
    wait_for(lambda: published(store, "south").get("told"), "the open alerts")
    own = published(store, "south")
    assert store.client.get(f"{PREFIX}alert-lease").decode() == own["run"]
    observed = {
        "keys": lasting_keys(store),
        "told": shape(own["told"]),
        "can_alert": own["can_alert"],
    }
    release.expect("cluster/alerts", observed)
