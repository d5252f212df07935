"""UDPSEC in both roles, against an independent peer and with the keys that a release made."""

import time

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.peers import all_received, send
from tests.compat.support.secure_peers import Hub, Station, public_key
from tests.compat.support.shapes import shape
from tests.compat.support.traffic import masked, position, static_data, tagged
from tests.support.net import free_port

SINGLE = tagged("c:1600000000", position(211000001))
GROUP = static_data(211000002, sequence_id=1)


def steady(message):
    """A decrypted message, without what depends on the time."""
    assert abs(message["timestamp"] - time.time()) < 300
    payload = {"payload": masked(message["payload"].encode())} if "payload" in message else {}
    return {**message, **payload, "timestamp": shape(message["timestamp"])}


def test_a_mixer_as_hub(release, keys, write, serve, sink, cleanup):
    port, out = free_port(), sink()
    config = f"""
        station_id: null
        sec_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders: [{{host: 127.0.0.1, port: {out.port}}}]
        {CONTROL_SECTION}
    """
    # The key files lie beside this config, under their default names.
    mixer = serve("run", "--config", write(config, keys / "hub/config.yaml"))
    station = cleanup.enter_context(Station(keys, port))
    pongs = [station.connect()]
    packet = station.nmea(SINGLE.decode())
    station.send(packet)
    station.send(station.nmea(b"".join(GROUP).decode()))

    # None of these may be relayed, and each has a drop reason of its own.
    station.send(packet)
    station.send(station.nmea(position(211000003).decode())[:-1])
    station.send(station.nmea(position(211000003).decode(), source_id="another"))
    station.send(position(211000004))
    with Station(keys, port, name="stranger") as stranger:
        stranger.send(stranger.hello())
        hint = stranger.exchange(station.nmea(position(211000005).decode()))

    pongs.append(station.ping(1))
    with Control(keys / "hub") as control:
        drops = control.report()["inputs"][0]["drops"]
    assert mixer.stop() == 0
    observed = {
        "pongs": [steady(pong) for pong in pongs],
        "hint": hint.partition(b"|")[0].decode(),
        "drops": drops,
        "relayed": all_received(out),
    }
    release.expect("udpsec/hub", observed)


def test_a_mixer_as_station(release, keys, write, serve, cleanup):
    port, hub = free_port(), cleanup.enter_context(Hub(keys))
    config = f"""
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{type: udpsec, host: 127.0.0.1, port: {hub.port}, station_id: pier_4,
             remote_public_key: {public_key(keys / "hub")}}}
    """
    serve("run", "--config", write(config, keys / "station/config.yaml"))
    send(port, SINGLE, *GROUP)
    nmea = hub.wait_for_nmea(2)
    release.expect("udpsec/station", [steady(message) for message in (hub.messages[0], *nmea)])


def test_a_feeder_as_station(release, keys, write, serve, cleanup):
    """Its config is a file of its own, with the older spellings that nmea_sproxy used."""
    port, hub = free_port(), cleanup.enter_context(Hub(keys))
    config = write(f"""
        listen_ip: 127.0.0.1
        listen_port: {port}
        remote_host: 127.0.0.1
        remote_port: {hub.port}
        source_ip: 127.0.0.2
        station_id: pier_4
        station_private_key: {keys}/station/keys/aismixer_private.pem
        aismixer_public_key: {keys}/hub/public.pem
        keepalive_interval: 0.1
    """)
    serve("feed", "--config", config)
    # A sentence that waits for a session gains a TAG block, so these wait for a later ping.
    status = hub.serve_until(lambda: [each for each in hub.messages if each.get("status")])
    send(port, SINGLE, *GROUP)
    observed = {
        "nmea": [steady(message) for message in hub.wait_for_nmea(3)],
        "status": [{"name": each["name"], "types": shape(each)} for each in status[0]["status"]],
        "source_ip": next(iter(hub.active))[0],
    }
    release.expect("udpsec/feeder", observed)
