"""Where updates come from with nobody at a terminal: the card, the page, and the owner's URL.

Each function tells whether the station should now reboot.
"""

import logging
import re
from collections.abc import Callable, Mapping

from aismixer.appliance import update_settings
from aismixer.appliance.folder import bundles_in
from aismixer.appliance.store import sync
from aismixer.health.image import Outcome
from aismixer.updates.installer import Installer, NotNow
from aismixer.updates.rauc import Bundle, NotInstalled

log = logging.getLogger(__name__)
UPLOAD = "upload.raucb"
RETRY_AFTER = 20 * 3600.0
"""A download that went wrong may have cost a whole bundle's data, so the next one waits a day."""


def from_card(installer: Installer) -> bool:
    """A bundle is tried once: it is removed if it is installed, and renamed if it is refused."""
    slots = installer.slots
    for path in bundles_in(slots.source):
        try:
            is_installed = installer.install(path, lambda bundle: bundle.version != slots.version)
        except NotInstalled as error:
            log.warning("%s is not installed: %s", path.name, error)
            if error.outcome is Outcome.REFUSED:
                with slots.host.writable(slots.source.parent):
                    path.replace(path.with_name(f"{path.name}.refused"))
            slots.write_report()
            continue
        with slots.host.writable(slots.source.parent):
            path.unlink()
            sync(slots.source)
        if is_installed:
            return True
    return False


def from_upload(installer: Installer) -> bool:
    path = installer.slots.store.updates / UPLOAD
    try:
        return installer.install(path)
    finally:
        path.unlink(missing_ok=True)


def from_url(installer: Installer, wants: Callable[[Bundle], bool] = lambda _: True) -> bool:
    """Only a newer version is taken, so the server cannot bring back an old one."""
    slots = installer.slots
    if not (url := update_settings.load(slots.store.current).url):
        raise NotNow("no update_url is set, in settings.txt or on the set-up page")

    def is_newer(bundle: Bundle) -> bool:
        slots.change_record(offered=bundle.version)
        return _rank(bundle.version) > _rank(slots.version) and wants(bundle)

    return installer.install(url, is_newer)


def in_window(installer: Installer) -> bool:
    slots = installer.slots
    window, now = update_settings.load(slots.store.current).window, slots.clock.time()
    record = slots.record()
    if window is None or not window.contains(now):
        return False
    if written := record.written:
        if written.outcome is Outcome.INSTALLED:  # Someone has put off the reboot.
            return False
        is_spoilt = written.outcome in (Outcome.FAILED, Outcome.REFUSED)
        if is_spoilt and 0 <= now - written.time < RETRY_AFTER:
            return False
    return from_url(installer, lambda bundle: bundle.version != record.unwanted)


def _back(installer: Installer) -> bool:
    return bool(installer.roll_back())


def _rank(version: str) -> tuple[list[int], bool, list[int]]:
    """As in Debian, 1.2.0~rc1 comes before 1.2.0, and 1.2.0+1 after it."""
    release, tilde, candidate = version.partition("~")
    return _numbers_in(release), not tilde, _numbers_in(candidate)


def _numbers_in(version: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]{1,18}", version)]


BY_INSTANCE: Mapping[str, Callable[[Installer], bool]] = {
    "card": from_card,
    "upload": from_upload,
    "url": from_url,
    "window": in_window,
    "rollback": _back,
}
"""What each instance of aismixer-update@.service does."""


def update_from(instance: str, installer: Installer) -> None:
    """A bundle that is not installed is news for the record and the log, and no failure of ours."""
    try:
        if BY_INSTANCE[instance](installer):
            log.info("rebooting, to put slot %s on trial", installer.slots.running.other)
            installer.slots.host.reboot()
    except (NotInstalled, NotNow) as error:
        log.warning("the update is not installed: %s", error)
