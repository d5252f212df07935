"""Reads keys and the files that hold them. `cryptography` is imported only when a key is read."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from aismixer.config import values
from aismixer.config.document import Node, may_exist, read_file
from aismixer.config.faults import ConfigError, Fault, Faults, Place
from aismixer.config.section import Section

DEFAULT_PRIVATE_KEY = Path("keys/aismixer_private.pem")
DEFAULT_AUTHORIZED_KEYS = Path("authorized_keys.yaml")
MAX_SECRET = 4096
_BASE64_KEY = re.compile(r"A[A-Za-z0-9+/]{43}")
_KEYS_SHOW_HINT = "use what `aismixer keys show` prints on the other machine"


def public_key(node: Node) -> bytes:
    """Read a public key, given directly or as a file's path, and return its compressed point."""
    from aismixer.udpsec import keys

    typed = node.value if isinstance(node.value, str) else values.text(node)
    data = typed.encode(errors="replace")
    if "-----BEGIN" not in typed and not _BASE64_KEY.fullmatch(typed):
        path = values.path(node)
        if may_exist(path) or "." in typed:  # Base64 has no dots, so this must be a path.
            data = read_file(path, node.place)
    try:
        return keys.parse_public(data)
    except ValueError as error:
        node.refuse(f"{node.name} is no public key: {error}; {_KEYS_SHOW_HINT}")


PublicKey = Annotated[bytes, public_key]


def read_private_key(path: Path, named_at: Place) -> bytes:
    """Return the key's PEM text, having checked that it parses. Errors point to `named_at`."""
    from aismixer.udpsec import keys

    if not may_exist(path):
        message = f"this needs the machine's key, {path}; make it with `aismixer keys init`"
        raise ConfigError(Fault(named_at, message))
    pem = read_file(path, named_at)
    try:
        keys.parse_private(pem)
    except ValueError as error:
        fix = "restore it, or make a new one with `aismixer keys init --force`"
        raise ConfigError(Fault(named_at, f"cannot use {path}: {error}; {fix}")) from None
    return pem


@dataclass(frozen=True, kw_only=True)
class _Client(Section):
    name: values.StationName
    pubkey: PublicKey


@dataclass(frozen=True, kw_only=True)
class _Clients(Section):
    authorized_clients: tuple[_Client, ...] = ()


def read_stations(root: Node) -> dict[str, bytes]:
    """Return each authorised station's public key, by name, from authorized_keys.yaml."""
    first: dict[str, _Client] = {}
    faults = Faults()
    for client in _Clients.read(root).authorized_clients:
        if first.setdefault(client.name, client) is not client:
            line = first[client.name].place().line
            faults.add(client.place(), f"'{client.name}' is already on line {line}; keep one")
    faults.raise_any()
    return {name: client.pubkey for name, client in first.items()}


def read_secret_line(node: Node, what: str) -> str:
    """Return the one line of the file that the node names. Errors call it `what`, unquoted."""
    path = values.path(node)
    secret = read_file(path, node.place).decode("utf-8-sig", "replace").rstrip("\r\n")
    if not 0 < len(secret) <= MAX_SECRET or not secret.isprintable() or "\ufffd" in secret:
        node.refuse(f"{path} must hold the {what} alone; save it on one line, as UTF-8")
    return secret


def _secret_line(node: Node) -> str:
    return read_secret_line(node, "password")


def _certificates(node: Node) -> str:
    path = values.path(node)
    pem = read_file(path, node.place).decode("ascii", "ignore")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (OSError, ValueError):
        node.refuse(f"{path} holds no certificate; use the server's CA certificate, in PEM form")
    return pem


# A key of either type names a file, but holds the file's text, so that a reload notices a change.
SecretLine = Annotated[str, _secret_line]
Certificates = Annotated[str, _certificates]
