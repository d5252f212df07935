"""A station with an uplink, and one or two hubs that record. docs/faults.md has the picture."""

import json
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from aismixer.control.protocol import Json
from tools.drill import network, sinks
from tools.drill.configs import anywhere, as_packaged, authorise, command, new_key
from tools.drill.network import CROWD, HUB, SHORE, STATION, Host
from tools.drill.programs import Program
from tools.drill.sandbox import FOLDER
from tools.drill.signs import rows
from tools.drill.uplink.audit import Audit, Heard, Sentences
from tools.drill.uplink.receiver import Receiver

STATION_ID = "pier"
RECEIVER_PORT, UPLINK_PORT = 10110, 19999
HUBS = {"hub": (HUB, 4001), "spare": (CROWD, 4002)}
"""Each hub's host, and the port of its live destination."""
DISK_SIZE = 32 << 20

# These are the names of rows in the health reports.
UPLINK, STATION_ROW = "uplink:hub", f"udpsec:{STATION_ID}"


class UplinkSite:
    def __init__(self, traffic: Iterator[Sentences], has_spare_hub: bool) -> None:
        network.build()
        connect_station()
        self.audit = Audit()
        self.receiver = Receiver(RECEIVER_PORT, traffic, self.audit)
        self.killed_at: float | None = None
        """When the station was killed, if it was."""
        authorise(STATION_ID, new_key("station"))
        names = list(HUBS) if has_spare_hub else ["hub"]
        entries = [{"host": HUBS[name][0].ip, "remote_public_key": new_key(name)} for name in names]
        self.hubs = [self._new_hub(name) for name in names]
        self.hub = self.hubs[0]
        uplink = {"type": "uplink", "host": entries, "port": UPLINK_PORT, "station_id": STATION_ID}
        self.station = _mixer(
            "station",
            STATION,
            tcp_inputs=[{"id": "roof", "listen_ip": "127.0.0.1", "listen_port": RECEIVER_PORT}],
            forwarders=[{"id": "hub", **uplink}],
        )
        self.programs = *self.hubs, self.station

    def is_listening(self, program: Program) -> bool:
        report = program.report()
        return bool(report) and all(row["state"] != "starting" for row in report["inputs"])

    def uplink(self) -> Json:
        """The station's figures for its uplink. They are empty if it does not answer."""
        report = self.station.report()
        found = (row["uplink"] for row in (rows(report) if report else ()) if row["name"] == UPLINK)
        return next(found, {})

    def export(self, hub: Program) -> list[Heard]:
        argv = [*command("export", hub.name), "--all-copies", "--format", "json"]
        output = subprocess.run(argv, capture_output=True, check=True).stdout
        return [
            Heard(tuple(each["nmea"]), datetime.fromisoformat(each["time"]).timestamp())
            for each in map(json.loads, output.splitlines())
        ]

    def _new_hub(self, name: str) -> Program:
        host, port = HUBS[name]

        def deliver(line: bytes) -> None:
            self.audit.note_relayed(name, line.decode().rstrip(), time.time())

        with SHORE.entered():
            sinks.listen_udp(port, deliver)
        disk_of(name).mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", name, disk_of(name)]
        subprocess.run(mount, check=True)
        return _mixer(
            name,
            host,
            uplink_inputs=[anywhere(UPLINK_PORT)],
            forwarders=[{"id": "plotter", "host": SHORE.ip, "port": port, "tags": False}],
            archive={},
        )


def disk_of(name: str) -> Path:
    return FOLDER / f"{name}-state"


def connect_station(number: int = 2) -> None:
    """It uses Debian's usual congestion control, whatever this machine prefers."""
    STATION.connect(number)
    STATION.configure(f"route replace default via {STATION.address(1)} congctl cubic")


def _mixer(name: str, host: Host, **config: Any) -> Program:
    """Every timer and limit keeps its default."""
    config = as_packaged(name) | {"state_dir": str(disk_of(name))} | config
    (FOLDER / f"{name}.yaml").write_text(json.dumps(config))
    return Program(name, host, command("run", name))
