"""Faults of the machines that the mixers run on."""

import resource
import socket
import subprocess
from pathlib import Path

from tools.drill import site as plan
from tools.drill.background import wait_until
from tools.drill.faults.fault import Steps, fault
from tools.drill.network import HUB, SHORE
from tools.drill.sandbox import FOLDER
from tools.drill.signs import Sign
from tools.drill.site import Site


@fault(Sign("hub", "fault", "station_silent", plan.STATION_ROW), hits=["serial"], slow=True)
def station_killed(site: Site) -> Steps:
    """The station's mixer gets SIGKILL, and is started again."""
    site.station.kill()
    yield
    site.station.start()


@fault(Sign("station", "fault", "nothing_listens", plan.UPLINK), hits=["uplink", "hub"], quick=True)
def hub_killed(site: Site) -> Steps:
    """The hub gets SIGKILL, and is started again."""
    site.hub.kill()
    yield
    site.hub.start()


@fault(
    Sign("hub", "fault", "station_refused", plan.STATION_ROW, "refused: its clock is.*"),
    hits=["uplink"],
    at_start=True,
    quick=True,
)
def wrong_clock(site: Site) -> Steps:
    """The station starts with its clock a day behind, which is then set."""
    offset, corrected = FOLDER / "clock", FOLDER / "corrected"
    offset.write_text("-1d\n")
    corrected.write_text("+0\n")
    library = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"])
    site.station.environment |= {
        "LD_PRELOAD": library.decode().strip(),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    yield
    corrected.replace(offset)


@fault(
    Sign("hub", "fault", "cannot_accept|cannot_connect", words="cannot .*too many open files"),
    hits=["tcp"],
    quick=True,
)
def no_descriptors(site: Site) -> Steps:
    """Idle clients take the hub's last file descriptors, and then its aggregator hangs up."""
    pid, kind = site.hub.process.pid, resource.RLIMIT_NOFILE
    usual = resource.prlimit(pid, kind)
    highest = max(int(entry.name) for entry in Path(f"/proc/{pid}/fd").iterdir())
    resource.prlimit(pid, kind, (highest + 5, usual[1]))
    with SHORE.entered():
        idlers = [socket.create_connection((HUB.ip, plan.SERVER_PORT)) for _ in range(30)]
    site.aggregator.hang_up()
    yield
    for idler in idlers:
        idler.close()


@fault(
    Sign("hub", "fault", "cannot_listen", plan.SERVER),
    hits=["roof", "client", "phone"],
    at_start=True,
    quick=True,
)
def busy_port(site: Site) -> Steps:
    """The hub starts while another program has one of its TCP ports and one of its UDP ports."""
    with HUB.entered():
        tcp, udp = socket.socket(), socket.socket(type=socket.SOCK_DGRAM)
    with tcp, udp:
        tcp.bind(("", plan.SERVER_PORT))
        udp.bind(("", plan.PLAIN_PORT))
        yield
        code = site.hub.row(plan.PLAIN_INPUT)["code"]
        site.expect(code == "cannot_listen", f"the input whose port is taken shows {code}")


def _log_everything(site: Site) -> None:
    site.configs["hub"]["debug"] = True
    site.reload(site.hub)


@fault(
    Sign("hub", "ok", words=r"\S+ lines? dropped, as the log.*"),
    prepare=_log_everything,
    alone=True,
)
def blocked_log(site: Site) -> Steps:
    """The hub logs every sentence of a busy feed to a pipe that nobody reads."""
    site.hub.log_is_read.clear()
    visitor = site.visitor("rush", socket.SOCK_STREAM, plan.DOCK_PORT)
    visitor.start(rate=200)
    yield
    visitor.stop()
    site.hub.log_is_read.set()
    is_told = wait_until(lambda: b"log lines were dropped" in site.hub.log.read_bytes(), 10)
    site.expect(is_told, "the log does not say that lines are missing from it")
