"""Reads and edits authorized_keys.yaml, a hub's list of stations and their public keys.

Edits keep the file's comments. Their caller must hold the lock of the file's folder.
"""

from contextlib import suppress
from pathlib import Path

import yaml

from aismixer.config import secrets, station_list
from aismixer.config.document import may_exist, parse_document, read_document, read_file
from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.config.one_key import configured_path
from aismixer.system import owned_files
from aismixer.udpsec import keys


class CannotEditSafely(ConfigError):
    """The file is valid, but is laid out in a way that our edits cannot handle."""


def path_for(config: Path) -> Path:
    """Return the file that this config uses, even if the rest of the config has faults."""
    named = configured_path(config, "authorized_keys_file")
    return named or config.parent / secrets.DEFAULT_AUTHORIZED_KEYS


def read(path: Path) -> dict[str, bytes]:
    """Return each station's public key by its name. A missing file lists no station."""
    return secrets.read_stations(read_document(path)) if may_exist(path) else {}


def add(path: Path, name: str, key: bytes) -> None:
    _edit(path, name, key)


def remove(path: Path, name: str) -> None:
    _edit(path, name, None)


def _edit(path: Path, name: str, key: bytes | None) -> None:
    """The file is written only if the new text parses to exactly the stations that are meant."""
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
            owned_files.rewrite(path, text.encode(encoding), 0o640)
            return
    message = f"{path} is laid out in a way that cannot be edited safely; edit it by hand"
    raise CannotEditSafely(Fault(Place(), message))
