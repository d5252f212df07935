"""Decides whether a slot on trial is kept. It is, once its mixer has been ready for a while.

The mixer is ready when it has loaded the user's config and opened its inputs. It needs neither a
network nor a ship for that. A slot that never gets as far as this code runs out of tries in U-Boot.
"""

import logging
from collections.abc import Callable

from aismixer.appliance.host import MIXER_UNIT
from aismixer.health import update_reasons as reasons
from aismixer.health.condition import Reason
from aismixer.health.image import Outcome
from aismixer.updates.boot_state import BootState
from aismixer.updates.slots import Slots

log = logging.getLogger(__name__)
STEADY_FOR = 45.0
"""This is longer than the mixer's own watchdog, so one that is ready and then hangs is caught."""
DEADLINE = 600.0
MAX_RESTARTS = 3
_LOOK_EVERY = 2.0


def prove(slots: Slots, sleep: Callable[[float], None]) -> None:
    """Keep the running slot, or end its trial and reboot."""
    state, running, version = slots.sectors.read(), slots.running, slots.version
    if state.trial is not running:
        return
    if not slots.host.is_persistent(slots.store.root):
        # No cause can be stored, so the slot is left to use up its tries.
        log.error("version %s cannot use the data partition", version)
        slots.host.reboot_now()
        return
    if fault := _exchange(slots) or _trial(slots, sleep):
        log.error("version %s is rolled back: %s", version, fault.text)
        # The cause is stored first. If the power fails in between, the slot is only tried again.
        slots.change_record(
            written=slots.update_with(Outcome.ROLLED_BACK, version, fault), unwanted=version
        )
        slots.sectors.write(state.without_trial())
        slots.host.reboot_now()
    else:
        slots.sectors.write(BootState(running))
        note_kept(slots)
        slots.write_report()
        log.info("version %s has proved itself in slot %s", version, running)


def note_kept(slots: Slots) -> None:
    kept = slots.update_with(Outcome.KEPT, slots.version)
    slots.change_record(written=kept, spare=slots.record().previous)


def _exchange(slots: Slots) -> Reason | None:
    """A server is asked twice, and could send an old signed bundle the second time."""
    written = slots.record().written
    is_awaited = written and written.outcome in (Outcome.INSTALLING, Outcome.INSTALLED)
    if written and is_awaited and written.version != slots.version:
        return reasons.exchanged(written.version)
    return None


def _trial(slots: Slots, sleep: Callable[[float], None]) -> Reason | None:
    on_trial = slots.update_with(Outcome.ON_TRIAL, slots.version)
    slots.change_record(written=on_trial, slot=slots.running, turned_away=None)
    host, clock = slots.host, slots.clock
    deadline, ready_since, last_seen = clock.monotonic() + DEADLINE, clock.monotonic(), None
    while (now := clock.monotonic()) < deadline:
        mixer = host.unit_state(MIXER_UNIT)
        if mixer.has_failed or mixer.restarts >= MAX_RESTARTS:
            break
        if not mixer.is_active or mixer != last_seen:
            ready_since = now
        elif now - ready_since >= STEADY_FOR:
            return None
        last_seen = mixer
        sleep(_LOOK_EVERY)
    return reasons.mixer_failed(host.last_error("aismixer"))
