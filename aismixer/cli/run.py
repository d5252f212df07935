"""Run the mixer in the foreground, until SIGTERM. SIGHUP reloads the config."""

import argparse

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.control.server import control_socket
from aismixer.net.sockets import BindError
from aismixer.runtime.logs import start_logging
from aismixer.runtime.mixer import Mixer
from aismixer.runtime.notify import Notifier
from aismixer.runtime.process import Attachment, serve
from aismixer.units.reload import UnitReloads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--as-unit", action="store_true", help="answer `systemctl reload`; for aismixer.service"
    )


def run(args: argparse.Namespace) -> int:
    try:
        _serve(args)
    except (ConfigError, BindError) as error:
        # `systemctl status` shows this even to a user who may not read the journal.
        Notifier().status(str(error).partition("\n")[0])
        raise
    return 0


def _serve(args: argparse.Namespace) -> None:
    setup = load(args.config)
    attachments: list[Attachment[Mixer]] = [control_socket]
    unit = UnitReloads() if args.as_unit else None
    if unit:
        attachments.append(unit.answering)

    def make() -> Mixer:
        mixer = Mixer(setup, lambda: load(args.config))
        if unit:
            mixer.reload_checks.append(unit.stale_rules)
        return mixer

    start_logging()
    serve(make, *attachments)
