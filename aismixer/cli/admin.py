"""Run the set-up page, which the config's `admin` section turns on, or set its password."""

import argparse
import asyncio
import getpass
import sys
from pathlib import Path

from aismixer.actions.local import LocalActions
from aismixer.actions.protocol import ActionFailed, Actions
from aismixer.actions.remote import remote_actions
from aismixer.admin import passwords
from aismixer.cli.common import EXIT_CONFIG, EXIT_USAGE, CommandError
from aismixer.config.admin import AdminSettings
from aismixer.config.extras import require
from aismixer.config.faults import Faults
from aismixer.config.one_key import top_level_entries
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.logs import start_logging


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set-password", action="store_true", help="read a new password from standard input"
    )
    parser.add_argument("--as-unit", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    actions = remote_actions() if args.as_unit else LocalActions(args.config, SYSTEM_CLOCK)
    try:
        if args.set_password:
            _set_password(actions)
        else:
            _serve(_settings(actions, args.config), actions)
    except ActionFailed as error:
        raise CommandError(str(error)) from None
    return 0


def _set_password(actions: Actions) -> None:
    if sys.stdin.isatty():
        password = getpass.getpass("New password: ")
        if password != getpass.getpass("The same again: "):
            raise CommandError("the two are not the same", EXIT_USAGE)
    else:
        password = sys.stdin.buffer.readline(4096).decode("utf-8-sig", "replace").rstrip("\r\n")
    if weakness := passwords.weakness_of(password):
        raise CommandError(weakness, EXIT_USAGE)
    actions.set_password_hash(passwords.hash_password(password))
    print("The password is set, and everyone is signed out.")


def _settings(actions: Actions, config: Path) -> AdminSettings:
    """Only `admin` is read, since the page is needed most when the rest of the config is wrong."""
    node = top_level_entries(actions.settings().text.encode(), config, ["admin"]).get("admin")
    if node is None or node.value is None:
        raise CommandError(
            f"{config}: the set-up page is off; add the line 'admin: {{}}'", EXIT_CONFIG
        )
    faults = Faults()
    require("admin", "the set-up page", node.place, faults)
    faults.raise_any()
    return AdminSettings.read(node)


def _serve(settings: AdminSettings, actions: Actions) -> None:
    from aismixer.admin.server import serve
    from aismixer.admin.site import Site

    start_logging(SYSTEM_CLOCK)
    asyncio.run(serve(Site(settings, actions, SYSTEM_CLOCK)))
