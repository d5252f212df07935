"""Faults of those that the hub sends to."""

import socket

from tools.drill import site as plan
from tools.drill.background import wait_until
from tools.drill.faults.fault import Steps, fault
from tools.drill.network import router_rules
from tools.drill.signs import Sign
from tools.drill.site import Site

_AGGREGATOR = "tcp:tcp"


@fault(
    Sign("hub", "fault", "connection_lost", words="lost the connection.*timed out"),
    hits=["tcp", "mast"],
)
def peer_vanishes(site: Site) -> Steps:
    """A TCP aggregator and a TCP receiver lose power, and so send no reset."""
    ports = f"{{ {plan.PORTS['tcp']}, {plan.RECEIVER_PORT} }}"
    with router_rules(f"tcp sport {ports} drop", f"tcp dport {ports} drop"):
        site.aggregator.hang_up()
        site.mast.forget_client()
        yield


@fault(
    Sign("hub", "check", "connection_lost", plan.SERVER, r"\S+ stalled, and was cut off.*"),
    hits=["phone"],
)
def client_stalls(site: Site) -> Steps:
    """One of two TCP clients stops reading."""
    site.phone.reading.clear()
    yield
    site.phone.reading.set()


@fault(
    Sign("hub", "fault", "connection_lost|cannot_connect", "mqtt:broker"), hits=["mqtt"], quick=True
)
def broker_restart(site: Site) -> Steps:
    """The MQTT broker gets SIGKILL, and is started again."""
    site.broker.kill()
    yield
    site.broker.start()


def _compare_the_count(site: Site) -> None:
    counted = sum(site.hub.row(_AGGREGATOR)["drops"].values())
    # The UDP consumer is sent the same messages, and the trial checks that it loses none.
    missing = site.ledger.delivered("udp") - site.ledger.delivered("tcp")
    site.expect(counted == missing, f"the hub counts {counted} drops, and {missing} are missing")


@fault(
    Sign("hub", "check", "buffer_full", _AGGREGATOR),
    hits=["tcp"],
    review=_compare_the_count,
    alone=True,
)
def slow_reader(site: Site) -> Steps:
    """A TCP aggregator reads 500 lines a second of a feed that brings 2,000 messages."""
    site.aggregator.pause = 1 / 500
    visitor = site.visitor("rush", socket.SOCK_STREAM, plan.DOCK_PORT)
    visitor.start(rate=2000)
    wait_until(lambda: site.hub.row(_AGGREGATOR)["drops"])
    is_shown = wait_until(lambda: site.hub.verdict() != "ok", 5)
    site.expect(is_shown, "the verdict was still ok 5 s after the first drop")
    yield
    visitor.stop()
    site.aggregator.pause = 0


@fault(Sign("hub", "check", "connection_lost|not_connected", _AGGREGATOR), hits=["tcp"])
def stalled_reader(site: Site) -> Steps:
    """A TCP aggregator stops reading, and still takes each new connection."""
    site.aggregator.reading.clear()
    yield
    site.aggregator.reading.set()
