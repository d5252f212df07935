"""Imports the set-up folder, once at each boot.

The power may fail between any two steps. The next boot then finishes the job.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aismixer.appliance import folder, identity, imager, settings
from aismixer.appliance.facts import describe_join, describe_page, describe_station, hostname
from aismixer.appliance.folder import SetupFile
from aismixer.appliance.host import JOIN_UNIT, TUNNEL_UNIT, Host
from aismixer.appliance.joining import CardJoin
from aismixer.appliance.old_card import OldCard
from aismixer.appliance.passwords import Passwords, set_console_password
from aismixer.appliance.report import Report, image_facts_in
from aismixer.appliance.report import write as write_report
from aismixer.appliance.staging import SETTINGS_DIGEST, remember_settings, stage
from aismixer.appliance.store import LAYOUT, Store
from aismixer.appliance.trial import TrialFile
from aismixer.config.faults import ConfigError
from aismixer.system.files import write_atomically

Files = Mapping[str, SetupFile]
_DIGESTS_FILE = "imported.json"
"""This file records the digest of each set-up file that has been imported.

A set-up file is imported again only when it changes, so edits made on the running machine survive.
"""


class Importer:
    """Copies changed files from the set-up folder to the data partition, and writes report.txt."""

    def __init__(self, source: Path, store: Store, host: Host) -> None:
        self._source, self._store, self._host = source, store, host
        self._report = Report()

    def run(self) -> Report:
        with self._reporting_failure("use the data partition", self._report.faults):
            if (layout := self._store.layout()) == LAYOUT:
                self._set_up()
            else:
                self._report.faults.append(
                    f"the data partition has layout {layout[:20]}, and this version knows only "
                    f"{LAYOUT}; upgrade aismixer, or flash the card again"
                )
        with self._reporting_failure("write the report"):
            self._report.image_facts = image_facts_in(self._source)
            write_report(self._source, self._report.lines(), self._host)
        return self._report

    @contextmanager
    def _reporting_failure(self, action: str, messages: list[str] | None = None) -> Iterator[None]:
        """Report a failure of the block instead of raising it, so that later steps still run.

        The message is added to `messages`, or by default to the report's notes.
        """
        try:
            yield
        except (OSError, ValueError) as error:
            (self._report.notes if messages is None else messages).append(
                f"cannot {action}: {error}"
            )

    def _set_up(self) -> None:
        store, host, report = self._store, self._host, self._report
        store.remove_unused_copies()
        store.remove_half_written_files()
        report.facts["SSH host key"] = identity.ensure_host_key(store.identity)
        identity.ensure_station_key(store.current / "aismixer", host.service_account())
        if is_undone := TrialFile(store).undo_at_boot():
            report.notes.append("new network settings were not confirmed, and have been undone")

        self._take_folder()

        with self._reporting_failure("set the console password"):
            set_console_password(Passwords.load(store.current).console_hash, host)
        if is_undone or {folder.SETTINGS, folder.OLD_CARD} & {*report.imported}:
            with self._reporting_failure("apply the settings before the next boot"):
                host.apply_settings(hostname(store.current))
        if folder.TUNNEL in report.imported:
            with self._reporting_failure("start the tunnel"):
                host.restart(TUNNEL_UNIT)
        with self._reporting_failure("describe this station"):
            describe_station(store.current, report)
        with self._reporting_failure("prepare the set-up page"):
            describe_page(store.current, report)
        with self._reporting_failure("use the join code"):
            self._join()

    def _take_folder(self) -> None:
        report, contents = self._report, folder.read(self._source)
        report.notes += contents.ignored
        files, from_imager = contents.files, imager.Customisation()
        with contents.faults.collecting():
            from_imager = imager.read(self._source.parent)
            files = from_imager.merged_into(files, self._source)
        report.faults += map(str, contents.faults)
        if not report.faults:
            with self._reporting_failure("store the new settings", report.faults):
                self._import(files)

        if not self._host.is_persistent(self._store.root):
            report.notes.append(
                "THE DATA PARTITION IS UNUSABLE. The station runs from this folder alone, and "
                "forgets everything at each boot. Flash a new card."
            )
        elif report.faults:
            report.notes.append("any password, private key or join code is still in this folder")
        elif self._source.is_dir() or from_imager.paths:
            with self._reporting_failure("remove the secrets from this folder"):
                self._remove_secrets(files, from_imager.paths)

    def _import(self, files: Files) -> None:
        """Import the files that have changed: all of them, or none if any has a fault."""
        imported = _read_digests(self._store.current)
        changed = _changed_since(imported, files)
        if not changed:
            return
        try:
            with self._store.transaction() as settings_dir:
                if folder.OLD_CARD in changed:
                    changed = self._restore_old_card(changed, settings_dir)
                stage(changed, settings_dir, self._host)
                _write_digests(settings_dir, files)
        except ConfigError as error:
            self._report.faults += map(str, error.faults)
        else:
            self._report.imported += changed

    def _restore_old_card(self, changed: Files, settings_dir: Path) -> Files:
        """Return the files still to import, without those that the old card had imported."""
        old = OldCard(changed[folder.OLD_CARD])
        old.restore_settings(settings_dir, self._host.service_account())
        with (settings_dir / SETTINGS_DIGEST).open("ab") as digests:
            digests.write(b"\n" + old.read(f"current/{SETTINGS_DIGEST}"))
        imported = dict(json.loads(old.read(f"current/{_DIGESTS_FILE}") or "{}"))
        return _changed_since(imported, changed)

    def _remove_secrets(self, files: Files, imager_paths: list[Path]) -> None:
        """Remove the keys, the join code and the passwords from the boot partition.

        The digest of each file that is gone is dropped, so that the file is imported again if
        someone puts it back. Imager's files go last, once the folder has what they gave.
        """
        if old_card := files.get(folder.OLD_CARD):
            OldCard(old_card).restore_host_key(self._store.identity)
            self._report.facts["SSH host key"] = identity.ensure_host_key(self._store.identity)
        remaining = {name: file for name, file in files.items() if name not in folder.SECRETS}
        if original := files.get(folder.SETTINGS):
            cleaned = settings.without_secrets(original.data, original.path.name)
            remaining[folder.SETTINGS] = SetupFile(original.path, cleaned)
        edits: dict[Path, bytes | None] = {
            **{files[name].path: None for name in folder.SECRETS if name in files},
            **{file.path: file.data for file in remaining.values() if not file.is_on_card()},
            **dict.fromkeys(imager_paths),
        }
        if edits:
            with self._host.writable(self._source.parent):
                self._source.mkdir(exist_ok=True)
                for path, replacement in edits.items():
                    folder.erase(path, replacement)
        if imager_paths:
            self._report.notes.append(
                "Imager's host name, Wi-Fi and SSH keys are now in this folder's files. Its user "
                "name and password are not used: the account is admin, and SSH takes only keys."
            )
        note_as_imported(remaining, self._store.current)

    def _join(self) -> None:
        """A code that is still to be tried is left to a unit, which waits for the network."""
        if join := CardJoin.load(self._store.current):
            describe_join(join, self._store.current, self._report)
            if join.code:
                self._host.restart(JOIN_UNIT)


def note_as_imported(files: Files, settings_dir: Path) -> None:
    """Record that these are the folder's files, so that only a change to one imports it."""
    remember_settings(files.get(folder.SETTINGS), settings_dir)
    _write_digests(settings_dir, files)


def _changed_since(digests: Mapping[str, str], files: Files) -> Files:
    return {name: file for name, file in files.items() if digests.get(name) != file.digest}


def _read_digests(settings_dir: Path) -> dict[str, str]:
    path = settings_dir / _DIGESTS_FILE
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _write_digests(settings_dir: Path, files: Files) -> None:
    digests = {name: file.digest for name, file in files.items()}
    if digests != _read_digests(settings_dir):
        write_atomically(settings_dir / _DIGESTS_FILE, json.dumps(digests).encode(), 0o600)
