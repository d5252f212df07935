"""Puts the offered files into a copy of the settings, and checks that copy as a whole."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from aismixer.appliance import folder, identity, settings, ssh_keys, system_files, text
from aismixer.appliance.folder import Offer
from aismixer.appliance.host import Host
from aismixer.appliance.passwords import Passwords
from aismixer.config import secrets
from aismixer.config.document import parse_document
from aismixer.config.faults import ConfigError, Fault, Faults, Place
from aismixer.config.load import load
from aismixer.files import write_atomically
from aismixer.udpsec import keys


def stage(offers: Mapping[str, Offer], copy: Path, host: Host) -> None:
    """Raises ConfigError with every fault found."""
    faults = Faults()
    for name, offer in offers.items():
        with faults.gathering():
            _STEPS[name](offer, copy, host)
    # A config that was broken on the box must not keep out the SSH key needed to mend it.
    if offers.keys() - {folder.SETTINGS, folder.SSH_KEYS}:
        with host.as_installed(copy / "aismixer") as installed:
            try:
                load(installed / folder.CONFIG)
            except ConfigError as error:
                faults += relative(error.faults, installed)
    faults.raise_any()


def relative(faults: Iterable[Fault], config_folder: Path) -> list[Fault]:
    """The same faults, naming each file as the set-up folder does."""
    return [
        Fault(Place(place.file.removeprefix(f"{config_folder}/"), place.line), message)
        for place, message in faults
    ]


def _put(path: Path, data: bytes, mode: int = 0o644) -> None:
    path.unlink(missing_ok=True)  # Were it a link, we would write outside the copy.
    write_atomically(path, data, mode)


def _config(offer: Offer, copy: Path, _: Host) -> None:
    _put(copy / "aismixer" / folder.CONFIG, offer.data)


def _stations(offer: Offer, copy: Path, host: Host) -> None:
    with host.as_installed(copy / "aismixer") as installed:
        secrets.read_stations(parse_document(offer.data, Path(offer.path.name), installed))
    _put(copy / "aismixer" / secrets.DEFAULT_AUTHORIZED_KEYS, offer.data)


def _hub_key(offer: Offer, copy: Path, _: Host) -> None:
    try:
        point = keys.parse_public(text.decode(offer.data, offer.path.name).encode())
    except ValueError as error:
        mend = "use what `aismixer keys show` prints on the hub"
        raise ConfigError(Fault(Place(offer.path.name), f"{error}; {mend}")) from None
    _put(copy / "aismixer/keys" / folder.HUB_KEY, keys.public_pem(point))


def _private_key(offer: Offer, copy: Path, host: Host) -> None:
    try:
        key = keys.parse_private(text.decode(offer.data, offer.path.name).encode())
    except ValueError as error:
        mend = "copy it again from your backup"
        raise ConfigError(Fault(Place(offer.path.name), f"{error}; {mend}")) from None
    (copy / "aismixer" / secrets.DEFAULT_PRIVATE_KEY).unlink(missing_ok=True)
    identity.save_station_key(copy / "aismixer", key, host.service_account())


def _ssh_keys(offer: Offer, copy: Path, _: Host) -> None:
    _put(copy / "system/ssh_keys", ssh_keys.read(offer.data, offer.path.name).encode())


def _settings(offer: Offer, copy: Path, host: Host) -> None:
    given = settings.read(offer.data, offer.path.name)
    passwords = Passwords.load(copy).updated(given, host)
    passwords.save(copy)
    for name, content in system_files.render(replace(given, wifi_password=passwords.wifi)).items():
        mode = 0o600 if name in system_files.PRIVATE else 0o644
        _put(copy / "system" / name, content.encode(), mode)


_STEPS = {
    folder.CONFIG: _config,
    folder.SETTINGS: _settings,
    folder.SSH_KEYS: _ssh_keys,
    folder.HUB_KEY: _hub_key,
    folder.STATIONS: _stations,
    folder.PRIVATE_KEY: _private_key,
}
