"""A mixer with every kind of row in its report, after one message on each way in."""

from typing import NamedTuple

from tests.compat.support import peers
from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.feeder_reports import released_reports
from tests.compat.support.secure_peers import Hub, Station, public_key
from tests.compat.support.traffic import GPS, position, with_wrong_checksum
from tests.support.net import free_port, wait_for

CONFIG = """
verify_checksums: true
position: {{lat: 54.3, lon: 10.1}}
private_key_file: {keys}/hub/keys/aismixer_private.pem
authorized_keys_file: {keys}/hub/authorized_keys.yaml
udp_inputs:
  - {{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}, allow_from: [127.0.0.1]}}
  - {{id: unused, listen_ip: 127.0.0.1, listen_port: {unused}}}
sec_inputs:
  - {{id: secure, listen_ip: 127.0.0.1, listen_port: {secure}}}
tcp_inputs:
  - {{id: accepted, listen_ip: 127.0.0.1, listen_port: {accepted}}}
  - {{id: dialled, host: 127.0.0.1, port: {dialled}}}
forwarders:
  - {{id: plotter, host: 127.0.0.1, port: {plotter}, filter: {{exclude_mmsi: [211000001]}}}}
  - {{id: aggregator, type: tcp, host: 127.0.0.1, port: {aggregator}}}
  - {{id: bridge, type: tcp_server, listen_ip: 127.0.0.1, listen_port: {bridge}}}
  - {{id: hub, type: udpsec, host: 127.0.0.1, port: {hub}, station_id: pier_4,
     remote_public_key: {hub_key}}}
"""


class Harbour(NamedTuple):
    control: Control
    udp_port: int


def open_harbour(release, keys, write, serve, sink, cleanup, more_config=""):
    enter = cleanup.enter_context
    dialled, aggregator = enter(peers.tcp_listener()), enter(peers.tcp_listener())
    # This mixer is a hub with the hub's key, so the hub above it must let that key in.
    hub = enter(Hub(keys, authorised="hub"))
    ports = {name: free_port() for name in ("roof", "unused", "secure", "accepted", "bridge")}
    ports |= {"dialled": peers.port_of(dialled), "aggregator": peers.port_of(aggregator)}
    ports |= {"plotter": sink().port, "hub": hub.port}
    text = CONFIG.format(keys=keys, hub_key=public_key(keys / "hub"), **ports)
    config = write("\n".join([text, CONTROL_SECTION, more_config]))
    serve("run", "--config", config)
    control = enter(Control(config.parent))

    # Every destination is connected before the first message, so that none drops any.
    enter(peers.accept(aggregator))
    enter(peers.tcp_client(ports["bridge"]))
    hub.serve_until(lambda: hub.active)
    for name in ("tcp:aggregator", "tcp_server:bridge"):
        wait_for(lambda name=name: control.rows("destinations")[name]["totals"].get("connections"))

    # The feeder is down at first, which gives its row an outage to tell of.
    reports = released_reports(release)
    peers.send(ports["roof"], reports["down"], reports["receiving"])
    peers.send(ports["roof"], position(211000009), source_ip="127.0.0.2")
    peers.send(ports["roof"], GPS, with_wrong_checksum(position(211000009)))
    peers.send(ports["roof"], position(211000001), position(211000001))
    enter(peers.tcp_client(ports["accepted"])).sendall(position(211000002))
    enter(peers.accept(dialled)).sendall(position(211000003))
    station = enter(Station(keys, ports["secure"]))
    station.connect()
    station.send(station.nmea(position(211000004).decode()))
    station.ping(1, status=[{"name": "mast", "state": "receiving", "reason": "all is well"}])

    hub.wait_for_nmea(4)
    control.wait_for_row("inputs", "udp:roof", total=2)
    for name in ("tcp:aggregator", "tcp_server:bridge"):  # These count what is acknowledged.
        control.wait_for_row("destinations", name, queued=0)
    return Harbour(control, ports["roof"])
