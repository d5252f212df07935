"""Run the mixer in the foreground, until SIGTERM. SIGHUP reloads the config."""

import argparse

from aismixer.runtime.mixer import serve_mixer
from aismixer.system.clock import SYSTEM_CLOCK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--as-unit", action="store_true", help="answer `systemctl reload`; for aismixer.service"
    )


def run(args: argparse.Namespace) -> int:
    serve_mixer(args.config, SYSTEM_CLOCK, as_unit=args.as_unit)
    return 0
