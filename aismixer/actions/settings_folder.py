"""The files of the settings, and how a set of changes to them is checked and then written.

Changes are tried on a copy of the folder, so that a fault leaves the real one as it was.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from aismixer.actions.protocol import Problem, Rejected
from aismixer.config.document import MAX_FILE_BYTES, Node
from aismixer.config.faults import ConfigError, Fault
from aismixer.config.fence import fenced
from aismixer.config.load import load
from aismixer.config.secrets import DEFAULT_PRIVATE_KEY
from aismixer.system import key_files

Files = Mapping[str, bytes]
"""Each file's content, by its path within the folder."""

OWN_FOLDER = "admin"
"""The set-up page's own files are here. No config may name them, and no backup has them."""
MAX_FILES = 256
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_. -]{0,99}"
_SETTINGS_FILE = re.compile(rf"{_NAME}\.(yaml|json|pem|crt)|keys/{_NAME}|feeders/{_NAME}\.yaml")
_SERIAL_PORT = re.compile(
    r"/dev/(tty[A-Za-z]+[0-9]+|serial[0-9]|serial/by-(id|path)/[^/]+|aismixer/[^/]+)"
)


def is_settings_file(name: str) -> bool:
    return _SETTINGS_FILE.fullmatch(name) is not None


class SettingsFolder:
    """The folder that holds a config. Its methods block, and may raise OSError."""

    def __init__(self, config: Path) -> None:
        self.config = config.absolute()
        self.path = self.config.parent

    def files(self) -> dict[str, bytes]:
        """The config and the files that go with it. A link is not followed."""
        paths = (
            path
            for part in ("", "keys", "feeders")
            for path in sorted((self.path / part).glob("*"))
        )
        names = (str(path.relative_to(self.path)) for path in paths if path.is_file())
        ours = [name for name in names if self._is_ours(name)][:MAX_FILES]
        return {name: self._read(name) for name in ours}

    def check(self, changes: Files) -> list[Problem]:
        """The warnings about the settings as they would be with these changes. Raises Rejected."""
        files = self.files()
        named_already = set(self._paths_named())
        with TemporaryDirectory(prefix="aismixer-") as scratch:
            copy = Path(scratch).resolve()
            for name, data in {**files, **changes}.items():
                (copy / name).parent.mkdir(exist_ok=True)
                (copy / name).write_bytes(data)
            if not (copy / DEFAULT_PRIVATE_KEY).exists():  # Saving makes one, if one is needed.
                (copy / DEFAULT_PRIVATE_KEY).parent.mkdir(exist_ok=True)
                key_files.write_new_key(copy / DEFAULT_PRIVATE_KEY)
            try:
                with fenced(lambda node, path: self._in_copy(copy, named_already, node, path)):
                    return _problems(load(copy / self.config.name).warnings, copy)
            except ConfigError as error:
                raise Rejected(_problems(error.faults, copy)) from None

    def write(self, changes: Files) -> None:
        """The config goes last, so that no power cut leaves it naming a missing file."""
        for name in changes:
            if not self._is_ours(name):
                raise Rejected(
                    [Problem(name, None, f"{name} is not one of the settings' own files")]
                )
        for name in sorted(changes, key=lambda name: name == self.config.name):
            mode = (
                0o600 if name.startswith("keys/") else 0o644 if name == self.config.name else 0o640
            )
            key_files.rewrite(self.path / name, changes[name], mode)

    def _is_ours(self, name: str) -> bool:
        if name == self.config.name:
            return True
        return is_settings_file(name) and (self.path / name).resolve() == self.path.resolve() / name

    def _read(self, name: str) -> bytes:
        with (self.path / name).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)

    def _paths_named(self) -> Iterator[tuple[str, Path]]:
        """Each path that the settings name now, with its key. Someone with a shell chose it."""
        named: list[tuple[str, Path]] = []

        def note(node: Node, path: Path) -> Path:
            named.append((node.name, Path(os.path.normpath(path))))
            return path

        with suppress(ConfigError), fenced(note):
            load(self.config)
        yield from named

    def _in_copy(
        self, copy: Path, named_already: set[tuple[str, Path]], node: Node, path: Path
    ) -> Path:
        real = Path(
            os.path.normpath(
                self.path / path.relative_to(copy) if path.is_relative_to(copy) else path
            )
        )
        name = str(real.relative_to(self.path)) if real.is_relative_to(self.path) else ""
        if self._is_ours(name) and node.name not in _NAME_A_PLACE:
            return copy / name
        is_serial_port = node.name == "port" and _SERIAL_PORT.fullmatch(str(real))
        if is_serial_port or (node.name, real) in named_already:
            return real
        fix = "use a file in keys/, or edit the config with a shell"
        node.refuse(f"{node.name} names a place that this page may not use; {fix}")


_NAME_A_PLACE = ("state_dir", "socket_path", "port")
"""These keys name something that is written to or opened, and never a file of the settings."""


def _problems(faults: Iterable[Fault], copy: Path) -> list[Problem]:
    def relative(text: str) -> str:
        return text.replace(f"{copy}/", "")

    return [Problem(relative(f.place.file), f.place.line, relative(f.message)) for f in faults]
