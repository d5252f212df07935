"""The steps of the systemd units. Use systemctl, and not these."""

import argparse
import os
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aismixer.cli import firewall, image_steps
from aismixer.cli.common import EXIT_CONFIG, CommandError
from aismixer.config.admin import read_admin_alone
from aismixer.config.document import read_file
from aismixer.config.endpoints import Listener
from aismixer.config.faults import ConfigError
from aismixer.config.feeder import DEFAULT_NAME
from aismixer.config.load import load
from aismixer.config.sdr import SDR_FEEDER
from aismixer.config.secrets import DEFAULT_PRIVATE_KEY
from aismixer.net.sockets import describe
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.firewall import kernel, rules
from aismixer.system.units import feeders, sdr

EXIT_NOT_WANTED = 3
"""The units of the feeders and the page take this as a success, and do not restart after it."""
_PAGE_UNIT = "aismixer-admin.service"
_ACTIONS_IDLE_TIME, _ENROL_IDLE_TIME = 30.0, 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")

    def step(name: str, act: Callable[[argparse.Namespace], int | None]) -> argparse.ArgumentParser:
        sub = steps.add_parser(name, help=act.__doc__)
        sub.set_defaults(act=act)
        return sub

    prepare = step("prepare", _prepare)
    firewall.add_arguments(prepare)
    prepare.add_argument("--with-page", action="store_true", help="start the set-up page too")
    firewall.add_arguments(step("follow", _follow))
    firewall.add_arguments(step("reload", _reload))
    step("feed", _feed).add_argument("instance", nargs="?", default=DEFAULT_NAME)
    step("sdr", _sdr)
    step("actions", _actions)
    step("enrol", _enrol)
    step("join", image_steps.join)
    step("network-trial", image_steps.network_trial)
    step("tunnel", image_steps.tunnel)
    step("prove", image_steps.prove)
    step("survey", image_steps.survey)
    step("update", image_steps.update).add_argument("instance")


def run(args: argparse.Namespace) -> int:
    try:
        return args.act(args) or 0
    except OSError as error:
        raise CommandError(f"cannot use {error.filename or 'a file'}: {describe(error)}") from None


def _prepare(args: argparse.Namespace) -> None:
    """Before the mixer starts: make a missing key, and close an appliance's ports."""
    page: list[Listener] = []
    with suppress(ConfigError):
        if admin := read_admin_alone(read_file(args.config), args.config):
            page = [admin.listener]
    try:
        _make_missing_key(args.config)
    finally:  # Even if the config proves bad, since the set-up page is where it can be put right.
        try:
            loaded = kernel.last_loaded()
            if args.default_deny and not (loaded and {*rules.guards(page)} <= {*loaded.guards}):
                _load_rules(args, page)
        finally:
            if page and args.with_page:
                _systemctl("reload-or-restart", _PAGE_UNIT)


def _follow(args: argparse.Namespace) -> None:
    """Once the mixer has its ports: bring the feeders and the firewall in line with the config."""
    setup = load(args.config)
    units = [feeders.unit_of(name) for name in feeders.wanted(args.config, feeders.plugged_in())]
    if sdr.is_wanted(setup.config.sdr):
        units.append(sdr.UNIT)
    try:
        _load_rules(args, setup.listeners)
    finally:
        # Those that are no longer wanted then stop.
        _systemctl("try-reload-or-restart", "aismixer-feeder*.service", "aismixer-sdr*.service")
        for_page = "reload-or-restart" if setup.config.admin else "try-reload-or-restart"
        _systemctl(for_page, _PAGE_UNIT)
        if units:
            _systemctl("start", *units)


def _reload(args: argparse.Namespace) -> None:
    """Have the mixer reload, and if it does, follow."""
    from aismixer.system.units import reload

    try:
        accepted = reload.ask()
    except OSError as error:
        raise CommandError(f"the mixer does not answer: {describe(error)}; restart it") from None
    if not accepted:
        raise CommandError("the mixer keeps its old config; fix the fault above", EXIT_CONFIG)
    _follow(args)


def _feed(args: argparse.Namespace) -> int:
    """Run the feeder of this name, for as long as it has an input of its own."""
    name = feeders.name_of(args.instance)
    why_off = "it has no input, or a mixer or feeder has that port"
    return _serve_feeder(name, feeders.FeederLoader(args.config, name), why_off)


def _sdr(args: argparse.Namespace) -> int:
    """Run the feeder of an RTL-SDR dongle, for as long as the config wants one."""
    why_off = "the config has no sdr section that asks for it now"
    return _serve_feeder(SDR_FEEDER, sdr.SdrLoader(args.config), why_off)


def _serve_feeder(name: str, loader: feeders.FeederLoader | sdr.SdrLoader, why_off: str) -> int:
    from aismixer.runtime.feeder import Feeder
    from aismixer.runtime.process import serve
    from aismixer.system.logs import start_logging
    from aismixer.system.notify import Notifier

    first = loader.load()
    if loader.is_wanted:
        start_logging(SYSTEM_CLOCK)
        serve(lambda: Feeder(name, first, SYSTEM_CLOCK, loader.load))
    else:
        print(f"feeder {name} stays off: {why_off}")
        Notifier().send("READY=1")  # Or else systemd takes the exit for a failure to start.
    return 0 if loader.is_wanted else EXIT_NOT_WANTED


def _actions(args: argparse.Namespace) -> None:
    """Carry out what the set-up page asks for, until it stops asking."""
    from aismixer.actions.local import LocalActions
    from aismixer.actions.machine import machine_of
    from aismixer.actions.remote import answer_one
    from aismixer.actions.upkeep import upkeep_of

    machine, upkeep = machine_of(args.config, SYSTEM_CLOCK), upkeep_of(args.config, SYSTEM_CLOCK)
    actions = LocalActions(args.config, SYSTEM_CLOCK, machine, upkeep)
    _answer_socket(lambda client: answer_one(client, actions), _ACTIONS_IDLE_TIME)


def _enrol(args: argparse.Namespace) -> None:
    """Authorise the invited stations that the mixer passes on."""
    from aismixer.actions.enrolment import enrol_one

    _answer_socket(lambda client: enrol_one(client, args.config, SYSTEM_CLOCK), _ENROL_IDLE_TIME)


def _answer_socket(answer: Callable[[socket.socket], None], idle_time: float) -> None:
    from aismixer.system.logs import start_logging
    from aismixer.system.units import activation

    if (listener := activation.handed_socket()) is None:
        raise CommandError("only its socket unit can start this step")
    start_logging(SYSTEM_CLOCK)
    with listener:
        activation.serve_until_idle(listener, answer, idle_time)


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
    """The feeders wait for the job that we are part of, so we cannot wait for them."""
    if subprocess.run(["systemctl", "--no-block", verb, *units]).returncode:
        raise CommandError(f"systemctl could not {verb} {' '.join(units)}")
