"""Run a real hub on loopback, fed by simulated receivers and stations whose ranges overlap."""

import argparse
import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from aismixer.cli.common import port_number, positive
from aismixer.config.extras import missing_packages
from aismixer.demo import pager, sea, setups
from aismixer.demo.mobile_link import MobileLink
from aismixer.demo.screen import Screen
from aismixer.demo.setups import LOOPBACK
from aismixer.net.sockets import MAX_DATAGRAM, open_socket
from aismixer.runtime.service import Service
from aismixer.system.clock import SYSTEM_CLOCK

DEFAULT_PORT = 8088


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=positive, metavar="N", help="stop after this long (default: at Ctrl-C)"
    )
    parser.add_argument(
        "--port", type=port_number, default=DEFAULT_PORT, help="of the status page (%(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    logging.getLogger("aismixer").setLevel(logging.ERROR)  # The page shows the staged faults.
    os.environ["no_proxy"] = LOOPBACK  # Apprise would send the alerts to the user's proxy.
    with TemporaryDirectory(prefix="aismixer-demo-", ignore_cleanup_errors=True) as folder:
        asyncio.run(_demo(Path(folder), args.seconds, args.port))
    return 0


async def _demo(folder: Path, seconds: float | None, page_port: int) -> None:
    loop, all_keys = asyncio.get_running_loop(), setups.new_keys()
    async with AsyncExitStack() as stack:
        plotter = stack.enter_context(open_socket(socket.AF_INET, socket.SOCK_DGRAM, LOOPBACK))
        listener = stack.enter_context(socket.create_server((LOOPBACK, 0)))
        inbox = stack.enter_context(open_socket(socket.AF_INET, socket.SOCK_STREAM, LOOPBACK))
        inbox.listen()
        page = None if missing_packages("web") else _free(page_port)
        setup = setups.hub_setup(folder, all_keys, plotter.getsockname()[1], page)
        if not missing_packages("alerts"):
            setup = setups.with_alerts(setup, folder, inbox.getsockname()[1])
        hub = Service(setup, SYSTEM_CLOCK)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, hub.supervisor.stop)
        await stack.enter_async_context(hub.running())
        ports = _ports_of(hub)
        link = MobileLink(listener, (LOOPBACK, ports["stations"]))
        hub.supervisor.start("mobile link", link.run)
        for name, port in zip(sea.STATIONS, (ports["stations"], link.port), strict=True):
            station = Service(setups.station_setup(name, folder, all_keys, port), SYSTEM_CLOCK)
            ports |= _ports_of(await stack.enter_async_context(station.running()))

        screen = _introduce(ports.get("http"), page_port, setup.config.alerts is not None)
        stack.callback(screen.close)
        hub.supervisor.start("pager", lambda: _show_alerts(inbox, screen))
        if seconds:
            loop.call_later(seconds, hub.supervisor.stop)
        radio = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        sending = hub.supervisor.start("sea", lambda: _transmit(radio, ports, plotter, screen))
        await hub.supervisor.wait()
        hub.supervisor.retire(sending)
    _summarise(hub)


def _free(port: int) -> int:
    """The port, or 0 if it is taken. A fixed one lets an open page find the next demo."""
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return port
    return 0


def _ports_of(mixer: Service) -> dict[str, int]:
    listening = ((each.settings, each.listener) for each in mixer.components)
    return {each.id or each.kind: sock.getsockname()[1] for each, sock in listening if sock}


def _introduce(page_port: int | None, wanted_port: int, has_alerts: bool) -> Screen:
    print(f"Three receivers hear the same ships: {', '.join(sea.RECEIVERS)}.")
    steady, unsteady = sea.STATIONS
    print(f"Two stations send by an uplink: {steady}, and {unsteady}, whose link keeps failing.")
    if has_alerts:
        print("The hub sends its alerts to this terminal. The first comes in about a minute.")
    address = f"The status page is at http://{LOOPBACK}:{page_port}/" if page_port else ""
    if page_port:
        print(address + ("" if page_port == wanted_port else f" as port {wanted_port} is taken"))
    print("This is the mixed stream, as a plotter gets it. Ctrl-C stops.\n", flush=True)
    return Screen(sys.stdout, address)


async def _show_alerts(inbox: socket.socket, screen: Screen) -> None:
    async for title, body in pager.alerts(inbox):
        screen.show_alert(title, body)


async def _transmit(
    radio: socket.socket, ports: Mapping[str, int], plotter: socket.socket, screen: Screen
) -> None:
    for sentences, heard_by in sea.transmissions():
        for receiver in heard_by:
            for sentence in sentences:
                radio.sendto(sentence, (LOOPBACK, ports[receiver]))
            await asyncio.sleep(0.005)
        with suppress(BlockingIOError):
            while True:
                screen.show(plotter.recv(MAX_DATAGRAM).decode().rstrip())
        if len(heard_by) > 1 and not sea.RECEIVERS.keys().isdisjoint(heard_by):
            screen.show(f"    merged from {' + '.join(heard_by)}")
        await asyncio.sleep(sea.INTERVAL - 0.005 * len(heard_by))


def _summarise(mixer: Service) -> None:
    print(f"\n{'receiver':<20}{'heard':>8}{'first':>8}{'merged':>8}{'late':>8}")
    heard = sent = 0
    for name, source in sorted(mixer.pipeline.sources.items()):
        totals = source.counters.totals
        counts = (totals[each] for each in ("messages", "first", "duplicates", "late"))
        print(f"{name:<20}" + "".join(f"{count:>8}" for count in counts))
        heard, sent = heard + totals["messages"], sent + totals["first"]
    print(f"\n{heard} messages in, {sent} out: {heard - sent} duplicates merged.")
