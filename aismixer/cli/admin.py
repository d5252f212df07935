"""Run the set-up page, which the config's `admin` section turns on, or set its password."""

import argparse
import asyncio
import getpass
import logging
import signal
import sys
from pathlib import Path

from aismixer.actions.protocol import ActionFailed, Actions
from aismixer.actions.remote import remote_actions
from aismixer.actions.this_machine import actions_for
from aismixer.cli.common import EXIT_CONFIG, EXIT_NOT_WANTED, EXIT_USAGE, CommandError
from aismixer.config.admin import AdminSettings, read_admin_alone
from aismixer.config.extras import require
from aismixer.config.faults import ConfigError, Faults
from aismixer.net.threads import in_thread
from aismixer.system import passwords
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.logs import start_logging
from aismixer.system.notify import Notifier

log = logging.getLogger(__name__)
_TIME_TO_ANSWER = 3.0
"""The page runs this much longer, so the browser gets the answer to its save, and the next page."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set-password", action="store_true", help="read a new password from standard input"
    )
    parser.add_argument("--as-unit", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    actions = remote_actions() if args.as_unit else actions_for(args.config, SYSTEM_CLOCK)
    if args.as_unit:  # A reload that comes just as we say that we are off must not kill us.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        if args.set_password:
            _set_password(actions)
        elif settings := _settings(actions, args.config):
            asyncio.run(_serve(settings, actions, args))
        elif args.as_unit:
            print("the set-up page stays off: the config has no admin section")
            Notifier().send("READY=1")  # Or else systemd takes the exit for a failure to start.
            return EXIT_NOT_WANTED
        else:
            message = f"{args.config}: the set-up page is off; add the line 'admin: {{}}'"
            raise CommandError(message, EXIT_CONFIG)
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


def _settings(actions: Actions, config: Path) -> AdminSettings | None:
    return read_admin_alone(actions.settings().text.encode(), config)


async def _serve(settings: AdminSettings, actions: Actions, args: argparse.Namespace) -> None:
    faults = Faults()
    require("admin", "the set-up page", settings.place(), faults)
    faults.raise_any()
    from aismixer.admin.server import serve
    from aismixer.admin.site import Site

    start_logging(SYSTEM_CLOCK)
    reloaded = asyncio.Event()
    if args.as_unit:
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reloaded.set)
    watching = asyncio.create_task(_stop_once_changed(settings, actions, args.config, reloaded))
    try:
        await serve(Site(settings, actions, SYSTEM_CLOCK))
    finally:
        watching.cancel()


async def _stop_once_changed(
    running: AdminSettings, actions: Actions, config: Path, reloaded: asyncio.Event
) -> None:
    """Stop the page when a reload has changed its section. systemd then starts it again.

    Actions are answered one at a time, so if a save has caused the reload, that save has finished
    before we get the new settings.
    """
    while await reloaded.wait():
        reloaded.clear()
        try:
            if await in_thread(lambda: _settings(actions, config)) != running:
                log.info("the admin section has changed, so the page stops")
                await asyncio.sleep(_TIME_TO_ANSWER)
                signal.raise_signal(signal.SIGTERM)
        except (ActionFailed, ConfigError) as error:
            log.warning("the page keeps its old settings: %s", error)
