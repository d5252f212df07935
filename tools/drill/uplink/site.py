"""A station with an uplink, and one or two hubs that record."""

import errno
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from aismixer.control.protocol import Json
from aismixer.health import reasons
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
BALLAST = "ballast"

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
        authorise({STATION_ID: new_key("station")})
        names = list(HUBS) if has_spare_hub else ["hub"]
        entries = [{"host": HUBS[name][0].ip, "remote_public_key": new_key(name)} for name in names]
        self.hubs = [self._new_hub(name) for name in names]
        self.hub = self.hubs[0]
        uplink = {"type": "uplink", "host": entries, "port": UPLINK_PORT, "station_id": STATION_ID}
        self.station = new_mixer(
            "station",
            STATION,
            tcp_inputs=[{"id": "roof", "listen_ip": "127.0.0.1", "listen_port": RECEIVER_PORT}],
            forwarders=[{"id": "hub", **uplink}],
        )
        self.programs = *self.hubs, self.station

    def _new_hub(self, name: str) -> Program:
        host, port = HUBS[name]

        def deliver(line: bytes) -> None:
            self.audit.note_relayed(name, line.decode().rstrip(), time.time())

        with SHORE.entered():
            sinks.listen_udp(port, deliver)
        mount_disk(name)
        return new_mixer(
            name,
            host,
            uplink_inputs=[anywhere(UPLINK_PORT)],
            forwarders=[{"id": "plotter", "host": SHORE.ip, "port": port, "tags": False}],
            archive={},
        )


def is_listening(program: Program) -> bool:
    report = program.report()
    return bool(report) and all(row["state"] != "starting" for row in report["inputs"])


def uplink_figures(station: Program) -> Json:
    """They are empty if the station does not answer."""
    report = station.report()
    found = (row["uplink"] for row in (rows(report) if report else ()) if row["name"] == UPLINK)
    return next(found, {})


def has_all_gone(station: Program) -> bool:
    """The receiver's connection ends only once the station has read all that it said."""
    report = station.report()
    is_all_read = bool(report) and report["inputs"][0]["code"] == reasons.NO_SENDER.code
    return is_all_read and uplink_figures(station).get("spooled") == 0


def exported(config: str, *options: str) -> list[Heard]:
    return [
        Heard(tuple(each["nmea"]), unix_time(each)) for each in export_as_json(config, *options)
    ]


def export_as_json(config: str, *options: str) -> Iterator[Json]:
    argv = [*command("export", config), *options, "--format", "json"]
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the export failed: {done.stderr}")
    return map(json.loads, done.stdout.splitlines())


def unix_time(message: Json) -> float:
    return datetime.fromisoformat(message["time"]).timestamp()


def disk_of(name: str) -> Path:
    return FOLDER / f"{name}-state"


def mount_disk(name: str) -> None:
    disk_of(name).mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", name, disk_of(name)]
    subprocess.run(mount, check=True)


@contextmanager
def full_disk(name: str) -> Iterator[None]:
    ballast = disk_of(name) / BALLAST
    try:
        ballast.write_bytes(bytes(DISK_SIZE))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    yield
    ballast.unlink()


def connect_station(number: int = 2) -> None:
    """It uses Debian's usual congestion control, whatever this machine prefers."""
    STATION.connect(number)
    STATION.configure(f"route replace default via {STATION.address(1)} congctl cubic")


def new_mixer(name: str, host: Host, **config: Any) -> Program:
    """Every timer and limit keeps its default."""
    config = as_packaged(name) | {"state_dir": str(disk_of(name))} | config
    (FOLDER / f"{name}.yaml").write_text(json.dumps(config))
    return Program(name, host, command("run", name))
