"""One boot's work. Power may fail between any two steps, and the next boot finishes the job."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aismixer.appliance import folder, identity, settings
from aismixer.appliance.folder import Offer
from aismixer.appliance.host import Host
from aismixer.appliance.passwords import Passwords, set_console_password
from aismixer.appliance.report import Report
from aismixer.appliance.staging import relative, stage
from aismixer.appliance.store import LAYOUT, Store
from aismixer.config import secrets
from aismixer.config.faults import ConfigError, Place
from aismixer.config.load import load
from aismixer.files import write_atomically
from aismixer.udpsec import keys

_LEDGER = "imported.json"
"""The digest of each file in the folder that is in force, or was until an edit on the box."""


class Importer:
    def __init__(self, source: Path, store: Store, host: Host) -> None:
        self._source, self._store, self._host = source, store, host
        self._report = Report()

    def run(self) -> Report:
        with self._noting("use the data partition", self._report.faults):
            if (layout := self._store.layout()) == LAYOUT:
                self._set_up()
            else:
                self._report.faults.append(
                    f"the data partition has layout {layout[:20]}, and this version knows only "
                    f"{LAYOUT}; upgrade aismixer, or flash the card again"
                )
        with self._noting("write the report"):
            self._write_report()
        return self._report

    @contextmanager
    def _noting(self, action: str, where: list[str] | None = None) -> Iterator[None]:
        """A step that fails must not keep the later ones from running."""
        try:
            yield
        except (OSError, ValueError) as error:
            (self._report.notes if where is None else where).append(f"cannot {action}: {error}")

    def _set_up(self) -> None:
        store, host, report = self._store, self._host, self._report
        store.sweep()
        report.facts["SSH host key"] = identity.ensure_host_key(store.identity)
        identity.ensure_station_key(store.current / "aismixer", host.service_account())

        contents = folder.read(self._source)
        report.notes += contents.strays
        report.faults += map(str, contents.faults)
        if not report.faults:
            with self._noting("store the new settings", report.faults):
                self._import(contents.offers)

        if not host.is_lasting(store.root):
            report.notes.append(
                "THE DATA PARTITION IS UNUSABLE. The station runs from this folder alone, and "
                "forgets everything at each boot. Flash a new card."
            )
        elif report.faults:
            report.notes.append("any password or private key is still in this folder")
        elif self._source.is_dir():
            with self._noting("remove the secrets from this folder"):
                self._remove_secrets(contents.offers)
        with self._noting("set the console password"):
            set_console_password(Passwords.load(store.current).console_hash, host)
        if folder.SETTINGS in report.imported:
            with self._noting("apply the settings before the next boot"):
                host.follow(self._hostname())
        with self._noting("describe this station"):
            self._describe()

    def _import(self, offers: Mapping[str, Offer]) -> None:
        seen = _read_ledger(self._store.current)
        changed = {name: offer for name, offer in offers.items() if seen.get(name) != offer.digest}
        if not changed:
            return
        try:
            with self._store.transaction() as copy:
                stage(changed, copy, self._host)
                _write_ledger(copy, offers)
        except ConfigError as error:
            self._report.faults += map(str, error.faults)
        else:
            self._report.imported += changed

    def _remove_secrets(self, offers: Mapping[str, Offer]) -> None:
        """The ledger then forgets each file that is gone, so that putting it back imports it."""
        left = dict(offers)
        if key := left.pop(folder.PRIVATE_KEY, None):
            with self._host.writable(self._source.parent):
                folder.erase(key.path, None)
        if given := offers.get(folder.SETTINGS):
            cleaned = Offer(given.path, settings.without_secrets(given.data, given.path.name))
            if cleaned != given:
                with self._host.writable(self._source.parent):
                    folder.erase(given.path, cleaned.data)
                left[folder.SETTINGS] = cleaned
        _write_ledger(self._store.current, left)

    def _hostname(self) -> str:
        return (self._store.current / "system/hostname").read_text().strip()

    def _describe(self) -> None:
        current, report = self._store.current, self._report
        ssh_keys = current / "system/ssh_keys"
        has_ssh = ssh_keys.exists() and ssh_keys.stat().st_size
        name = f"{self._hostname()}.local"
        report.facts["Host name"] = name
        report.facts["SSH"] = f"ssh admin@{name}" if has_ssh else "off, as it has no key"
        installed = current / "aismixer"
        key_file = installed / secrets.DEFAULT_PRIVATE_KEY
        try:
            setup = load(installed / folder.CONFIG)
            key_file = setup.config.private_key_file
            report.notes += map(str, relative(setup.warnings, installed))
        except ConfigError as error:
            faults = relative(error.faults, installed)
            report.notes += [f"the mixer cannot start: {fault}" for fault in faults]
        try:
            key = keys.parse_private(secrets.read_private_key(key_file, Place()))
            report.facts["Station public key"] = keys.as_text(keys.point_of(key))
        except ConfigError as error:
            report.notes.append(str(error))

    def _write_report(self) -> None:
        path, data = self._source / folder.REPORT, self._report.as_file()
        if not path.exists() or path.read_bytes() != data:
            with self._host.writable(self._source.parent):
                self._source.mkdir(exist_ok=True)
                folder.write(path, data)


def _read_ledger(copy: Path) -> dict[str, str]:
    path = copy / _LEDGER
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _write_ledger(copy: Path, offers: Mapping[str, Offer]) -> None:
    digests = {name: offer.digest for name, offer in offers.items()}
    if digests != _read_ledger(copy):
        write_atomically(copy / _LEDGER, json.dumps(digests).encode(), 0o600)
