"""A mixer with a status page, and made-up vessels of every kind for it to hear."""

import json
import math
from contextlib import ExitStack

from aismixer.demo import messages
from aismixer.udpsec import keys
from tests.support.mixer import MixerProcess
from tests.support.net import free_port, udp_socket, wait_for
from tests.support.process import Process, command
from tests.support.udpsec import HUB, HUB_KEY, OTHER, STATION, STATION_KEY

HOME = 54.5, 10.3


def away(nm, bearing, origin=HOME):
    """The position about so far from `origin`."""
    north, east = (nm / 60 * part(math.radians(bearing)) for part in (math.cos, math.sin))
    lon = origin[1] + east / math.cos(math.radians(origin[0]))
    return origin[0] + north, (lon + 180) % 360 - 180


def _datagram(bits):
    return b"".join(bits.sentences("A", 0))


def ship(mmsi, position, course=90, knots=12):
    return _datagram(messages.position_report(mmsi, *position, knots, course, second=0))


def named(mmsi, name, shiptype=70):
    """Every such ship is 80 m by 12 m, and bound for Kiel."""
    return _datagram(messages.static_report(mmsi, name, "KIEL", 30, shiptype))


def base_station(mmsi, position):
    return _datagram(messages.base_station_report(mmsi, position, seconds=0))


def aircraft(mmsi, position):
    return _datagram(messages.aircraft_report(mmsi, position, knots=120, course=45, second=0))


def aid(mmsi, name, position):
    return _datagram(messages.aid_report(mmsi, position, 0, name, aid_type=20))


class Harbour(MixerProcess):
    """Its UDP input has no id, so each address that sends to it is a source of its own."""

    def __init__(self, folder, **config):
        self.port, self.http_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http_port}/"
        self.path, self.socket = folder / "config.yaml", folder / "c"
        self.input = {"listen_ip": "127.0.0.1", "listen_port": self.port}
        self.config = {
            "control": {"unix": {"enabled": True, "socket_path": "c"}},
            "http": {"listen_port": self.http_port},
            "udp_inputs": [self.input],
        }
        self._cleanup, self._senders = ExitStack(), {}
        self.configure(**config)

    def configure(self, **changes):
        self.config |= changes
        self.path.write_text(json.dumps(self.config, indent=1))
        return self

    def start(self):
        self._sent = 0
        self.process = Process(command("run", "--config", self.path), self.path.with_name("log"))
        self._cleanup.callback(self.process.wait)
        self._cleanup.callback(self.process.kill)
        self.process.wait_for_log("is running")
        return self

    def close(self):
        self._cleanup.close()

    def send(self, *datagrams, sender="127.0.0.1"):
        if sender not in self._senders:
            self._senders[sender] = self._cleanup.enter_context(udp_socket(sender))
        for datagram in datagrams:
            self._senders[sender].sendto(datagram, ("127.0.0.1", self.port))
            self._sent += 1

    def deliver(self, *datagrams, sender="127.0.0.1"):
        """Send, and wait until the mixer has read them all. It never overruns a small buffer."""
        for start in range(0, len(datagrams), 20):
            self.send(*datagrams[start : start + 20], sender=sender)
            self.catch_up()

    def deliver_lines(self, lines):
        """For many lines, which are packed into few datagrams."""
        self.deliver(*(b"".join(lines[at : at + 40]) for at in range(0, len(lines), 40)))

    def catch_up(self):
        wait_for(lambda: self.stats()["inputs"][0]["totals"].get("datagrams") == self._sent)


def link(station, hub):
    """Give `station` an uplink to `hub`, which also knows a station that never connects."""
    port = free_port()
    for mixer, key in ((hub, HUB_KEY), (station, STATION_KEY)):
        mixer.path.with_name("keys").mkdir()
        (mixer.path.parent / "keys/aismixer_private.pem").write_bytes(keys.private_pem(key))
    known = {"pier_4": STATION, "lighthouse": OTHER}
    clients = [{"name": name, "pubkey": keys.as_text(key)} for name, key in known.items()]
    hub.path.with_name("authorized_keys.yaml").write_text(
        json.dumps({"authorized_clients": clients})
    )
    hub.configure(uplink_inputs=[{"listen_ip": "127.0.0.1", "listen_port": port}])
    uplink = {"type": "uplink", "host": "127.0.0.1", "port": port, "station_id": "pier_4"}
    station.configure(forwarders=[{**uplink, "remote_public_key": keys.as_text(HUB)}])
