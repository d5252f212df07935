"""Manage this machine's identity key, and the stations that may send to it."""

import argparse
import fcntl
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

import yaml

from aismixer.cli.common import EXIT_USAGE, CommandError, argument_node
from aismixer.config import secrets, service_account, station_list, values
from aismixer.config.document import parse_document, read_document, read_file
from aismixer.config.faults import ConfigError, Place, suggest
from aismixer.config.one_key import configured_path
from aismixer.config.secrets import may_exist
from aismixer.net.sockets import describe
from aismixer.system.files import write_atomically
from aismixer.udpsec import keys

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


def run(args: argparse.Namespace) -> int:
    try:
        args.act(args)
    except OSError as error:
        fix = "; use sudo" if isinstance(error, PermissionError) else ""
        raise CommandError(
            f"cannot write {error.filename or 'the file'}: {describe(error)}{fix}"
        ) from None
    return 0


def _private_key_file(config: Path) -> Path:
    named = configured_path(config, "private_key_file", "station_private_key")
    return named or config.parent / secrets.DEFAULT_PRIVATE_KEY


def _stations_file(config: Path) -> Path:
    named = configured_path(config, "authorized_keys_file")
    return named or config.parent / secrets.DEFAULT_AUTHORIZED_KEYS


def _owner_for(path: Path) -> tuple[int, int] | None:
    """Return the user and group that should own a new file, or None if we are not root.

    The installed service's files belong to its account. Any other file gets its folder's owner.
    """
    if os.geteuid() != 0:
        return None
    if service := service_account(path):
        return service.pw_uid, service.pw_gid
    folder = next(parent for parent in path.absolute().parents if parent.exists()).stat()
    return folder.st_uid, folder.st_gid


@contextmanager
def _locked_folder_of(path: Path) -> Iterator[None]:
    """Create the file's folder if need be, and lock it against other `aismixer keys` commands."""
    if not path.parent.exists():
        owner = _owner_for(path)
        path.parent.parent.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(0o750, exist_ok=True)
        if owner:
            os.chown(path.parent, *owner)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _init(args: argparse.Namespace) -> None:
    path = _private_key_file(args.config)
    with _locked_folder_of(path):
        if path.exists() and not args.force:
            fix = "--force replaces it, and every peer then needs the new public key"
            raise CommandError(f"{path} already exists; {fix}")
        key = keys.generate()
        write_atomically(path, keys.private_pem(key), 0o600, _owner_for(path))
    print(f"Wrote {path}. Its public key is:", file=sys.stderr)
    _print_public(keys.public_point(key))


def _show(args: argparse.Namespace) -> None:
    try:
        pem = secrets.read_private_key(_private_key_file(args.config), Place())
    except ConfigError as error:
        raise CommandError(str(error)) from None
    point = keys.public_point(keys.parse_private(pem))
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
    path = _stations_file(args.config)
    stations = secrets.read_stations(read_document(path)) if may_exist(path) else {}
    width = max(map(len, stations), default=0)
    for name, point in stations.items():
        print(f"{name:<{width}}  {keys.as_text(point)}")
    if not stations:
        print(f"{path} lists no station.", file=sys.stderr)


def _authorize(args: argparse.Namespace) -> None:
    try:
        name = get_args(values.StationName)[1](argument_node(args.name, "NAME"))
        point = secrets.public_key(argument_node(args.key, "KEY"))
    except ConfigError as error:
        raise CommandError(str(error), EXIT_USAGE) from None

    def add(text: str, stations: dict[str, bytes]) -> str:
        if name in stations:
            raise CommandError(f"'{name}' is already authorised; revoke it first to change its key")
        stations[name] = point
        return station_list.with_station(text, name, keys.as_text(point))

    path = _stations_file(args.config)
    _edit_stations(path, add)
    print(f"Authorised '{name}' in {path}. {_WHEN}")


def _revoke(args: argparse.Namespace) -> None:
    def remove(text: str, stations: dict[str, bytes]) -> str:
        if stations.pop(args.name, None) is None:
            fix = suggest(args.name, stations) if stations else "no station is"
            raise CommandError(f"'{args.name}' is not authorised; {fix}")
        return station_list.without_station(text, args.name)

    path = _stations_file(args.config)
    _edit_stations(path, remove)
    print(f"Revoked '{args.name}' in {path}. {_WHEN}")


def _edit_stations(path: Path, change: Callable[[str, dict[str, bytes]], str]) -> None:
    """Edit the list of authorised stations, keeping its comments, owner and mode.

    `change` takes the file's text and its stations. It updates the stations in place and returns
    the new text. The file is written only if the new text parses to exactly those stations.
    """
    with _locked_folder_of(path):
        data, mode, owner = b"", 0o640, _owner_for(path)
        if path.exists():
            data, status = read_file(path), path.stat()
            mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
        stations = secrets.read_stations(parse_document(data, path))
        encoding = yaml.reader.Reader(data).encoding or "utf-8"
        edited = change(data.decode(encoding), stations).encode(encoding)
        with suppress(ConfigError):
            if secrets.read_stations(parse_document(edited, path)) == stations:
                write_atomically(path, edited, mode, owner)
                return
    raise CommandError(f"{path} is laid out in a way that cannot be edited safely; edit it by hand")
