"""The `aismixer` command. It runs a subcommand and turns errors into messages and exit statuses."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from aismixer import __version__
from aismixer.cli.common import exit_status_of
from aismixer.config import DEFAULT_PATH

# Each subcommand is a module in this package, whose docstring is its help text. Only the chosen one
# is imported, which keeps the service small and quick to start.
VERBS = {
    "run": "run the mixer in the foreground",
    "check": "validate the config and the files that it names",
    "demo": "watch the mixer merge simulated receivers, on loopback",
    "mix": "merge, deduplicate and convert capture files",
    "replay": "send a capture file over UDP",
    "export": "write out what the archive has recorded",
    "feed": "pass a serial receiver's AIS on to a mixer or hub",
    "keys": "manage this machine's key and its authorised stations",
    "join": "join a hub with a one-time code",
    "admin": "run the set-up page, or set its password",
    "alerts": "send a trial alert",
    "firewall": "print the nftables rules that the config implies",
    "doctor": "find why nothing is flowing",
    "update": "install a new version of the Pi image, or go back",
    "unit": "take a step for the systemd units",
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    args = _parser(words[0] if words else "").parse_args(words)
    return exit_status_of(lambda: args.run(args))


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Build a parser that lists every subcommand, but knows the arguments of `chosen` only."""
    parser = argparse.ArgumentParser(
        prog="aismixer", description="Reassemble, deduplicate, tag, route and forward AIS NMEA."
    )
    parser.add_argument("--version", action="version", version=f"aismixer {__version__}")
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for name, summary in VERBS.items():
        verb = verbs.add_parser(name, help=summary)
        if name == chosen:
            module = import_module(f"aismixer.cli.{name}")
            verb.description = module.__doc__
            verb.add_argument(
                "--config",
                type=Path,
                default=getattr(module, "DEFAULT_CONFIG", DEFAULT_PATH),
                metavar="FILE",
                help=getattr(module, "CONFIG_HELP", "(%(default)s)"),
            )
            verb.set_defaults(run=module.run)
            if hasattr(module, "add_arguments"):
                module.add_arguments(verb)
    return parser
