"""Finds, creates and reads the file that holds this machine's private key."""

import os
from pathlib import Path

from aismixer.config import secrets
from aismixer.config.faults import Place
from aismixer.config.one_key import configured_path
from aismixer.system.files import write_atomically
from aismixer.system.owned_files import locked_folder_of, owner_for
from aismixer.system.replacing import NewFile, replace_together
from aismixer.udpsec import keys


def private_key_file(config: Path) -> Path:
    named = configured_path(config, "private_key_file", "station_private_key")
    return named or config.parent / secrets.DEFAULT_PRIVATE_KEY


def write_new_key(path: Path) -> bytes:
    """Generate a private key, write it to `path`, and return its public key."""
    key = keys.generate()
    write_atomically(path, keys.private_pem(key), 0o600, owner_for(path))
    return keys.public_point(key)


def make_missing_key(config: Path) -> bytes | None:
    """Generate the key if its usual file is missing, and return its public key if so.

    A key that is missing at any other path is a mistake, which a new one would hide. The service's
    user owns the folder, so a link that appears there is not followed.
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
    """Return the public key of the private key in this file. Raises ConfigError."""
    return keys.public_point(keys.parse_private(secrets.read_private_key(path, Place())))


def own_key(config: Path) -> bytes:
    """This machine's public key, which is made if the usual one is missing. Raises ConfigError."""
    path = private_key_file(config)
    if path.absolute() == config.absolute().parent / secrets.DEFAULT_PRIVATE_KEY:
        make_missing_key(config)
    return public_key_in(path)
