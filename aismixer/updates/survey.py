"""Works out at each boot what has become of the last update, and tells health and report.txt.

The record and the boot state are written one after the other, and U-Boot writes only the second.
So the record may be behind, and the boot state decides.
"""

import logging

from aismixer.health import update_reasons as reasons
from aismixer.health.condition import Reason
from aismixer.health.image import Outcome, Update
from aismixer.updates.boot_state import BootState, Failure
from aismixer.updates.proof import note_kept
from aismixer.updates.slots import Slots
from aismixer.updates.sources import UPLOAD

log = logging.getLogger(__name__)
_CAUSES = {Failure.KERNEL: reasons.NO_KERNEL, Failure.BOOT: reasons.DID_NOT_BOOT}
_UNFINISHED = (Outcome.INSTALLING, Outcome.INSTALLED, Outcome.ON_TRIAL)


def review_last_update(slots: Slots) -> None:
    (slots.store.updates / UPLOAD).unlink(missing_ok=True)
    state = slots.sectors.read()
    if state.trial is not slots.running:  # The end of a trial is for its proof to record.
        _settle(slots, state)
    slots.change_record()
    slots.write_report()
    for warning in slots.status().warnings():
        log.warning("%s", warning)


def _settle(slots: Slots, state: BootState) -> None:
    record, running = slots.record(), slots.running
    written = record.written
    if state.proven is not running:  # U-Boot could not load the proven slot, and took this one.
        version = written.version if written and record.slot == state.proven else ""
        _note_rollback(slots, version, reasons.NO_KERNEL)
        # The card may have failed only once, so the next boot gives that slot a trial.
        slots.change_record(previous=record.spare)
        slots.sectors.write(BootState(running).with_trial())
    elif written and written.outcome in _UNFINISHED:
        if record.slot == running:
            note_kept(slots)
        else:
            _note_end(slots, written, state)


def _note_end(slots: Slots, written: Update, state: BootState) -> None:
    if state.trial:
        _note_rollback(slots, written.version, reasons.NOT_TRIED)
    elif written.outcome is Outcome.INSTALLING and state.failure is Failure.NONE:
        slots.change_record(
            written=slots.update_with(Outcome.FAILED, written.version, reasons.INTERRUPTED)
        )
    else:
        _note_rollback(slots, written.version, _CAUSES.get(state.failure, reasons.DID_NOT_BOOT))


def _note_rollback(slots: Slots, version: str, cause: Reason) -> None:
    update = slots.update_with(Outcome.ROLLED_BACK, version, cause)
    slots.change_record(written=update, turned_away=None, spare="", unwanted=version)
