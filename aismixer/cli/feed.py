"""Read a receiver's serial port, or local UDP, and pass its AIS on by UDP or UDPSEC."""

import argparse
from pathlib import Path

from aismixer.cli.common import EXIT_CONFIG, Failure, host_port
from aismixer.config import DEFAULT_PATH, load_feeder
from aismixer.config.feeder import FeederSection
from aismixer.config.load_feeder import FeederSetup
from aismixer.config.secrets import is_present
from aismixer.runtime.feeder import Feeder
from aismixer.runtime.logs import start_logging
from aismixer.runtime.process import serve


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
    setup = _load(args)
    if setup.input is None:
        mend = "name a DEVICE, or set input.port in the feeder's settings"
        raise Failure(f"{args.config}: the feeder has no input; {mend}", EXIT_CONFIG)
    start_logging()
    serve(lambda: Feeder(setup, lambda: _load(args)))
    return 0


def _load(args: argparse.Namespace) -> FeederSetup:
    name = args.name or (args.device.name if args.device else load_feeder.DEFAULT_NAME)
    needs_no_file = args.device and args.config == DEFAULT_PATH and not is_present(args.config)
    section = FeederSection() if needs_no_file else load_feeder.read_section(args.config, name)
    return load_feeder.prepare(section, name, args.device, args.to)
