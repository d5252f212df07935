"""Faults of those that send to a mixer."""

import random
import socket
from itertools import count

from tools.drill import site as plan
from tools.drill.background import wait_until
from tools.drill.faults.fault import Steps, fault
from tools.drill.network import CROWD, HUB, SHORE
from tools.drill.signs import Sign
from tools.drill.site import Site

_EXPECT_WITHIN = 3
_BUSY = 100
"""A source that has sent so many messages is well past what the mixer calls busy."""
_MOST_CLIENTS = 64


@fault(
    Sign("hub", "fault", "station_input_down", plan.STATION_ROW, "connected, but.* is missing.*"),
    hits=["serial"],
    quick=True,
)
def unplugged(site: Site) -> Steps:
    """The serial receiver is pulled out, and put back."""
    site.serial.unplug()
    yield
    site.serial.plug()


@fault(Sign("hub", "check", "damaged_input", plan.SPARE_INPUT), shown_within=5, quick=True)
def lost_fragments(site: Site) -> Steps:
    """Of 150 two-part messages a second, the first datagram is lost, and then 5% of the rest."""
    dice, numbers = random.Random(1), count()

    def lose_some(lines: list[bytes]) -> list[bytes]:
        return [line for line in lines if next(numbers) and dice.random() >= 0.05]

    visitor = site.visitor("gaps", socket.SOCK_DGRAM, plan.SPARE_PORT, parts=2, damage=lose_some)
    visitor.start(rate=150)
    yield
    visitor.stop()


@fault(Sign("hub", "check", "damaged_input", plan.SPARE_INPUT), shown_within=5, quick=True)
def bad_checksums(site: Site) -> Steps:
    """Of a receiver's 40 sentences a second, 95% have a character changed."""
    numbers = count()

    def garble_most(lines: list[bytes]) -> list[bytes]:
        return [line.replace(b"0", b"1", 1) for line in lines] if next(numbers) % 20 else lines

    visitor = site.visitor("hiss", socket.SOCK_DGRAM, plan.SPARE_PORT, parts=1, damage=garble_most)
    visitor.start(rate=40)
    yield
    visitor.stop()


@fault(None, quick=True)
def idle_connections(site: Site) -> Steps:
    """One sender and 63 idle connections fill a TCP input, and then a new receiver dials it."""
    site.visitor("old", socket.SOCK_STREAM, plan.DOCK_PORT).start(plan.RATE)
    wait_until(lambda: site.hub.row(plan.DOCK_INPUT)["total"])
    with CROWD.entered():
        dock = HUB.ip, plan.DOCK_PORT
        idlers = [socket.create_connection(dock) for _ in range(_MOST_CLIENTS - 1)]
    wait_until(lambda: site.hub.row(plan.DOCK_INPUT)["totals"]["connections"] == _MOST_CLIENTS)
    site.visitor("new", socket.SOCK_STREAM, plan.DOCK_PORT).start(plan.RATE)
    yield
    for idler in idlers:
        idler.close()


def _share_the_input(site: Site) -> None:
    site.visitor("mate", socket.SOCK_DGRAM, plan.PLAIN_PORT).start(plan.RATE)
    wait_until(lambda: len(site.ledger.sent["roof"]) >= _BUSY)


@fault(
    Sign("hub", "check", "source_stopped", plan.PLAIN_INPUT, f"udp:{SHORE.ip} was sending.*"),
    hits=["roof"],
    prepare=_share_the_input,
    shown_within=65,
    slow=True,
)
def sender_dies(site: Site) -> Steps:
    """One of two busy senders to a plain UDP input dies, and comes back."""
    site.roof.is_alive = False
    yield
    site.roof.is_alive = True
    is_over = wait_until(lambda: site.hub.row(plan.PLAIN_INPUT)["code"] != "source_stopped", 5)
    site.expect(is_over, "the sender is back, and is still said to have stopped")


def _expect_messages(site: Site) -> None:
    site.configs["hub"]["udp_inputs"][0]["expect_within"] = _EXPECT_WITHIN
    site.reload(site.hub)


@fault(
    Sign("hub", "fault", "silent_too_long", plan.PLAIN_INPUT),
    hits=["roof"],
    prepare=_expect_messages,
    shown_within=_EXPECT_WITHIN + 2,
)
def sender_overdue(site: Site) -> Steps:
    """The sender to a plain UDP input with `expect_within: 3` dies, and comes back."""
    site.roof.is_alive = False
    yield
    site.roof.is_alive = True
