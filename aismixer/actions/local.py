"""Carries the actions out in this process, with whatever rights it has."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from aismixer.actions import backups
from aismixer.actions.changes import Changes
from aismixer.actions.credentials import CredentialFiles
from aismixer.actions.mixer_link import MixerLink
from aismixer.actions.protocol import (
    ActionFailed,
    Actions,
    Credentials,
    MachineSettings,
    Problem,
    Saved,
    Settings,
    StationList,
    TunnelState,
    UpdateState,
)
from aismixer.actions.secret_files import secret_files
from aismixer.actions.settings_folder import SettingsFolder
from aismixer.actions.stations import Stations
from aismixer.actions.support_bundle import support_bundle
from aismixer.actions.undo_record import digest_of
from aismixer.clock import Clock
from aismixer.config.document import read_file
from aismixer.config.faults import ConfigError
from aismixer.config.serial_devices import attached_ports
from aismixer.doctor.checks import examine
from aismixer.doctor.finding import Finding
from aismixer.health.report import Report
from aismixer.net.sockets import describe
from aismixer.system import key_files
from aismixer.system.files import sudo_hint
from aismixer.system.page_secrets import OWN_FOLDER
from aismixer.udpsec import keys

if TYPE_CHECKING:
    from aismixer.actions.machine import ImageMachine
    from aismixer.actions.tunnel import ImageTunnel
    from aismixer.actions.updates import ImageUpdates

T = TypeVar("T")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ActionFailed(str(error)) from None
    except OSError as error:
        raise ActionFailed(
            f"cannot use {error.filename or 'a file'}: {describe(error)}{sudo_hint(error)}"
        ) from None


class LocalActions(Actions):
    """Hands each action to the module that carries it out, and words the errors that come back.

    Only the Pi image has a `machine`. Only one with two slots has `updates` and a `tunnel`.
    """

    def __init__(
        self,
        config: Path,
        clock: Clock,
        machine: "ImageMachine | None" = None,
        updates: "ImageUpdates | None" = None,
        tunnel: "ImageTunnel | None" = None,
    ) -> None:
        self._folder = SettingsFolder(config)
        self._config = self._folder.config
        self._mixer = MixerLink(self._config)
        self._changes = Changes(self._folder, self._mixer)
        self._stations = Stations(self._config, clock)
        self._credentials = CredentialFiles(self._folder.path / OWN_FOLDER)
        self._machine, self._updates, self._tunnel = machine, updates, tunnel

    @_explained()
    def settings(self) -> Settings:
        data, public_key = read_file(self._config), None
        with suppress(ConfigError):
            public_key = keys.as_text(
                key_files.public_key_in(key_files.private_key_file(self._config))
            )
        is_utf_16 = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        return Settings(
            text=data.decode("utf-16" if is_utf_16 else "utf-8", "replace"),
            digest=digest_of(data),
            can_undo=self._changes.can_undo(),
            public_key=public_key,
            is_appliance=self._machine is not None,
            has_slots=self._updates is not None,
        )

    @_explained()
    def check(self, text: str, secrets: Mapping[str, str]) -> list[Problem]:
        return self._changes.check(self._files_of(text, secrets))

    @_explained()
    def save(self, text: str, digest: str, secrets: Mapping[str, str]) -> Saved:
        return self._changes.save(self._files_of(text, secrets), digest)

    @_explained()
    def undo(self, digest: str) -> Saved:
        return self._changes.undo(digest)

    @_explained()
    def own_key(self) -> str:
        return keys.as_text(key_files.own_key(self._config))

    def report(self) -> Report | None:
        return self._mixer.report()

    def serial_ports(self) -> list[str]:
        return [str(path) for path in attached_ports()]

    @_explained()
    def stations(self) -> StationList:
        return self._stations.listing()

    @_explained()
    def invite(self, name: str, host: str, port: int) -> str:
        return self._stations.invite(name, host, port)

    @_explained()
    def cancel_invitation(self, name: str) -> None:
        self._stations.cancel_invitation(name)

    @_explained()
    def revoke(self, name: str) -> None:
        self._stations.revoke(name)

    @_explained()
    def recent_log(self) -> list[str]:
        return self._mixer.recent_log()

    @_explained()
    def findings(self) -> list[Finding]:
        return list(examine(self._config))

    @_explained()
    def backup(self) -> bytes:
        return backups.pack_backup(self._folder.files(), self._config.name)

    @_explained()
    def restore(self, backup: bytes) -> Saved:
        saved = self._changes.restore(backups.unpack_backup(backup, self._config.name))
        saved.warnings.extend(self._stations.after_restore())
        return saved

    @_explained()
    def support_bundle(self) -> bytes:
        return support_bundle(self._folder, self.findings(), self.recent_log(), self.report())

    @_explained()
    def credentials(self) -> Credentials:
        return self._credentials.read()

    @_explained()
    def set_password_hash(self, password_hash: str) -> None:
        self._credentials.set_password_hash(password_hash)

    @_explained()
    def machine(self) -> MachineSettings:
        return _on_image(self._machine).settings()

    @_explained()
    def change_machine(self, values: Mapping[str, str]) -> MachineSettings:
        return _on_image(self._machine).change(values)

    @_explained()
    def confirm_machine(self) -> None:
        _on_image(self._machine).confirm()

    @_explained()
    def reboot(self) -> None:
        _on_image(self._machine).reboot()

    @_explained()
    def updates(self) -> UpdateState:
        return _with_slots(self._updates).state()

    @_explained()
    def change_updates(self, values: Mapping[str, str]) -> None:
        _with_slots(self._updates).change(values)

    @_explained()
    def upload_bundle(self, offset: int, data: bytes) -> None:
        _with_slots(self._updates).upload_bundle(offset, data)

    @_explained()
    def start_update(self, source: str) -> None:
        _with_slots(self._updates).start(source)

    @_explained()
    def tunnel(self) -> TunnelState | None:
        return _with_slots(self._tunnel).state()

    @_explained()
    def change_tunnel(self, text: str) -> None:
        _with_slots(self._tunnel).change(text)

    def _files_of(self, text: str, secrets: Mapping[str, str]) -> dict[str, bytes]:
        return {**secret_files(secrets), self._config.name: text.encode(errors="replace")}


def _on_image(part: T | None) -> T:
    if part is None:
        raise ActionFailed("only the Pi image's network can be set up from this page")
    return part


def _with_slots(part: T | None) -> T:
    if part is None:
        raise ActionFailed("only a Pi image that has two slots takes updates and a tunnel")
    return part
