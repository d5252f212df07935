"""Three hubs, their store and three stations. docs/reference/faults.md has the picture."""

import time
from collections.abc import Iterable, Iterator

from tools.drill import network, sinks
from tools.drill.cluster.audit import ClusterAudit
from tools.drill.cluster.balancer import BALANCER, PAGE_PORT, new_balancer
from tools.drill.cluster.receivers import Receivers
from tools.drill.cluster.store import MASTER, REPLICA, Store
from tools.drill.configs import anywhere, authorise, new_key
from tools.drill.network import SHORE, STATION, Host
from tools.drill.programs import Program
from tools.drill.uplink.audit import Sentences
from tools.drill.uplink.site import UPLINK_PORT, disk_of, exported, new_mixer
from tools.load.store import cluster_row

HUBS = Host("north", 5), Host("east", 6), Host("south", 7)
STATIONS = {"pier": 10111, "quay": 10112, "mole": 10113}
"""Each one's port for its receiver."""
_ROOF_PORT, _PLOTTER_PORT = 10110, 4001
_ONE_KEY = "hubs"


class ClusterSite:
    def __init__(self, traffic: Iterator[Sentences], sentinels: bool, balanced: bool) -> None:
        network.build()
        for host in (*HUBS, MASTER, REPLICA, BALANCER):
            network.add(host)
        self.audit = ClusterAudit()
        self.receivers = Receivers(traffic, self.audit)
        self.store = Store(HUBS if sentinels else ())
        self.balancers = [new_balancer(HUBS)] if balanced else []
        self.hubs = [self._new_hub(host, balanced) for host in HUBS]
        self.victim = self.hubs[0]
        """The hub that a fault strikes."""
        authorise({name: new_key(name) for name in STATIONS})
        if balanced:
            entries = [{"host": BALANCER.ip, "remote_public_key": new_key(_ONE_KEY)}]
        else:
            entries = [{"host": hub.ip, "remote_public_key": new_key(hub.name)} for hub in HUBS]
        self.stations = [
            _new_station(name, entries[first:] + entries[:first])
            for first, name in enumerate(STATIONS)
        ]
        self.programs = *self.store.programs, *self.hubs, *self.balancers, *self.stations
        self._listen()

    def start_receivers(self) -> None:
        self.receivers.start([(hub.ip, _ROOF_PORT) for hub in HUBS], STATIONS)

    def totals(self, *names: str) -> list[int]:
        """For each hub, the sum of these totals of its `cluster` row."""
        rows = (cluster_row(hub.report()) for hub in self.hubs)
        return [sum(row.get("totals", {}).get(name, 0) for name in names) for row in rows]

    def export(self, hubs: Iterable[Program], *options: str) -> list[Sentences]:
        folders = (word for hub in hubs for word in ("--state-dir", str(disk_of(hub.name))))
        return [each.sentences for each in exported(self.victim.name, *folders, *options)]

    def _new_hub(self, host: Host, balanced: bool) -> Program:
        """Behind a balancer, a station cannot tell which hub will answer, so all have one key."""
        more = {"http": anywhere(PAGE_PORT), "private_key_file": f"{_ONE_KEY}.pem"}
        return new_mixer(
            host.name,
            host,
            cluster={**self.store.settings(), "hub": host.name},
            udp_inputs=[anywhere(_ROOF_PORT) | {"id": "roof"}],
            uplink_inputs=[anywhere(UPLINK_PORT)],
            forwarders=[{"id": "plotter", "host": SHORE.ip, "port": _PLOTTER_PORT, "tags": False}],
            archive={},
            **(more if balanced else {}),
        )

    def _listen(self) -> None:
        names = {hub.ip: hub.name for hub in HUBS}

        def deliver(line: bytes, sender: str) -> None:
            self.audit.note_line(names[sender], line.decode().rstrip(), time.time())

        with SHORE.entered():
            sinks.listen_udp_with_senders(_PLOTTER_PORT, deliver)


def _new_station(name: str, hubs: list[dict[str, str]]) -> Program:
    uplink = {"type": "uplink", "host": hubs, "port": UPLINK_PORT, "station_id": name}
    return new_mixer(
        name,
        STATION,
        tcp_inputs=[{"id": "roof", "listen_ip": "127.0.0.1", "listen_port": STATIONS[name]}],
        forwarders=[{"id": "hub", **uplink}],
    )
