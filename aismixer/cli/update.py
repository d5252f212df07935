"""Install a signed bundle in the Pi image's other slot, and reboot into it.

The relay runs on while the bundle is written. If the new version does not work with this station's
config, the station goes back by itself. With no bundle named, a newer one is taken from update_url.
"""

import argparse
import os
import re
import signal
from pathlib import Path

from aismixer.cli.common import CommandError
from aismixer.net.sockets import describe
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.updates import slots, sources
from aismixer.updates.installer import Installer, NotNow
from aismixer.updates.rauc import Bundle, NotInstalled, Rauc

CONFIG_HELP = argparse.SUPPRESS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("bundle", nargs="?", metavar="FILE|URL", help="a bundle, of any version")
    what.add_argument("--rollback", action="store_true", help="go back to the version before")
    what.add_argument("--status", action="store_true", help="show the version and the last update")
    parser.add_argument("--no-reboot", action="store_true", help="leave the reboot for later")


def run(args: argparse.Namespace) -> None:
    try:
        installer = Installer(slots.of_this_machine(SYSTEM_CLOCK), Rauc())
        if args.status:
            print(_status(installer.slots))
        elif os.geteuid():
            raise CommandError("only root can update the system; use sudo")
        elif _update(args, installer):
            _finish(installer.slots, args.no_reboot)
    except NotInstalled as error:
        raise CommandError(f"the update is not installed: {error}") from None
    except NotNow as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        cause = f"cannot use {error.filename}: {describe(error)}" if error.filename else str(error)
        raise CommandError(cause) from None


def _status(image: slots.Slots) -> str:
    status, spare = image.status(), image.record().spare
    lines = [f"Running: {status.version} for {status.board}, in slot {status.slot}"]
    lines += [f"To go back to: {spare}"] if spare else []
    lines += [f"Last update: {status.last_update.with_advice()}"] if status.last_update else []
    return "\n".join(lines)


def _update(args: argparse.Namespace, installer: Installer) -> bool:
    """Tells whether the other slot is now on trial."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A mobile link may drop the terminal.
    if args.rollback:
        return bool(installer.roll_back())
    if args.bundle:
        is_url = re.match("https?://", args.bundle)
        return installer.install(args.bundle if is_url else Path(args.bundle), _announce)
    if sources.from_url(installer, _announce):
        return True
    offered, running = installer.slots.record().offered, installer.slots.version
    print(f"There is nothing newer: update_url has {offered}, and this station runs {running}.")
    return False


def _announce(bundle: Bundle) -> bool:
    print(f"Installing {bundle.version}. This takes some minutes, and the relay runs on.")
    return True


def _finish(image: slots.Slots, no_reboot: bool) -> None:
    if not no_reboot:
        image.host.reboot()  # This comes first, since printing fails once the terminal has gone.
    when = "at the next boot" if no_reboot else "now, with a reboot"
    print(f"Slot {image.running.other} goes on trial {when}.")
    print("Afterwards, `aismixer update --status` gives the result.")
