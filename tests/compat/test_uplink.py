"""The uplink's version 1 in both roles, against an independent peer and with a release's keys."""

import ssl
import time

import pytest

from tests.compat.support import peers
from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.secure_peers import public_key
from tests.compat.support.shapes import present, shape, typed
from tests.compat.support.traffic import (
    GPS,
    decoded,
    position,
    static_data,
    tagged,
    with_wrong_checksum,
)
from tests.compat.support.uplink_peers import Hub, Station, node_id, record, signed, uint
from tests.support.net import PATIENCE, free_port

pytestmark = pytest.mark.since("1.1.0")

GROUP = static_data(211000002, sequence_id=1)
AN_HOUR = 3_600_000
NEWER = {"a_later_field": [1]}
"""A JSON frame may gain fields, and an end that does not know them must pass over them."""


def steady(records, keys):
    """Records without what depends on the time, on chance or on the keys."""
    path = node_id(keys / "hub")
    return [
        {
            **present(each, "stream"),
            "age": f"{abs(each['age']) / AN_HOUR:.1f} h",
            "path": each["path"].replace(path, b" and the sender's id").decode(),
        }
        for each in records
    ]


def test_a_mixer_as_hub(release, keys, write, serve, sink, cleanup):
    port, live, store = free_port(), sink(), sink()
    config = f"""
        station_id: null
        uplink_inputs: [{{id: stations, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{id: live, host: 127.0.0.1, port: {live.port}, pass_through: [GLL]}}
          - {{id: store, host: 127.0.0.1, port: {store.port}, format: json, max_age: null}}
        {CONTROL_SECTION}
    """
    mixer = serve("run", "--config", write(config, keys / "hub/config.yaml"))
    control = cleanup.enter_context(Control(keys / "hub"))
    refusals = refusals_of(port, keys)

    station = cleanup.enter_context(Station(port, keys / "station"))
    assert station.peer_key() == public_key(keys / "hub")
    station.hello(**NEWER)
    welcome = station.take("W")
    assert abs(welcome["unix_time"] / 1000 - time.time()) < 300
    status = {
        "inputs": [{"name": "mast", "state": "receiving", "reason": "all is well"}],
        "trouble": "",
        "spooled": 12,
        "backlog": 0,
        "day": welcome["unix_time"] // 86_400_000,
        "bytes_today": 3000,
        "bytes_this_month": 40000,
    }
    station.send("S", {**status, **NEWER})

    # A ping that seems to have been held up makes the hub ask for the time.
    station.send("P", signed(station.clock() - 5000) + uint(30))
    answer = station.take("A")
    station.take("C")
    station.send("T", signed(station.clock()))

    station.send_batch(
        "L",
        record(position(211000001), age=300, timestamp=1_600_000_005),
        record(*GROUP, age=200, timestamp=1_600_000_000),
        record(with_wrong_checksum(position(211000003))),
        record(GPS),
        record(position(211000004), origin="buoy_7", path=b"node 1"),
        record(position(211000005), origin="buoy_7", path=node_id(keys / "hub")),
        record(GROUP[0]),
    )
    station.send_batch("L", record(position(211000006)), first=0)  # The hub has had this number.
    station.send("O", uint(2))
    station.take("R")
    unsure = record(position(211000008), age=AN_HOUR, is_time_uncertain=True)
    station.send_batch("B", record(position(211000007), age=AN_HOUR), unsure)
    station.leave()

    report = control.report()
    row = report["stations"][0]
    assert mixer.stop() == 0
    envelope = {"mmsi", "time", "time_uncertain", "source", "origin"}
    messages = map(decoded, peers.all_received(store))
    observed = {
        "welcome": typed(welcome, "unix_time", "is_time_certain"),
        "answer to a ping": answer,
        "refusals": refusals,
        "live": peers.all_received(live),
        "stored": [{key: each[key] for key in envelope & {*each}} for each in messages],
        "input": {key: report["inputs"][0][key] for key in ("name", "kind", "drops")},
        "late at a live destination": report["destinations"][0]["drops"],
        "station": {key: row[key] for key in ("name", "total", "drops", "inputs")},
        "totals": {key: row["totals"][key] for key in ("messages", "late")},
        "figures": typed(row["uplink"], "lag", "bytes_today", "bytes_this_month"),
    }
    release.expect("uplink/hub", observed)


def refusals_of(port, keys):
    with Station(port, keys / "hub") as stranger, pytest.raises(ssl.SSLError):
        stranger.take("X")
    with Station(port, keys / "station") as later:
        later.hello(version=999)
        refusals = {"version": typed(later.take("X"), "detail")}
    with Station(port, keys / "station") as misnamed:
        misnamed.hello("another")
        refusals["name"] = misnamed.take("X")
    with Station(port, keys / "station") as hasty:
        hasty.hello()
        hasty.take("W")
        hasty.send_batch("B", record(position(211000009)))
        refusals["backlog with no offer"] = typed(hasty.take("X"), "detail")
    return refusals


