"""The steps of aismixer.service, which run as root before, after and beside the mixer."""

import argparse
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from aismixer.cli.common import EXIT_CONFIG, CommandError
from aismixer.config.admin import read_admin_alone
from aismixer.config.document import read_file
from aismixer.config.endpoints import Listener
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.config.secrets import DEFAULT_PRIVATE_KEY
from aismixer.net.sockets import describe
from aismixer.system.firewall import kernel, rules
from aismixer.system.units import feeders, sdr

_PAGE_UNIT = "aismixer-admin.service"


def prepare(args: argparse.Namespace) -> None:
    """Before the mixer starts: make a missing key, and close an appliance's ports."""
    page: list[Listener] = []
    with suppress(ConfigError):
        if admin := read_admin_alone(read_file(args.config), args.config):
            page = [admin.listener]
    try:
        _make_missing_key(args.config)
    finally:  # The page must start even if the config is bad, since it is corrected there.
        try:
            loaded = kernel.last_loaded()
            if args.default_deny and not (loaded and {*rules.guards(page)} <= {*loaded.guards}):
                _load_rules(args, page)
        finally:
            if page and args.with_page:
                _systemctl("reload-or-restart", _PAGE_UNIT)


def follow(args: argparse.Namespace) -> None:
    """Once the mixer has its ports: bring the feeders and the firewall in line with the config."""
    setup = load(args.config)
    units = [feeders.unit_of(name) for name in feeders.wanted(args.config, feeders.plugged_in())]
    if sdr.is_wanted(setup.config.sdr):
        units.append(sdr.UNIT)
    try:
        _load_rules(args, setup.listeners)
    finally:
        # A feeder that is no longer wanted stops when it reloads.
        _systemctl("try-reload-or-restart", "aismixer-feeder*.service", "aismixer-sdr*.service")
        for_page = "reload-or-restart" if setup.config.admin else "try-reload-or-restart"
        _systemctl(for_page, _PAGE_UNIT)
        if units:
            _systemctl("start", *units)


def reload(args: argparse.Namespace) -> None:
    """Have the mixer reload, and if it does, follow."""
    from aismixer.system.units.reload import ask

    try:
        accepted = ask()
    except OSError as error:
        raise CommandError(f"the mixer does not answer: {describe(error)}; restart it") from None
    if not accepted:
        raise CommandError("the mixer keeps its old config; fix the fault above", EXIT_CONFIG)
    follow(args)


def _make_missing_key(config: Path) -> None:
    path = config.parent / DEFAULT_PRIVATE_KEY
    if os.path.lexists(path):  # Then `cryptography`, which is slow to import, is not needed.
        return
    from aismixer.system import key_files
    from aismixer.udpsec import keys

    if public_key := key_files.make_missing_key(config):
        print(f"Made {path}. Its public key is {keys.as_text(public_key)}")


def _load_rules(args: argparse.Namespace, listeners: list[Listener]) -> None:
    try:
        if args.off:
            kernel.remove()
        else:
            kernel.apply(listeners, args.default_deny)
    except kernel.FirewallError as error:
        fix = 'to do without it, set FIREWALL_OPTIONS="--off" in /etc/default/aismixer'
        raise CommandError(f"the firewall is not in force ({error}); {fix}") from None


def _systemctl(verb: str, *units: str) -> None:
    """Queue a job without waiting for it.

    Those units wait for the job that we are part of, so waiting for them would deadlock.
    """
    if subprocess.run(["systemctl", "--no-block", verb, *units]).returncode:
        raise CommandError(f"systemctl could not {verb} {' '.join(units)}")
