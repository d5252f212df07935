"""Limits the paths that a config may name when it comes from the set-up page.

Root reads that config again at every reload, without these limits. So a path is judged as it is
written, and must stay harmless whatever the relay's user later puts in `keys/`.
"""

import re
from contextlib import suppress
from pathlib import Path

from aismixer.actions.settings_folder import SettingsFolder
from aismixer.config.control import DEFAULT_SOCKET
from aismixer.config.document import Node
from aismixer.config.faults import ConfigError, Fault, Faults
from aismixer.config.load import load
from aismixer.config.path_policy import path_policy
from aismixer.config.storage import default_state_dir
from aismixer.system import authorized_keys

_SERIAL_PORT = re.compile(
    r"/dev/((tty[A-Za-z]+|serial|rfcomm)[0-9]+|(serial/by-id|serial/by-path|aismixer)/[^/.][^/]*)"
)
_OPENED_OR_WRITTEN = ("state_dir", "socket_path", "port")
_QUOTED_IN_FAULTS = ("authorized_keys_file", "udp_alias_map_file")
"""A fault in such a file quotes it, so it must be where the relay's user cannot put a link."""
_PUBLIC_KEYS = ("pubkey", "remote_public_key", "aismixer_public_key")


def paths_named(config: Path) -> set[tuple[str, Path]]:
    """Each path that the settings name now, with its key, as far as they can be read."""
    named = set()

    def note(node: Node, path: Path) -> Path:
        named.add((node.name, path))
        return path

    with path_policy(note):
        with suppress(ConfigError):
            load(config)
        with suppress(ConfigError):
            authorized_keys.read(authorized_keys.path_for(config))
    return named


class AllowedPaths:
    """The path policy for a config that is being checked in `copy`, a copy of the settings.

    It allows the settings' own files, serial ports, and any path that the config names already,
    since someone with a shell must have put that there.
    """

    def __init__(self, folder: SettingsFolder, copy: Path) -> None:
        self._folder, self._copy = folder, copy
        self._already_allowed = paths_named(folder.config) | {
            ("socket_path", DEFAULT_SOCKET),
            ("state_dir", default_state_dir(folder.path)),
        }
        self.files_named: set[str] = set()
        self.refusals = Faults()

    def __call__(self, node: Node, path: Path) -> Path:
        home, key = self._folder.path, node.name
        real = home / path.relative_to(self._copy) if path.is_relative_to(self._copy) else path
        name = str(real.relative_to(home)) if real.is_relative_to(home) else ""
        if self._may_name_file(key, name):
            self.files_named.add(name)
            return self._copy / name
        is_serial_port = key == "port" and _SERIAL_PORT.fullmatch(str(real))
        if is_serial_port or (key, real) in self._already_allowed:
            return real
        if key in _PUBLIC_KEYS and name and "." not in name:
            return self._copy / "no such file"  # It is then reported as a mistyped key.
        message = f"{key} names a place that this page may not use; {_advice(key)}"
        refusal = Fault(node.place, f"{message}, or edit the config with a shell")
        if refusal not in self.refusals:
            self.refusals.append(refusal)
        raise ConfigError(refusal)

    def _may_name_file(self, key: str, name: str) -> bool:
        if key in _OPENED_OR_WRITTEN or name == self._folder.config.name:
            return False
        return self._folder.is_ours(name) and not (key in _QUOTED_IN_FAULTS and "/" in name)


def _advice(key: str) -> str:
    if key == "port":
        return "use a serial port in /dev"
    if key in _OPENED_OR_WRITTEN:
        return "leave it out"
    return f"use a file {'beside the config' if key in _QUOTED_IN_FAULTS else 'in keys/'}"
