"""The setups that are measured. Each starts a relay, its peers and its listeners."""

import math
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from aismixer.native import why_unusable
from aismixer.udpsec import keys
from tests.support.net import free_port
from tools.load.relay import listen_on, mixer, send_to
from tools.load.traffic import VESSELS, Counter, Receiver, SecureStation, address_of
from tools.load.uplink import AS_PACKAGED

# Each rule is worked out, yet lets all pass, so that the sending is the same as with no filter.
FILTER = {
    "types": [1, 2, 3, 5, 18],
    "exclude_mmsi": [1],
    "area": {"south": 50, "west": 5, "north": 60, "east": 15},
    "within_nm": 500,
}


class Setup(NamedTuple):
    destinations: int = 2
    peers: int = 2
    secure: bool = False
    routed: bool = False
    filtered: bool = False
    archived: bool = False
    packaged: bool = False
    """With the packaged config's settings, and the status page on."""
    bare: bool = False
    engine: str = "auto"

    def excused(self, messages):
        """The first ship never gives a position, so the filter drops both lines of its name."""
        return 2 * math.ceil(messages / (20 * VESSELS)) if self.filtered else 0

    @contextmanager
    def running(self):
        port = free_port()
        stations = {f"s{n}": keys.generate() for n in range(self.peers if self.secure else 0)}
        with ExitStack() as stack:
            sinks = [stack.enter_context(closing(Counter())) for _ in range(self.destinations)]
            baseline = Path(__file__).with_name("baseline.py")
            argv = [sys.executable, baseline, str(port), *(str(sink.port) for sink in sinks)]
            config = self._config(port, sinks)
            relay = stack.enter_context(mixer(config, stations, argv if self.bare else None))
            peers = [SecureStation(port, name, key) for name, key in stations.items()] or [
                Receiver(port, address_of(n)) for n in range(self.peers)
            ]
            for peer in peers:
                stack.callback(peer.close)
            yield relay, peers, sinks

    def _config(self, port, sinks):
        more = {"filter": FILTER} if self.filtered else {}
        config = {
            "sec_inputs" if self.secure else "udp_inputs": [listen_on(port)],
            "forwarders": [send_to(s.port, id=f"d{n}", **more) for n, s in enumerate(sinks)],
            "position": {"lat": 54.5, "lon": 10},
            "engine": self.engine,
        }
        if self.packaged:
            config |= AS_PACKAGED | {"http": listen_on(free_port())}
        if self.archived:
            config["archive"] = {}
        if self.routed:
            routes = [
                {"name": f"r{n}", "from_zone": "all", "to": [f"udp:d{n}"]}
                for n in range(len(sinks))
            ]
            config["routing"] = {"zones": {"all": {"include": ["*"]}}, "routes": routes}
        return config


ENGINES = ["python", *([] if why_unusable() else ["native"])]
BASELINE = Setup(bare=True)
SETUPS = {
    "Plain UDP": Setup(),
    "Packaged, with the page and the archive": Setup(packaged=True, archived=True),
    "Routed, 10 destinations": Setup(destinations=10, routed=True),
    "Filtered": Setup(filtered=True),
    "UDPSEC, 1 station": Setup(secure=True, peers=1),
    "UDPSEC, 500 stations": Setup(secure=True, peers=500),
}
