"""What every trial sets up. docs/reference/faults.md has the picture."""

import json
import socket
import subprocess
import threading
import time
from typing import Any, NamedTuple

from tools.drill import network, sinks, sources
from tools.drill.background import in_background
from tools.drill.configs import anywhere, as_packaged, authorise, command, new_key
from tools.drill.dns import NameServer
from tools.drill.ledger import Ledger
from tools.drill.network import HUB, SHORE, STATION
from tools.drill.programs import Program, new_broker
from tools.drill.sandbox import FOLDER
from tools.drill.signs import rows
from tools.drill.visitors import Visitor

RATE = 20
"""Messages a second, from each receiver."""
HUB_NAME, SHORE_NAME = "hub.drill.test", "shore.drill.test"
STATION_ID = "pier"
PLAIN_PORT, SECURE_PORT, SERVER_PORT, RETURN_PORT = 17778, 19999, 10110, 17779
PORTS = {"plotter": 4001, "direct_udp": 4002, "direct_tcp": 4003, "udp": 4004, "tcp": 4005}
RECEIVER_PORT = 4006
SPARE_PORT, DOCK_PORT = 17780, 17781
"""The hub's UDP and TCP inputs for visitors."""

# These are the names of rows in the health reports.
UPLINK, STATION_ROW, SERVER = "udpsec:hub", f"udpsec:{STATION_ID}", "tcp_server:clients"
PLAIN_INPUT, SPARE_INPUT, DOCK_INPUT = f"udp:0.0.0.0:{PLAIN_PORT}", "udp:spare", "tcp:dock"

STATION_SINKS = ("plotter", "direct_udp", "direct_tcp")
HUB_SINKS = ("udp", "tcp", "client", "phone", "mqtt")


class Flow(NamedTuple):
    """A fault names the flows that it may interrupt by any one of these."""

    source: str
    via: str
    sink: str


FLOWS = (
    *(Flow("serial", "station", sink) for sink in STATION_SINKS),
    *(Flow("serial", "uplink", sink) for sink in HUB_SINKS),
    *(Flow(source, "hub", sink) for source in ("roof", "mast") for sink in HUB_SINKS),
)