def test_a_mixer_as_station(release, keys, write, serve, cleanup):
    """It is a hub too, so that it has messages to pass on. Its own station has the hub's key."""
    enter, folder = cleanup.enter_context, keys / "station"
    roof, stations, listener = free_port(), free_port(), enter(peers.tcp_listener())
    write(
        f"authorized_clients: [{{name: buoy_7, pubkey: {public_key(keys / 'hub')}}}]",
        folder / "authorized_keys.yaml",
    )
    config = f"""
        position: {{lat: 54.3, lon: 10.1}}
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}}}]
        uplink_inputs: [{{id: stations, listen_ip: 127.0.0.1, listen_port: {stations}}}]
        forwarders:
          - {{id: hub, type: uplink, host: 127.0.0.1, port: {peers.port_of(listener)}, batch: 0,
             station_id: pier_4, remote_public_key: {public_key(keys / "hub")},
             pass_through: [GLL]}}
        {CONTROL_SECTION}
    """
    mixer = serve("run", "--config", write(config, folder / "config.yaml"))
    control, hub = enter(Control(folder)), enter(Hub(listener, keys))
    assert hub.peer_key() == public_key(folder)
    hello = hub.welcome(**NEWER)
    status = hub.take("S")
    hub.send("C")
    assert 0 <= hub.take("T")["clock"] - hello["clock"] < 60_000

    damaged = with_wrong_checksum(position(211000003))
    peers.send(roof, tagged("c:1600000000", position(211000001)), *GROUP, damaged, GPS)
    live = hub.take_records("L", 4)
    buoy = enter(Station(stations, keys / "hub"))
    buoy.hello("buoy_7")
    buoy.take("W")
    buoy.send_batch("L", record(position(211000004), origin="far", path=b"node 1"))
    live += hub.take_records("L", 1)
    assert {each["stream"] for each in live} == {hello["stream"]}

    # What is not acknowledged comes again, as backlog, and only once the hub is ready for it.
    hub.acknowledge(live[:4], is_keeping=False)
    control.wait_for_row("destinations", "uplink:hub", total=4, code="hub_not_recording")
    hub.acknowledge([])
    hub.send("G")
    offer = hub.take("O")
    hub.send("R")
    backlog = hub.take_records("B", 1)
    hub.acknowledge(backlog)
    buoy.send_batch("L", record(position(211000005), age=AN_HOUR, is_time_uncertain=True))
    hub.take("O")
    hub.send("R")
    backlog += hub.take_records("B", 1)
    assert [each["stream"] == hello["stream"] for each in backlog] == [True, False]
    row = control.wait_for_row("destinations", "uplink:hub", total=5)
    buoy.close()

    mixer.terminate()
    hub.take("Q")
    hub.acknowledge(backlog[1:])
    assert mixer.wait(PATIENCE) == 0
    observed = {
        "hello": typed(hello, "software", "stream", "clock"),
        "status": {**shape(status), "position": status["position"]},
        "live": steady(live, keys),
        "offer": offer,
        "backlog": steady(backlog, keys),
        "row": {
            "kind": row["kind"],
            "uplink": present(shape(row["uplink"]), "progress", "time_left"),
        },
        "has a spool": (folder / "state/spool/hub.sqlite").exists(),
    }
    release.expect("uplink/station", observed)


def test_a_feeder_as_station(release, keys, write, serve, cleanup, tmp_path):
    port, listener = free_port(), cleanup.enter_context(peers.tcp_listener())
    config = write(f"""
        listen_ip: 127.0.0.1
        listen_port: {port}
        output: {{type: uplink, host: 127.0.0.1, port: {peers.port_of(listener)}, batch: 0}}
        station_id: pier_4
        station_private_key: {keys}/station/keys/aismixer_private.pem
        remote_public_key: {keys}/hub/public.pem
        pass_through: [GLL]
    """)
    feeder = serve("feed", "--config", config)

    # It comes back after a refusal.
    with Hub(listener, keys) as hub:
        hub.take("H")
        hub.send("X", {"code": "wrong_version", "detail": "2"})
    hub = cleanup.enter_context(Hub(listener, keys))
    hello = hub.welcome()
    peers.send(port, *GROUP, GPS)
    live = hub.take_records("L", 2)
    while not (inputs := hub.take("S")["inputs"]):
        pass
    feeder.terminate()
    hub.take("Q")
    hub.acknowledge(live)
    assert feeder.wait(PATIENCE) == 0
    observed = {
        "hello": typed(hello, "software", "stream", "clock"),
        "live": steady(live, keys),
        "input": typed(inputs[0], "state", "reason"),
        "has a spool": (tmp_path / "state/spool/feeder.sqlite").exists(),
    }
    release.expect("uplink/feeder", observed)
