"""Run the mixer in the foreground, until SIGTERM. SIGHUP reloads the config."""

import argparse

from aismixer.config.load import load
from aismixer.control.server import control_socket
from aismixer.runtime.logs import start_logging
from aismixer.runtime.mixer import Mixer
from aismixer.runtime.process import serve


def run(args: argparse.Namespace) -> int:
    setup = load(args.config)
    start_logging()
    serve(lambda: Mixer(setup, lambda: load(args.config)), control_socket)
    return 0
