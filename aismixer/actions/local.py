"""Carries the actions out in this process, with whatever rights it has."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from aismixer.actions import backups
from aismixer.actions.allowed_paths import paths_named
from aismixer.actions.changes import Changes
from aismixer.actions.credentials import CredentialFiles
from aismixer.actions.mixer_link import MixerLink
from aismixer.actions.protocol import (
    ActionFailed,
    Actions,
    Credentials,
    Invitation,
    MachineSettings,
    Problem,
    Rejected,
    Saved,
    Settings,
    StationList,
    TunnelState,
    UpdateState,
)
from aismixer.actions.secret_files import secret_files
from aismixer.actions.settings_folder import SettingsFolder, read_plain_file
from aismixer.actions.support_bundle import support_bundle
from aismixer.actions.undo_record import digest_of
from aismixer.clock import Clock
from aismixer.config import values
from aismixer.config.document import Node, read_file
from aismixer.config.faults import ConfigError, Place
from aismixer.doctor.checks import examine
from aismixer.doctor.finding import Finding
from aismixer.health.report import Report
from aismixer.joining.invitations import CannotInvite, Invitations
from aismixer.net.sockets import describe
from aismixer.system import key_files
from aismixer.system.page_secrets import OWN_FOLDER
from aismixer.udpsec import keys

_NAME_A_SECRET = ("greeting_file", "password_file", "token_file", "urls_file")


class Machine(Protocol):
    """The Pi image's own settings. See `Actions` for what each method does."""

    def settings(self) -> MachineSettings: ...

    def change(self, values: Mapping[str, str]) -> MachineSettings: ...

    def confirm(self) -> None: ...

    def reboot(self) -> None: ...


class Upkeep(Protocol):
    """The updates and the tunnel of a Pi image that has two slots."""

    def updates(self) -> UpdateState: ...

    def change_updates(self, values: Mapping[str, str]) -> None: ...

    def upload_bundle(self, offset: int, data: bytes) -> None: ...

    def start_update(self, source: str) -> None: ...

    def tunnel(self) -> TunnelState | None: ...

    def change_tunnel(self, text: str) -> None: ...


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ActionFailed(str(error)) from None
    except OSError as error:
        fix = "; use sudo" if isinstance(error, PermissionError) else ""
        raise ActionFailed(
            f"cannot use {error.filename or 'a file'}: {describe(error)}{fix}"
        ) from None


class LocalActions(Actions):
    """The actions on one config. Only the Pi image has a `machine` and an `upkeep`."""

    def __init__(
        self,
        config: Path,
        clock: Clock,
        machine: Machine | None = None,
        upkeep: Upkeep | None = None,
    ) -> None:
        self._its_upkeep = upkeep
        self._folder, self._clock, self._its_machine = SettingsFolder(config), clock, machine
        self._config = self._folder.config
        self._mixer = MixerLink(self._config)
        self._changes = Changes(self._folder, self._mixer)
        self._credentials = CredentialFiles(self._folder.path / OWN_FOLDER)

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
            is_appliance=self._its_machine is not None,
            has_slots=self._its_upkeep is not None,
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
        lasting = sorted(Path("/dev/serial/by-id").glob("*"))
        others = sorted(Path("/dev").glob("tty[AU][CMS][ABM]*"))
        named = {path.resolve() for path in lasting}
        return [str(path) for path in (*lasting, *(each for each in others if each not in named))]

    @_explained()
    def stations(self) -> StationList:
        invited = self._invitations().open_ones(self._clock.time())
        authorised = key_files.read_stations(key_files.stations_file(self._config))
        return StationList(list(authorised), [Invitation(i.name, i.expires) for i in invited])

    @_explained()
    def invite(self, name: str, host: str, port: int) -> str:
        name, host, _ = _checked(
            name=(name, values.station_name),
            host=(host, values.host),
            port=(str(port), values.integer(1, 65535)),
        )
        try:
            own_key = key_files.own_key(self._config)
            return (
                self._invitations()
                .invite(name, (host, port), own_key, self._clock.time())
                .as_text()
            )
        except CannotInvite as error:
            raise Rejected([Problem("name", None, str(error))]) from None

    @_explained()
    def cancel_invitation(self, name: str) -> None:
        self._invitations().cancel(name, self._clock.time())

    @_explained()
    def revoke(self, name: str) -> None:
        self._invitations().revoke(name)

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
        invitations = self._invitations().path
        if invitations.exists():  # They were for the hub that this machine was before.
            invitations.unlink()
        stations = key_files.stations_file(self._config)
        if stations.parent != self._folder.path or stations.is_symlink():
            message = f"{stations} is not beside the config, so its stations may be the old ones"
            saved.warnings.append(Problem("", None, message))
        return saved

    @_explained()
    def support_bundle(self) -> bytes:
        findings = (
            f"{level:<6} {text}; {fix}".removesuffix("; ") for level, text, fix in self.findings()
        )
        texts = {
            "doctor.txt": "\n".join(findings) + "\n",
            "log.txt": "\n".join(self.recent_log()) + "\n",
        }
        files = self._folder.files()
        secrets = [data for name, data in files.items() if name.startswith("keys/")]
        for key, path in paths_named(self._config):
            if key in _NAME_A_SECRET:
                secrets.append(read_plain_file(path.resolve()) or b"")
        return support_bundle(files, self._config.name, secrets, texts, self.report())

    @_explained()
    def credentials(self) -> Credentials:
        return self._credentials.read()

    @_explained()
    def set_password_hash(self, password_hash: str) -> None:
        self._credentials.set_password_hash(password_hash)

    @_explained()
    def machine(self) -> MachineSettings:
        return self._machine().settings()

    @_explained()
    def change_machine(self, values: Mapping[str, str]) -> MachineSettings:
        return self._machine().change(values)

    @_explained()
    def confirm_machine(self) -> None:
        self._machine().confirm()

    @_explained()
    def reboot(self) -> None:
        self._machine().reboot()

    @_explained()
    def updates(self) -> UpdateState:
        return self._upkeep().updates()

    @_explained()
    def change_updates(self, values: Mapping[str, str]) -> None:
        self._upkeep().change_updates(values)

    @_explained()
    def upload_bundle(self, offset: int, data: bytes) -> None:
        self._upkeep().upload_bundle(offset, data)

    @_explained()
    def start_update(self, source: str) -> None:
        self._upkeep().start_update(source)

    @_explained()
    def tunnel(self) -> TunnelState | None:
        return self._upkeep().tunnel()

    @_explained()
    def change_tunnel(self, text: str) -> None:
        self._upkeep().change_tunnel(text)

    def _files_of(self, text: str, secrets: Mapping[str, str]) -> dict[str, bytes]:
        return {**secret_files(secrets), self._config.name: text.encode(errors="replace")}

    def _invitations(self) -> Invitations:
        return Invitations(key_files.stations_file(self._config))

    def _machine(self) -> Machine:
        if self._its_machine is None:
            raise ActionFailed("only the Pi image's network can be set up from this page")
        return self._its_machine

    def _upkeep(self) -> Upkeep:
        if self._its_upkeep is None:
            raise ActionFailed("only a Pi image that has two slots takes updates and a tunnel")
        return self._its_upkeep


def _checked(**fields: tuple[str, Callable[[Node], object]]) -> list[str]:
    """Each field as its reader gives it. Raises Rejected with the faults of them all."""
    found, problems = [], []
    for field, (typed, read) in fields.items():
        try:
            found.append(str(read(Node(typed, field, Place(), Path()))))
        except ConfigError as error:
            problems.append(Problem(field, None, str(error)))
    if problems:
        raise Rejected(problems)
    return found
