"""Creates the keys that are unique to one card: the station key and the SSH host key."""

import base64
import hashlib
import os
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from aismixer.config.secrets import DEFAULT_PRIVATE_KEY
from aismixer.system.files import write_atomically
from aismixer.udpsec import keys

Owner = tuple[int, int]
HOST_KEY = "ssh_host_ed25519_key"


def ensure_station_key(config_folder: Path, owner: Owner) -> None:
    """Generate the station's private key, unless it already has one."""
    if not os.path.lexists(config_folder / DEFAULT_PRIVATE_KEY):
        save_station_key(config_folder, keys.generate(), owner)


def save_station_key(config_folder: Path, key: keys.PrivateKey, owner: Owner) -> None:
    path = config_folder / DEFAULT_PRIVATE_KEY
    path.parent.mkdir(0o750, exist_ok=True)
    os.chown(path.parent, *owner)
    write_atomically(path, keys.private_pem(key), 0o600, owner)


def ensure_host_key(folder: Path) -> str:
    """Generate the SSH host key if it is missing or damaged.

    Returns the key's fingerprint, in the form that ssh shows.
    """
    path = folder / HOST_KEY
    try:
        key = serialization.load_ssh_private_key(path.read_bytes(), None)
    except (FileNotFoundError, ValueError):
        key = Ed25519PrivateKey.generate()
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, serialization.NoEncryption())
        write_atomically(path, pem, 0o600)
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    digest = hashlib.sha256(base64.b64decode(public.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"
