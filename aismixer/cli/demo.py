"""Run the real mixer on loopback, fed by three simulated receivers whose ranges overlap."""

import argparse
import asyncio
import signal
import socket
from contextlib import ExitStack

from aismixer.cli.common import positive
from aismixer.config.extras import missing_packages
from aismixer.config.filters import Antenna
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.http import HttpSettings
from aismixer.config.inputs import UdpInputSettings
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.demo import sea
from aismixer.net.sockets import MAX_DATAGRAM, open_socket
from aismixer.runtime.service import Service
from aismixer.system.clock import SYSTEM_CLOCK

_LOOPBACK = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=positive, metavar="N", help="stop after this long (default: at Ctrl-C)"
    )


def run(args: argparse.Namespace) -> int:
    asyncio.run(_demo(args.seconds))
    return 0


async def _demo(seconds: float | None) -> None:
    loop = asyncio.get_running_loop()
    with open_socket(socket.AF_INET, socket.SOCK_DGRAM, _LOOPBACK) as plotter:
        mixer = Service(Setup(_config(plotter.getsockname()[1])), SYSTEM_CLOCK)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, mixer.supervisor.stop)
        async with mixer.running():
            print(f"Three receivers hear the same ships: {', '.join(sea.RECEIVERS)}.")
            for component in mixer.components:
                if component.settings.kind == "http" and component.listener:
                    print(
                        f"The status page is at http://{_LOOPBACK}:{component.listener.getsockname()[1]}/"
                    )
            print("This is the mixed stream, as a plotter gets it. Ctrl-C stops.\n", flush=True)
            if seconds:
                loop.call_later(seconds, mixer.supervisor.stop)
            mixer.supervisor.start("receivers", lambda: _transmit(mixer, plotter))
            await mixer.supervisor.wait()
    _summarise(mixer)


def _config(plotter_port: int) -> Config:
    return Config(
        station_id=None,
        verify_checksums=True,
        position=Antenna(lat=sea.CENTRE[0], lon=sea.CENTRE[1]),
        http=None if missing_packages("web") else HttpSettings(listen_ip=_LOOPBACK, listen_port=0),
        inputs=tuple(
            UdpInputSettings(id=name, listen_ip=_LOOPBACK, listen_port=0) for name in sea.RECEIVERS
        ),
        forwarders=(UdpForwarder(id="plotter", host=_LOOPBACK, port=plotter_port),),
    )


async def _transmit(mixer: Service, plotter: socket.socket) -> None:
    with ExitStack() as stack:
        radios = {}
        for component in mixer.components.inputs:
            if component.listener:
                radio = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
                radio.connect(component.listener.getsockname())
                radios[component.settings.id] = radio
        for sentences, heard_by in sea.transmissions():
            for receiver in heard_by:
                for sentence in sentences:
                    radios[receiver].send(sentence)
                await asyncio.sleep(0.005)
            _show(plotter, heard_by)
            await asyncio.sleep(sea.INTERVAL - 0.005 * len(heard_by))


def _show(plotter: socket.socket, heard_by: list[str]) -> None:
    try:
        while True:
            print(plotter.recv(MAX_DATAGRAM).decode().rstrip(), flush=True)
    except BlockingIOError:
        if len(heard_by) > 1:
            print(f"    merged from {' + '.join(heard_by)}", flush=True)


def _summarise(mixer: Service) -> None:
    print(f"\n{'receiver':<16}{'heard':>8}{'first':>8}{'merged':>8}")
    heard = sent = 0
    for name, source in sorted(mixer.pipeline.sources.items()):
        totals = source.counters.totals
        print(f"{name:<16}{totals['messages']:>8}{totals['first']:>8}{totals['duplicates']:>8}")
        heard, sent = heard + totals["messages"], sent + totals["first"]
    print(f"\n{heard} messages in, {sent} out: {heard - sent} duplicates merged.")
