"""The mixers that both leave a release's stored files and later open them."""

from tests.compat.support.control import CONTROL_SECTION
from tests.support.net import free_port

ANTENNA = "position: {lat: 54.3, lon: 10.1}"
LOST_FORWARDER = "{id: lost, type: tcp, host: 127.0.0.1, port: %d}"
_CLUSTERED = """
cluster: {{name: port, hub: {hub}, url: "{url}"}}
private_key_file: {keys}/hub/keys/aismixer_private.pem
authorized_keys_file: {keys}/hub/authorized_keys.yaml
uplink_inputs: [{{id: stations, listen_ip: 127.0.0.1, listen_port: {stations}}}]
udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}}}]
forwarders:
  - {{id: out, host: 127.0.0.1, port: {out}, own_ship: as_vdm}}
  - {{id: plain, host: 127.0.0.1, port: 9}}
  - {{id: picky, host: 127.0.0.1, port: 9, format: json, own_ship: drop,
     filter: {{types: [1, 5], area: {{south: 54, west: 10, north: 55, east: 11}}}}}}
routing:
  zones: {{all: {{include: ["*"]}}}}
  routes: [{{name: out, from_zone: all, to: [udp:out]}}]
{control}
"""


def clustered(hub, url, keys, out):
    """A hub's config, and the ports of its inputs.

    Hubs compare their forwarders by address, so two have a fixed port. No route sends to those.
    """
    ports = {"stations": free_port(), "roof": free_port()}
    fields = {"hub": hub, "url": url, "keys": keys, "out": out, "control": CONTROL_SECTION}
    return _CLUSTERED.format(**fields, **ports), ports


def start_store(folder):
    """A real Valkey or Redis server. A test that asks for one is skipped if there is none."""
    from tests.support.store import Server  # The tests of 1.0.0 have no such module.

    return Server(folder)
