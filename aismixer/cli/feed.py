"""Read a receiver's serial port, or local UDP, and pass it on by UDP, UDPSEC or an uplink."""

import argparse
from pathlib import Path

from aismixer.cli.common import EXIT_CONFIG, CommandError, host_port
from aismixer.config import DEFAULT_PATH, feeder_config
from aismixer.config.document import may_exist
from aismixer.config.feeder import DEFAULT_NAME, FeederSection
from aismixer.config.load import Setup, load_feeder
from aismixer.runtime.feeder import Feeder
from aismixer.runtime.process import serve
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.logs import start_logging


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("device", nargs="?", type=Path, metavar="DEVICE", help="the serial port")
    parser.add_argument(
        "--to", type=host_port, metavar="HOST:PORT", help="where to send (127.0.0.1:17778)"
    )
    parser.add_argument(
        "--name",
        help="its name in health reports and in feeders/NAME.yaml (the device's, else 'feeder')",
    )


def run(args: argparse.Namespace) -> int:
    name = args.name or (args.device.name if args.device else DEFAULT_NAME)
    setup = _load(args, name)
    if not setup.config.inputs:
        fix = "name a DEVICE, or set input.port in the feeder's settings"
        raise CommandError(f"{args.config}: the feeder has no input; {fix}", EXIT_CONFIG)
    start_logging(SYSTEM_CLOCK)
    serve(lambda: Feeder(name, setup, SYSTEM_CLOCK, lambda: _load(args, name)))
    return 0


def _load(args: argparse.Namespace, name: str) -> Setup:
    needs_no_file = args.device and args.config == DEFAULT_PATH and not may_exist(args.config)
    section = FeederSection() if needs_no_file else feeder_config.read_section(args.config, name)
    return load_feeder(section, name, args.device, args.to)