class Site:
    def __init__(self) -> None:
        network.build()
        self.ledger = Ledger()
        self.misses: list[str] = []
        self.station_key = new_key("station")
        self.configs = _configs(self.station_key)
        self.save_configs()
        self.broker = new_broker()
        self.hub = Program("hub", HUB, command("run", "hub"))
        self.station = Program("station", STATION, command("run", "station"))
        self.feeder = Program("feeder", STATION, command("feed", "station"))
        self.programs = self.broker, self.hub, self.station, self.feeder
        self.mixers = self.hub, self.station
        self.visitors: list[Visitor] = []
        self.paused: set[str] = set()
        """The receivers that hear no ships just now."""
        self._silence = threading.Event()

        self.serial = sources.SerialReceiver(FOLDER / "receiver")
        with STATION.entered():
            sinks.listen_udp(PORTS["plotter"], self._into("plotter"))
        with SHORE.entered():
            self.names = NameServer({HUB_NAME: HUB.ip, SHORE_NAME: SHORE.ip})
            self.roof = sources.UdpReceiver(HUB.ip, PLAIN_PORT)
            self.mast = sources.TcpReceiver(RECEIVER_PORT)
            for name in ("direct_udp", "udp"):
                sinks.listen_udp(PORTS[name], self._into(name))
            sinks.Aggregator(PORTS["direct_tcp"], self._into("direct_tcp"))
            self.aggregator = sinks.Aggregator(PORTS["tcp"], self._into("tcp"))
            sinks.TcpClient(HUB.ip, SERVER_PORT, self._into("client"))
            self.phone = sinks.TcpClient(HUB.ip, SERVER_PORT, self._into("phone"))
            sinks.subscribe("ais/nmea", self._into("mqtt"))

    def save_configs(self) -> None:
        for name, config in self.configs.items():
            (FOLDER / f"{name}.yaml").write_text(json.dumps(config))

    def reload(self, *mixers: Program) -> None:
        self.save_configs()
        for mixer in mixers:
            if not mixer.reload():
                raise RuntimeError(f"the {mixer.name} did not reload")

    def keys(self, mixer: Program, *arguments: str) -> None:
        argv = [*command("keys", mixer.name), *arguments]
        subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)

    def visitor(self, name: str, kind: socket.SocketKind, port: int, **habits: Any) -> Visitor:
        self.visitors.append(Visitor(name, self.ledger, kind, port, **habits))
        return self.visitors[-1]

    def visitors_flows(self) -> list[Flow]:
        return [Flow(each.name, "visit", sink) for each in self.visitors for sink in HUB_SINKS]

    def expect(self, outcome: object, miss: str) -> None:
        if not outcome:
            self.misses.append(miss)

    def start(self) -> None:
        for program in self.programs:
            program.start()

    def is_connected(self) -> bool:
        reports = [mixer.report() for mixer in self.mixers]
        states = {row["state"] for report in reports if report for row in rows(report)}
        return all(reports) and not states & {"starting", "down"}

    def is_well(self) -> bool:
        """Nothing is down. A loss stays in the verdict for a minute after it has ended."""
        return all(mixer.verdict() in ("ok", "check") for mixer in self.mixers)

    def start_speaking(self) -> None:
        self._speaker = in_background(self._speak)

    def say_next(self, name: str) -> None:
        receiver = {"serial": self.serial, "roof": self.roof, "mast": self.mast}[name]
        receiver.say(self.ledger.issue(name, time.monotonic(), time.time()))

    def fall_silent(self) -> None:
        for visitor in self.visitors:
            visitor.stop()
        self._silence.set()
        self._speaker.join()

    def _into(self, sink: str) -> sinks.Deliver:
        return lambda line: self.ledger.receive(sink, line, time.monotonic())

    def _speak(self) -> None:
        due = time.monotonic()
        while not self._silence.wait(due - time.monotonic()):
            due += 1 / RATE
            for name in ("serial", "roof", "mast"):
                if name not in self.paused:
                    self.say_next(name)


def _configs(station_key: str) -> dict[str, dict[str, Any]]:
    """Every timer and limit keeps its default."""
    hub_key = new_key("hub")
    authorise({STATION_ID: station_key})
    uplink = {"type": "udpsec", "station_id": STATION_ID, "remote_public_key": hub_key}
    station = {
        "feeder": {"input": {"port": f"{FOLDER}/receiver"}},
        "udp_inputs": [{"id": "local", "listen_ip": "127.0.0.1", "listen_port": PLAIN_PORT}],
        "forwarders": [
            {"id": "hub", "host": HUB_NAME, "port": SECURE_PORT, **uplink},
            _forwarder("plotter", "udp", "127.0.0.1", tags=False),
            _forwarder("direct_udp", "udp", SHORE_NAME, tags=False),
            _forwarder("direct_tcp", "tcp", SHORE_NAME, tags=False),
        ],
    }
    hub = {
        "udp_inputs": [anywhere(PLAIN_PORT), {"id": "spare", **anywhere(SPARE_PORT)}],
        "sec_inputs": [anywhere(SECURE_PORT)],
        "tcp_inputs": [
            {"id": "mast", "host": SHORE.ip, "port": RECEIVER_PORT},
            {"id": "dock", **anywhere(DOCK_PORT)},
        ],
        "forwarders": [
            _forwarder("udp", "udp", SHORE.ip),
            _forwarder("tcp", "tcp", SHORE.ip),
            {"id": "clients", "type": "tcp_server", **anywhere(SERVER_PORT)},
            {"id": "broker", "type": "mqtt", "host": SHORE.ip, "port": 1883},
        ],
    }
    return {"station": as_packaged("station") | station, "hub": as_packaged("hub") | hub}


def _forwarder(sink: str, kind: str, host: str, tags: bool = True) -> dict[str, Any]:
    return {"id": sink, "type": kind, "host": host, "port": PORTS[sink], "tags": tags}
