"""Keys, and the files that hold them. `cryptography` is imported only if one is read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from aismixer.config import values
from aismixer.config.document import Node, read_file
from aismixer.config.faults import ConfigError, Fault, Faults, Place
from aismixer.config.section import Section

DEFAULT_PRIVATE_KEY = Path("keys/aismixer_private.pem")
DEFAULT_AUTHORIZED_KEYS = Path("authorized_keys.yaml")
_BASE64_KEY = re.compile(r"A[A-Za-z0-9+/]{43}")
_SHOW = "use what `aismixer keys show` prints on the other machine"


def is_present(path: Path) -> bool:
    """True as well where we may not look, so that reading it reports why."""
    try:
        return path.exists()
    except OSError:
        return True


def public_key(node: Node) -> bytes:
    """The key itself, or the path of a file that holds it."""
    from aismixer.udpsec import keys

    typed = node.value if isinstance(node.value, str) else values.text(node)
    data = typed.encode(errors="replace")
    if "-----BEGIN" not in typed and not _BASE64_KEY.fullmatch(typed):
        path = values.path(node)
        if is_present(path) or "." in typed:  # Base64 has no dots.
            data = read_file(path, node.place)
    try:
        return keys.parse_public(data)
    except ValueError as error:
        node.refuse(f"{node.name} is no public key: {error}; {_SHOW}")


PublicKey = Annotated[bytes, public_key]


def read_private_key(path: Path, named_at: Place) -> bytes:
    """Its PEM text, known to be sound."""
    from aismixer.udpsec import keys

    if not is_present(path):
        message = f"UDPSEC needs this machine's key, {path}; make it with `aismixer keys init`"
        raise ConfigError(Fault(named_at, message))
    pem = read_file(path, named_at)
    try:
        keys.parse_private(pem)
    except ValueError as error:
        mend = "restore it, or make a new one with `aismixer keys init --force`"
        raise ConfigError(Fault(named_at, f"cannot use {path}: {error}; {mend}")) from None
    return pem


@dataclass(frozen=True, kw_only=True)
class _Client(Section):
    name: values.StationName
    pubkey: PublicKey


@dataclass(frozen=True, kw_only=True)
class _Clients(Section):
    authorized_clients: tuple[_Client, ...] = ()


def read_stations(root: Node) -> dict[str, bytes]:
    """Each authorised station's public key, by name."""
    first: dict[str, _Client] = {}
    faults = Faults()
    for client in _Clients.read(root).authorized_clients:
        if first.setdefault(client.name, client) is not client:
            line = first[client.name].place().line
            faults.add(client.place(), f"'{client.name}' is already on line {line}; keep one")
    faults.raise_any()
    return {name: client.pubkey for name, client in first.items()}
