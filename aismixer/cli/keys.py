"""Manage this machine's identity key, and the stations that may send to it."""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aismixer.cli.common import EXIT_USAGE, CommandError, host_port
from aismixer.config import secrets, values
from aismixer.config.document import from_text, read_document
from aismixer.config.faults import ConfigError, suggest
from aismixer.joining.invitations import CannotInvite, Invitations
from aismixer.net.sockets import describe
from aismixer.system import authorized_keys, key_files, owned_files
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.files import sudo_hint
from aismixer.text import age
from aismixer.udpsec import keys

_LONGEST_INVITATION = 365 * 86_400
_WHEN = "A running hub applies this within 5 s."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(
        name: str, act: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=summary)
        sub.add_argument("--config", type=Path, default=argparse.SUPPRESS, metavar="FILE")
        sub.set_defaults(act=act)
        return sub

    init = action("init", _init, "make this machine's key")
    init.add_argument("--force", action="store_true", help="replace a key that is already there")
    show = action("show", _show, "print this machine's public key")
    show.add_argument("--pem", action="store_true", help="print it as PEM")
    action("list", _list, "list the authorised stations")
    authorize = action("authorize", _authorize, "let a station send to this hub")
    authorize.add_argument("name", metavar="NAME", help="the station's station_id")
    authorize.add_argument("key", metavar="KEY", help="its public key, or a file that holds it")
    action("revoke", _revoke, "shut a station out").add_argument("name", metavar="NAME")
    invite = action("invite", _invite, "print a one-time code by which a station joins this hub")
    invite.add_argument("name", metavar="NAME", help="the name that the station is to have")
    invite.add_argument(
        "--hub", required=True, type=host_port, metavar="HOST:PORT", help="where it can reach us"
    )
    invite.add_argument("--expires", default="7d", metavar="TIME", help="(%(default)s)")
    action("invitations", _invitations, "list the open invitations")
    action("cancel", _cancel, "cancel an invitation").add_argument("name", metavar="NAME")


def run(args: argparse.Namespace) -> int:
    try:
        args.act(args)
    except authorized_keys.CannotEditSafely as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(
            f"cannot write {error.filename or 'the file'}: {describe(error)}{sudo_hint(error)}"
        ) from None
    return 0


def _init(args: argparse.Namespace) -> None:
    path = key_files.private_key_file(args.config)
    with owned_files.locked_folder_of(path):
        if path.exists() and not args.force:
            fix = "--force replaces it, and every peer then needs the new public key"
            raise CommandError(f"{path} already exists; {fix}")
        point = key_files.write_new_key(path)
    print(f"Wrote {path}. Its public key is:", file=sys.stderr)
    _print_public(point)


def _show(args: argparse.Namespace) -> None:
    try:
        point = key_files.public_key_in(key_files.private_key_file(args.config))
    except ConfigError as error:
        raise CommandError(str(error)) from None
    if args.pem:
        print(keys.public_pem(point).decode(), end="")
    else:
        _print_public(point)


def _print_public(point: bytes) -> None:
    """Print the key alone on standard output, for scripts. Instructions go to standard error."""
    key = keys.as_text(point)
    print(key, flush=True)
    if sys.stdout.isatty():
        print(
            "\nIf this is a station, run on its hub, with the station_id for NAME:\n"
            f"  sudo aismixer keys authorize NAME {key}\n"
            "If this is a hub, put in each station's uplink or udpsec forwarder:\n"
            f"  remote_public_key: {key}",
            file=sys.stderr,
        )


def _list(args: argparse.Namespace) -> None:
    path = authorized_keys.path_for(args.config)
    stations = authorized_keys.read(path)
    width = max(map(len, stations), default=0)
    for name, point in stations.items():
        print(f"{name:<{width}}  {keys.as_text(point)}")
    if not stations:
        print(f"{path} lists no station.", file=sys.stderr)


def _authorize(args: argparse.Namespace) -> None:
    try:
        name = values.station_name(from_text(args.name, "NAME"))
        point = secrets.public_key(from_text(args.key, "KEY"))
    except ConfigError as error:
        raise CommandError(str(error), EXIT_USAGE) from None
    path = authorized_keys.path_for(args.config)
    with owned_files.locked_folder_of(path):
        if name in authorized_keys.read(path):
            raise CommandError(f"'{name}' is already authorised; revoke it first to change its key")
        authorized_keys.add(path, name, point)
    print(f"Authorised '{name}' in {path}. {_WHEN}")


def _revoke(args: argparse.Namespace) -> None:
    path = authorized_keys.path_for(args.config)
    if not Invitations(path).revoke(args.name):
        stations = authorized_keys.read(path)
        fix = suggest(args.name, stations) if stations else "no station is"
        raise CommandError(f"'{args.name}' is not authorised; {fix}")
    print(f"Revoked '{args.name}' in {path}. {_WHEN}")


def _invite(args: argparse.Namespace) -> None:
    try:
        name = values.station_name(from_text(args.name, "NAME"))
        life = values.duration(1, _LONGEST_INVITATION)(from_text(args.expires, "--expires"))
    except ConfigError as error:
        raise CommandError(str(error), EXIT_USAGE) from None
    invitations, now = Invitations(authorized_keys.path_for(args.config)), SYSTEM_CLOCK.time()
    try:
        code = invitations.invite(name, args.hub, key_files.own_key(args.config), now, life)
    except CannotInvite as error:
        raise CommandError(str(error)) from None
    print(code.as_text(), flush=True)
    how = "On the station, paste it into the set-up page, or run: sudo aismixer join CODE"
    print(f"This code works once, for {age(life)}. {how}", file=sys.stderr)
    if not _has_uplink_port(args.config):
        fix = f"uplink_inputs: [{{listen_ip: 0.0.0.0, listen_port: {args.hub[1]}}}]"
        print(
            f"But {args.config} takes no uplinks yet. Add this, and reload:\n{fix}", file=sys.stderr
        )


def _has_uplink_port(config: Path) -> bool:
    """A config that cannot be read gets the benefit of the doubt, as `check` has more to say."""
    with suppress(ConfigError):
        node = read_document(config).entries().get("uplink_inputs")
        return node is not None and bool(node.value)
    return True


def _invitations(args: argparse.Namespace) -> None:
    now = SYSTEM_CLOCK.time()
    invited = Invitations(authorized_keys.path_for(args.config)).open_ones(now)
    width = max((len(each.name) for each in invited), default=0)
    for each in invited:
        print(f"{each.name:<{width}}  expires in {age(each.expires - now)}")
    if not invited:
        print("No invitation is open.", file=sys.stderr)


def _cancel(args: argparse.Namespace) -> None:
    if not Invitations(authorized_keys.path_for(args.config)).cancel(
        args.name, SYSTEM_CLOCK.time()
    ):
        raise CommandError(f"'{args.name}' has no open invitation; see `aismixer keys invitations`")
    print(f"Cancelled the invitation for '{args.name}'.")
