"""Writes set-up files into a copy of the settings, and validates that copy as a whole."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from aismixer.appliance import (
    certificates,
    folder,
    identity,
    joining,
    settings,
    ssh_keys,
    system_files,
    text,
    wireguard,
)
from aismixer.appliance.folder import SetupFile
from aismixer.appliance.host import Host
from aismixer.appliance.image_files import CERTIFICATE, has_slots, require_slots
from aismixer.appliance.passwords import Passwords, set_admin_password
from aismixer.config import secrets
from aismixer.config.document import parse_document
from aismixer.config.faults import ConfigError, Fault, Faults, Place
from aismixer.config.load import load
from aismixer.system.files import write_atomically
from aismixer.udpsec import keys

SETTINGS_DIGEST = "imported_settings.sha256"
_OF_THE_SYSTEM = {folder.SETTINGS, folder.SSH_KEYS, folder.JOIN, folder.TUNNEL, folder.CERTIFICATE}


def stage(files: Mapping[str, SetupFile], copy: Path, host: Host) -> None:
    """Write `files` into the settings folder `copy`. Raises ConfigError with every fault found."""
    faults = Faults()
    for name, file in files.items():
        if name != folder.OLD_CARD:  # The importer has restored it, as the others go on top of it.
            with faults.collecting():
                _STEPS[name](file, copy, host)
    # The mixer's config is checked only if one of its files has changed. Otherwise a config that
    # was broken on the machine would block the SSH key or network settings needed to repair it.
    if files.keys() - _OF_THE_SYSTEM:
        with host.as_installed(copy / "aismixer") as installed:
            try:
                load(installed / folder.CONFIG)
            except ConfigError as error:
                faults += with_relative_paths(error.faults, installed)
    faults.raise_any()


def with_relative_paths(faults: Iterable[Fault], config_folder: Path) -> list[Fault]:
    """Return the faults with `config_folder` removed from the start of each file name."""
    return [
        Fault(Place(place.file.removeprefix(f"{config_folder}/"), place.line), message)
        for place, message in faults
    ]


def _replace_file(path: Path, data: bytes, mode: int = 0o644) -> None:
    path.unlink(missing_ok=True)  # Writing through a symlink could change a file outside the copy.
    write_atomically(path, data, mode)


def _stage_config(file: SetupFile, copy: Path, _: Host) -> None:
    _replace_file(copy / "aismixer" / folder.CONFIG, file.data)


def _stage_stations(file: SetupFile, copy: Path, host: Host) -> None:
    with host.as_installed(copy / "aismixer") as installed:
        secrets.read_stations(parse_document(file.data, Path(file.path.name), installed))
    _replace_file(copy / "aismixer" / secrets.DEFAULT_AUTHORIZED_KEYS, file.data)


def _stage_hub_key(file: SetupFile, copy: Path, _: Host) -> None:
    try:
        point = keys.parse_public(text.decode(file.data, file.path.name).encode())
    except ValueError as error:
        fix = "use what `aismixer keys show` prints on the hub"
        raise ConfigError(Fault(Place(file.path.name), f"{error}; {fix}")) from None
    _replace_file(copy / "aismixer/keys" / folder.HUB_KEY, keys.public_pem(point))


def _stage_private_key(file: SetupFile, copy: Path, host: Host) -> None:
    try:
        key = keys.parse_private(text.decode(file.data, file.path.name).encode())
    except ValueError as error:
        fix = "copy it again from your backup"
        raise ConfigError(Fault(Place(file.path.name), f"{error}; {fix}")) from None
    (copy / "aismixer" / secrets.DEFAULT_PRIVATE_KEY).unlink(missing_ok=True)
    identity.save_station_key(copy / "aismixer", key, host.service_account())


def _stage_ssh_keys(file: SetupFile, copy: Path, _: Host) -> None:
    _replace_file(copy / "system/ssh_keys", ssh_keys.read(file.data, file.path.name).encode())


def _stage_settings(file: SetupFile, copy: Path, host: Host) -> None:
    given, faults = settings.read(file.data, file.path.name), Faults()
    with faults.collecting():
        set_admin_password(given, copy / "aismixer")
    if given.update_url:
        with faults.collecting():
            require_slots(host, given.place("update_url"))
    # Whoever replaces a forgotten password must not lose the network that was set on the page.
    if remember_settings(file, copy):
        passwords = Passwords.load(copy)
        with faults.collecting():
            passwords = passwords.with_wifi_of(given)
        with faults.collecting():
            passwords = passwords.with_console_of(given, host)
        files = system_files.render(replace(given, wifi_password=passwords.wifi))
        if has_slots(host):
            files |= given.updates.as_files()
        system_files.write(copy, {**files, system_files.PASSWORDS: passwords.as_text()})
    faults.raise_any()


def remember_settings(file: SetupFile | None, settings_dir: Path) -> bool:
    """Tells whether settings.txt has changed since the last call, in more than `admin_password`.

    In the import that restores an old card, the record has that card's digest as well.
    """
    path = settings_dir / SETTINGS_DIGEST
    digest = settings.digest_without_admin_password(file.data, file.path.name) if file else ""
    known = (path.read_text() if path.exists() else "").split("\n")
    if known != [digest]:
        write_atomically(path, digest.encode(), 0o600)
    return digest not in known


def _stage_join(file: SetupFile, copy: Path, _: Host) -> None:
    joining.CardJoin.waiting(joining.read(file.data, file.path.name)).save(copy)


def _stage_tunnel(file: SetupFile, copy: Path, host: Host) -> None:
    require_slots(host, Place(file.path.name))
    tunnel = wireguard.read(file.data, file.path.name)
    system_files.write(copy, {wireguard.STORED_AS: tunnel.as_text() if tunnel else ""})


def _stage_certificate(file: SetupFile, copy: Path, host: Host) -> None:
    require_slots(host, Place(file.path.name))
    _replace_file(copy / CERTIFICATE, certificates.read(file.data, file.path.name))


_STEPS = {
    folder.CONFIG: _stage_config,
    folder.SETTINGS: _stage_settings,
    folder.SSH_KEYS: _stage_ssh_keys,
    folder.HUB_KEY: _stage_hub_key,
    folder.STATIONS: _stage_stations,
    folder.PRIVATE_KEY: _stage_private_key,
    folder.JOIN: _stage_join,
    folder.TUNNEL: _stage_tunnel,
    folder.CERTIFICATE: _stage_certificate,
}
