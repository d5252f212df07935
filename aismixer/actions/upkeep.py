"""The Pi image's updates and its tunnel, as the set-up page reads and changes them."""

import os
from collections.abc import Mapping
from pathlib import Path

from aismixer.actions.machine import is_the_images
from aismixer.actions.protocol import (
    MAX_BUNDLE,
    ActionFailed,
    Problem,
    Rejected,
    TunnelState,
    UpdateState,
)
from aismixer.appliance import settings, system_files, update_settings, wireguard
from aismixer.appliance.host import TUNNEL_UNIT, Host
from aismixer.appliance.image_files import CERTIFICATE, has_slots
from aismixer.appliance.store import STORE, Store
from aismixer.appliance.tunnel import last_handshake
from aismixer.clock import Clock
from aismixer.config.faults import ConfigError
from aismixer.health.image import Outcome
from aismixer.system.image import read_status
from aismixer.updates import record
from aismixer.updates.sources import UPLOAD

_UPDATE_UNIT = "aismixer-update@{}.service"


class ImageUpkeep:
    """It only stores what is asked for. Units of their own do the work, and outlive the page."""

    def __init__(self, store: Store, host: Host, clock: Clock) -> None:
        self._store, self._host, self._clock = store, host, clock

    def updates(self) -> UpdateState:
        known, current = record.load(self._store.updates), self._store.current
        return UpdateState(
            image=read_status(self._host.root),
            values=update_settings.load(current).as_files(),
            has_certificate=(current / CERTIFICATE).exists(),
            is_busy=self._is_busy(),
            offered=known.offered,
            spare=known.spare,
        )

    def change_updates(self, values: Mapping[str, str]) -> None:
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
        with path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fdatasync(file.fileno())  # Or else it would all go at once, and hold up the spool.

    def start_update(self, source: str) -> None:
        self._refuse_unless_free()
        is_possible = {
            "upload": (self._store.updates / UPLOAD).exists(),
            "url": update_settings.load(self._store.current).url,
            "rollback": record.load(self._store.updates).spare,
        }
        if not is_possible.get(source):
            raise ActionFailed("there is nothing to install from there")
        self._host.restart(_UPDATE_UNIT.format(source))

    def tunnel(self) -> TunnelState | None:
        if (tunnel := wireguard.load(self._store.current)) is None:
            return None
        heard = last_handshake(self._host)
        return TunnelState(tunnel.in_words(), heard and max(0.0, self._clock.time() - heard))

    def change_tunnel(self, text: str) -> None:
        try:
            tunnel = wireguard.read(text.encode(errors="replace"), "text")
        except ConfigError as error:
            raise Rejected([Problem(*f.place, f.message) for f in error.faults]) from None
        stored = tunnel.as_text() if tunnel else ""
        system_files.write(self._store.current, {wireguard.STORED_AS: stored})
        self._host.restart(TUNNEL_UNIT)

    def _is_busy(self) -> bool:
        return self._host.is_any_running(_UPDATE_UNIT.format("*"))

    def _refuse_unless_free(self) -> None:
        if self._is_busy():
            raise ActionFailed("another update is being installed")
        written = record.load(self._store.updates).written
        if written and written.outcome is Outcome.ON_TRIAL:
            raise ActionFailed("this version is still on trial; try again in a few minutes")


def upkeep_of(config: Path, clock: Clock) -> ImageUpkeep | None:
    """None unless this is the image's own config, on a card that has two slots."""
    is_possible = is_the_images(config, STORE) and has_slots(Host())
    return ImageUpkeep(STORE, Host(), clock) if is_possible else None
