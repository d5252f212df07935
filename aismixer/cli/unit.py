"""The steps of the systemd units. Use systemctl, and not these."""

import argparse
from collections.abc import Callable

from aismixer.cli import firewall
from aismixer.cli.common import CommandError
from aismixer.cli.steps import feeders, image, mixer, sockets
from aismixer.config.feeder import DEFAULT_NAME
from aismixer.net.sockets import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")

    def step(name: str, act: Callable[[argparse.Namespace], int | None]) -> argparse.ArgumentParser:
        sub = steps.add_parser(name, help=act.__doc__)
        sub.set_defaults(act=act)
        return sub

    prepare = step("prepare", mixer.prepare)
    firewall.add_arguments(prepare)
    prepare.add_argument("--with-page", action="store_true", help="start the set-up page too")
    firewall.add_arguments(step("follow", mixer.follow))
    firewall.add_arguments(step("reload", mixer.reload))
    step("feed", feeders.feed).add_argument("instance", nargs="?", default=DEFAULT_NAME)
    step("sdr", feeders.feed_from_sdr)
    step("actions", sockets.actions)
    step("enrol", sockets.enrol)
    step("join", image.join)
    step("network-trial", image.network_trial)
    step("tunnel", image.tunnel)
    step("prove", image.prove)
    step("survey", image.survey)
    step("update", image.update).add_argument("instance")


def run(args: argparse.Namespace) -> int:
    try:
        return args.act(args) or 0
    except OSError as error:
        raise CommandError(f"cannot use {error.filename or 'a file'}: {describe(error)}") from None
