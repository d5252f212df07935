"""Installs a bundle in the other slot, or goes back to what that slot holds. Neither reboots."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aismixer.appliance.image_files import CERTIFICATE
from aismixer.health import update_reasons as reasons
from aismixer.health.image import Outcome
from aismixer.updates.rauc import Bundle, NotInstalled, Rauc, Source
from aismixer.updates.slots import Slots


class NotNow(Exception):
    """Nothing was done, for the reason that the message gives."""


class Installer:
    """The methods raise NotNow, NotInstalled or OSError. A NotInstalled is in the record too."""

    def __init__(self, slots: Slots, rauc: Rauc) -> None:
        self.slots, self._rauc = slots, rauc

    def install(self, source: Source, wants: Callable[[Bundle], bool] = lambda _: True) -> bool:
        """Tells whether the bundle was wanted. If so, it is on trial from the next boot."""
        with self._alone():
            bundle = self._checked(source)
            if is_wanted := wants(bundle):
                self._write(source, bundle.version)
        return is_wanted

    def roll_back(self) -> str:
        """Put the other slot on trial again, and return its version."""
        slots = self.slots
        with self._alone():
            self._refuse_during_trial()
            if not (version := slots.record().spare):
                raise NotNow("the other slot holds no version that has worked here")
            # These two must be right if the trial begins, and do no harm if the power fails first.
            slots.change_record(previous=slots.version, unwanted=slots.version)
            slots.sectors.write(slots.sectors.read().with_trial())
            slots.change_record(
                written=slots.update_with(Outcome.INSTALLED, version),
                slot=slots.running.other,
                turned_away=None,
                spare="",
            )
        return version

    def _checked(self, source: Source) -> Bundle:
        slots, version = self.slots, ""
        try:
            if not (slots.store.current / CERTIFICATE).exists():
                raise NotInstalled(Outcome.FAILED, reasons.NO_CERTIFICATE)
            bundle = self._rauc.inspect(source)
            version, ours = bundle.version, f"aismixer-{slots.board}"
            if bundle.compatible != ours:
                raise NotInstalled(Outcome.REFUSED, reasons.wrong_board(bundle.compatible, ours))
        except NotInstalled as error:
            slots.change_record(turned_away=slots.update_with(error.outcome, version, error.reason))
            raise
        slots.change_record(turned_away=None)
        return bundle

    def _write(self, source: Source, version: str) -> None:
        slots = self.slots
        self._refuse_during_trial()
        # The end of the last trial is cleared first, or a power cut would pin it on this update.
        slots.sectors.write(slots.sectors.read().without_trial())
        installing = slots.update_with(Outcome.INSTALLING, version)
        slots.change_record(
            written=installing, slot=slots.running.other, previous=slots.version, spare=""
        )
        try:
            self._rauc.install(source)
        except NotInstalled as error:
            slots.change_record(written=slots.update_with(error.outcome, version, error.reason))
            raise
        slots.change_record(written=slots.update_with(Outcome.INSTALLED, version))

    def _refuse_during_trial(self) -> None:
        if self.slots.sectors.read().proven is not self.slots.running:
            raise NotNow("this version is still on trial; try again in a few minutes")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with (self.slots.host.root / "run/aismixer-update.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise NotNow("another update is being installed") from None
            yield
