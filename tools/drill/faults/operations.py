"""Stops, reloads and changes of keys, each at a bad moment."""

import fcntl
import signal
import socket
import termios
import time

from tools.drill import site as plan
from tools.drill.background import PATIENCE, wait_until
from tools.drill.faults.fault import Steps, fault
from tools.drill.signs import Sign
from tools.drill.site import Site

_WAITING = 1000
_KEYS_WITHIN = 5.0


@fault(Sign("station", "fault", "nothing_listens", plan.UPLINK), hits=["uplink", "hub"])
def clean_stop(site: Site) -> Steps:
    """The hub gets SIGTERM while 1,000 messages wait in a TCP input, and is started again."""
    hub = site.hub.process
    visitor = site.visitor("late", socket.SOCK_STREAM, plan.DOCK_PORT, parts=1)
    wait_until(lambda: site.hub.row(plan.DOCK_INPUT)["totals"].get("connections"))
    hub.send_signal(signal.SIGSTOP)  # Now it cannot read them before it is told to stop.
    visitor.send(_WAITING)
    if not wait_until(lambda: _is_all_acknowledged(visitor.sock), 5):
        raise RuntimeError("the hub's kernel did not take all of the messages")
    hub.terminate()
    hub.send_signal(signal.SIGCONT)
    status = hub.wait(PATIENCE)
    site.expect(status == 0, f"the hub stopped with status {status}")
    yield
    site.hub.start()


@fault(Sign("hub", "ok", words="the last reload was refused: .*empty.*"), quick=True)
def empty_reload(site: Site) -> Steps:
    """The hub is reloaded while its config is empty, as in the middle of a save."""
    site.hub.config.write_text("")
    site.expect(not site.hub.reload(), "the reload was accepted")
    yield
    site.reload(site.hub)
    site.expect(not site.hub.report()["reload_error"], "the refusal outlasts a good reload")


def _break_the_config(site: Site) -> None:
    with site.hub.config.open("a") as config:
        config.write("\nforwarders: [\n")
    if site.hub.reload():
        raise RuntimeError("the hub took a config that is not YAML")


@fault(
    Sign("station", "fault", "hub_silent|no_answer_from_hub", plan.UPLINK),
    hits=["uplink"],
    prepare=_break_the_config,
    target=_KEYS_WITHIN + 2,  # The command must start, and the station must say hello again.
)
def revoked(site: Site) -> Steps:
    """The station is revoked, and authorised again, while the hub's config is broken."""
    site.keys(site.hub, "revoke", plan.STATION_ID)
    due = time.monotonic() + _KEYS_WITHIN
    yield
    for sink in plan.HUB_SINKS:
        late = sum(map(bool, site.ledger.arrivals("serial", sink, since=due)))
        site.expect(not late, f"{sink} got {late} messages from the revoked station")
    site.keys(site.hub, "authorize", plan.STATION_ID, site.station_key)
    is_known = wait_until(lambda: site.hub.report()["stations"], _KEYS_WITHIN)
    site.expect(is_known, "the hub did not take up the station's key in time")


def _is_all_acknowledged(sock: socket.socket) -> bool:
    return not any(fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)))
