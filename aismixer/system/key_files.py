"""Writes this machine's key and a hub's list of stations, with the right owners and modes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from aismixer.config import secrets, service_account, station_list
from aismixer.config.document import parse_document, read_document, read_file
from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.config.one_key import configured_path
from aismixer.system.files import locked_folder, write_atomically
from aismixer.system.replacing import NewFile, replace_together
from aismixer.udpsec import keys


class CannotEditSafely(ConfigError):
    """The list of stations is valid, but its layout is beyond us."""


def private_key_file(config: Path) -> Path:
    named = configured_path(config, "private_key_file", "station_private_key")
    return named or config.parent / secrets.DEFAULT_PRIVATE_KEY


def stations_file(config: Path) -> Path:
    named = configured_path(config, "authorized_keys_file")
    return named or config.parent / secrets.DEFAULT_AUTHORIZED_KEYS


def owner_for(path: Path) -> tuple[int, int] | None:
    """Return the user and group that should own a new file, or None if we are not root.

    The installed service's files belong to its account. Any other file gets its folder's owner.
    """
    if os.geteuid() != 0:
        return None
    if service := service_account(path):
        return service.pw_uid, service.pw_gid
    folder = next(parent for parent in path.absolute().parents if parent.exists()).stat()
    return folder.st_uid, folder.st_gid


def make_folder_of(path: Path) -> None:
    if not path.parent.exists():
        owner = owner_for(path)
        path.parent.parent.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(0o750, exist_ok=True)
        if owner:
            os.chown(path.parent, *owner)


@contextmanager
def locked_folder_of(path: Path) -> Iterator[None]:
    """Create the file's folder if need be, and lock it against our other commands."""
    make_folder_of(path)
    with locked_folder(path.parent):
        yield


def rewrite(path: Path, data: bytes, mode_if_new: int) -> None:
    """Write a file atomically. One that exists keeps its owner and its mode."""
    mode, owner = mode_if_new, owner_for(path)
    with suppress(FileNotFoundError):
        status = path.stat()
        mode, owner = stat.S_IMODE(status.st_mode), owner and (status.st_uid, status.st_gid)
    make_folder_of(path)
    write_atomically(path, data, mode, owner)


def write_new_key(path: Path) -> bytes:
    """Gives its public key."""
    key = keys.generate()
    write_atomically(path, keys.private_pem(key), 0o600, owner_for(path))
    return keys.public_point(key)


def make_missing_key(config: Path) -> bytes | None:
    """Gives the public key, if one has been made.

    It is made only at the usual path. A key that is missing elsewhere is a mistake, which a new one
    would hide. The service's user owns the folder, so a link that appears there is not followed.
    """
    path = config.parent / secrets.DEFAULT_PRIVATE_KEY
    if os.path.lexists(path):
        return None
    with locked_folder_of(path):
        if os.path.lexists(path):
            return None
        key = keys.generate()
        replace_together({path: NewFile(keys.private_pem(key), 0o600, owner_for(path))})
    return keys.public_point(key)


def public_key_in(path: Path) -> bytes:
    """Raises ConfigError."""
    return keys.public_point(keys.parse_private(secrets.read_private_key(path, Place())))


def own_key(config: Path) -> bytes:
    """This machine's public key, which is made if the usual one is missing. Raises ConfigError."""
    path = private_key_file(config)
    if path.absolute() == config.absolute().parent / secrets.DEFAULT_PRIVATE_KEY:
        make_missing_key(config)
    return public_key_in(path)


def read_stations(path: Path) -> dict[str, bytes]:
    return secrets.read_stations(read_document(path)) if secrets.may_exist(path) else {}


def edit_stations(path: Path, name: str, key: bytes | None) -> None:
    """Add a station, or with no key remove it, and keep the comments. Hold the folder's lock.

    The file is written only if the new text parses to exactly the stations that are meant.
    """
    data = read_file(path) if path.exists() else b""
    stations = secrets.read_stations(parse_document(data, path))
    encoding = yaml.reader.Reader(data).encoding or "utf-8"
    if key:
        stations[name] = key
        text = station_list.with_station(data.decode(encoding), name, keys.as_text(key))
    else:
        stations.pop(name, None)
        text = station_list.without_station(data.decode(encoding), name)
    with suppress(ConfigError):
        if secrets.read_stations(parse_document(text.encode(encoding), path)) == stations:
            rewrite(path, text.encode(encoding), 0o640)
            return
    message = f"{path} is laid out in a way that cannot be edited safely; edit it by hand"
    raise CannotEditSafely(Fault(Place(), message))
