"""The Pi image's updates, as the set-up page reads and changes them."""

import os
from collections.abc import Mapping

from aismixer.actions.protocol import (
    MAX_BUNDLE,
    ActionFailed,
    Problem,
    Rejected,
    UpdateState,
)
from aismixer.appliance import settings, system_files, update_settings
from aismixer.appliance.host import Host
from aismixer.appliance.image_files import CERTIFICATE
from aismixer.appliance.store import Store
from aismixer.config.faults import ConfigError
from aismixer.health.image import Outcome
from aismixer.system.image import read_status
from aismixer.updates import record
from aismixer.updates.sources import UPLOAD

_UPDATE_UNIT = "aismixer-update@{}.service"


class ImageUpdates:
    """Stores bundles and settings, and starts the unit that installs an update.

    That unit does the work, so an update goes on if the page stops.
    """

    def __init__(self, store: Store, host: Host) -> None:
        self._store, self._host = store, host

    def state(self) -> UpdateState:
        known, current = record.load(self._store.updates), self._store.current
        return UpdateState(
            image=read_status(self._host.root),
            values=update_settings.load(current).as_files(),
            has_certificate=(current / CERTIFICATE).exists(),
            is_busy=self._is_busy(),
            offered=known.offered,
            spare=known.spare,
        )

    def change(self, values: Mapping[str, str]) -> None:
        present = update_settings.load(self._store.current).as_files()
        try:
            given = settings.read_typed({key: values.get(key, old) for key, old in present.items()})
        except ConfigError as error:
            raise Rejected([Problem(f.place.file, None, f.message) for f in error.faults]) from None
        system_files.write(self._store.current, given.updates.as_files())

    def upload_bundle(self, offset: int, data: bytes) -> None:
        path = self._store.updates / UPLOAD
        if offset == 0:
            self._refuse_unless_free()
            path.write_bytes(b"")
        if not path.exists() or path.stat().st_size != offset:
            raise ActionFailed("another upload has begun meanwhile")
        if offset + len(data) > MAX_BUNDLE:
            path.unlink()
            raise ActionFailed(f"a bundle is at most {MAX_BUNDLE >> 20} MiB")
        try:
            with path.open("ab") as file:
                file.write(data)
                file.flush()
                # Writing the whole bundle to the card in one go would hold up the spool.
                os.fdatasync(file.fileno())
        except OSError:
            path.unlink()  # The partition may be full, and the spool and the settings share it.
            raise

    def start(self, source: str) -> None:
        self._refuse_unless_free()
        is_possible = {
            "upload": (self._store.updates / UPLOAD).exists(),
            "url": update_settings.load(self._store.current).url,
            "rollback": record.load(self._store.updates).spare,
        }
        if not is_possible.get(source):
            raise ActionFailed("there is nothing to install from there")
        self._host.restart(_UPDATE_UNIT.format(source))

    def _is_busy(self) -> bool:
        return self._host.is_any_running(_UPDATE_UNIT.format("*"))

    def _refuse_unless_free(self) -> None:
        if self._is_busy():
            raise ActionFailed("another update is being installed")
        written = record.load(self._store.updates).written
        if written and written.outcome is Outcome.ON_TRIAL:
            raise ActionFailed("this version is still on trial; try again in a few minutes")
