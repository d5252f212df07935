"""Imports the set-up folder, once at each boot.

The power may fail between any two steps. The next boot then finishes the job.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aismixer.appliance import folder, identity, settings
from aismixer.appliance.facts import describe_join, describe_page, describe_station, hostname
from aismixer.appliance.folder import SetupFile
from aismixer.appliance.host import JOIN_UNIT, Host
from aismixer.appliance.joining import CardJoin
from aismixer.appliance.passwords import Passwords, set_console_password
from aismixer.appliance.report import Report
from aismixer.appliance.report import write as write_report
from aismixer.appliance.staging import remember_settings, stage
from aismixer.appliance.store import LAYOUT, Store
from aismixer.appliance.trial import TrialFile
from aismixer.config.faults import ConfigError
from aismixer.system.files import write_atomically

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

        contents = folder.read(self._source)
        report.notes += contents.ignored
        report.faults += map(str, contents.faults)
        if not report.faults:
            with self._reporting_failure("store the new settings", report.faults):
                self._import(contents.files)

        if not host.is_persistent(store.root):
            report.notes.append(
                "THE DATA PARTITION IS UNUSABLE. The station runs from this folder alone, and "
                "forgets everything at each boot. Flash a new card."
            )
        elif report.faults:
            report.notes.append("any password, private key or join code is still in this folder")
        elif self._source.is_dir():
            with self._reporting_failure("remove the secrets from this folder"):
                self._remove_secrets(contents.files)
        with self._reporting_failure("set the console password"):
            set_console_password(Passwords.load(store.current).console_hash, host)
        if is_undone or folder.SETTINGS in report.imported:
            with self._reporting_failure("apply the settings before the next boot"):
                host.apply_settings(hostname(store.current))
        with self._reporting_failure("describe this station"):
            describe_station(store.current, report)
        with self._reporting_failure("prepare the set-up page"):
            describe_page(store.current, report)
        with self._reporting_failure("use the join code"):
            self._join()

    def _import(self, files: Mapping[str, SetupFile]) -> None:
        """Import the files that have changed: all of them, or none if any has a fault."""
        imported = _read_digests(self._store.current)
        changed = {name: file for name, file in files.items() if imported.get(name) != file.digest}
        if not changed:
            return
        try:
            with self._store.transaction() as settings_dir:
                stage(changed, settings_dir, self._host)
                _write_digests(settings_dir, files)
        except ConfigError as error:
            self._report.faults += map(str, error.faults)
        else:
            self._report.imported += changed

    def _remove_secrets(self, files: Mapping[str, SetupFile]) -> None:
        """Remove the private key, the join code and the passwords from the set-up folder.

        The digest of each file that is gone is dropped, so that the file is imported again if
        someone puts it back.
        """
        remaining = dict(files)
        for name in (folder.PRIVATE_KEY, folder.JOIN):
            if secret := remaining.pop(name, None):
                with self._host.writable(self._source.parent):
                    folder.erase(secret.path, None)
        if original := files.get(folder.SETTINGS):
            cleaned = SetupFile(
                original.path, settings.without_secrets(original.data, original.path.name)
            )
            if cleaned != original:
                with self._host.writable(self._source.parent):
                    folder.erase(original.path, cleaned.data)
                remaining[folder.SETTINGS] = cleaned
        remember_settings(remaining.get(folder.SETTINGS), self._store.current)
        _write_digests(self._store.current, remaining)

    def _join(self) -> None:
        """A code that is still to be tried is left to a unit, which waits for the network."""
        if join := CardJoin.load(self._store.current):
            describe_join(join, self._store.current, self._report)
            if join.code:
                self._host.restart(JOIN_UNIT)


def _read_digests(settings_dir: Path) -> dict[str, str]:
    path = settings_dir / _DIGESTS_FILE
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _write_digests(settings_dir: Path, files: Mapping[str, SetupFile]) -> None:
    digests = {name: file.digest for name, file in files.items()}
    if digests != _read_digests(settings_dir):
        write_atomically(settings_dir / _DIGESTS_FILE, json.dumps(digests).encode(), 0o600)
