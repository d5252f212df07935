"""Join a hub with the code that its operator has made: enrol this station, and add its uplink."""

import argparse

from aismixer.actions.joining import join
from aismixer.actions.local import LocalActions
from aismixer.actions.protocol import ActionFailed
from aismixer.cli.common import EXIT_USAGE, CommandError
from aismixer.joining.code import BadCode, JoinCode
from aismixer.joining.station import JoinFailed
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="+", metavar="CODE", help="what `aismixer keys invite` printed"
    )


def run(args: argparse.Namespace) -> int:
    try:
        code = JoinCode.parse("".join(args.code))
        name, saved = join(LocalActions(args.config, SYSTEM_CLOCK), code)
    except BadCode as error:
        raise CommandError(str(error), EXIT_USAGE) from None
    except (JoinFailed, ActionFailed) as error:
        raise CommandError(str(error)) from None
    print(f"This station has joined {code.host} as '{name}'. Its uplink is in {args.config}.")
    for warning in saved.warnings:
        print(printable(f"warning: {warning.message}"))
    if saved.not_applied:
        print(f"The uplink is not in force yet: {saved.not_applied}.")
    return 0
