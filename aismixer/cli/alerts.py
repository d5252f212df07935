"""Try the URLs that alerts are sent to."""

import argparse
import asyncio
import socket
from collections.abc import Sequence
from pathlib import Path

from aismixer.alerts import wording
from aismixer.alerts.delivery import deliver
from aismixer.alerts.notices import Notice
from aismixer.cli.common import EXIT_CONFIG, EXIT_FAILURE, CommandError
from aismixer.cli.terminal import GREEN, RED, coloured, wrapped
from aismixer.config.alerts import AlertUrl
from aismixer.config.load import load
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    summary = "send a trial alert to each URL, and exit 0 only if all of them take it"
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    test = actions.add_parser("test", help=summary, description=summary)
    test.add_argument("--config", type=Path, default=argparse.SUPPRESS, metavar="FILE")


def run(args: argparse.Namespace) -> int:
    config = load(args.config).config
    if config.alerts is None:
        fix = "add the line 'alerts: {}', and put one Apprise URL a line in keys/alert-urls"
        raise CommandError(f"{args.config} has no alerts; {fix}", EXIT_CONFIG)
    name, urls = wording.mixer_name(config.station_id, socket.gethostname()), config.alerts.urls
    sent = asyncio.run(_try_each(urls, wording.trial_notice(name, SYSTEM_CLOCK.time())))
    print()
    print(wrapped(f"Sent to {sent} of {counted(len(urls), 'URL')} in {config.alerts.urls_file}."))
    return 0 if sent == len(urls) else EXIT_FAILURE


async def _try_each(urls: Sequence[AlertUrl], notice: Notice) -> int:
    """Print how each one goes, and give how many went well."""
    sent = 0
    for url in urls:
        outcome = await deliver(url, notice)
        if outcome.is_good:
            sent += 1
            print(coloured(f"ok     sent to the URL on {url.label}", GREEN), flush=True)
        else:
            reason = outcome.reason(url)
            print(coloured(wrapped(reason.text, "FAULT  "), RED))
            print(wrapped(reason.fix, "       fix: "), flush=True)
    return sent
