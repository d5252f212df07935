"""The RTL-SDR dongles, and who holds them. None is opened."""

from collections.abc import Iterator
from pathlib import Path

from aismixer.config.load import Setup
from aismixer.config.sdr import SdrSettings
from aismixer.config.serial_devices import device_at
from aismixer.doctor.finding import Finding, fault, note, ok
from aismixer.doctor.holders import holders_of
from aismixer.health import sdr_reasons
from aismixer.health.condition import Reason
from aismixer.system import dongles
from aismixer.system.dongles import Dongle

_SEE_STATUS = "see `systemctl status aismixer-sdr`"


def check_sdr(setup: Setup) -> Iterator[Finding]:
    settings, attached = setup.config.sdr, dongles.attached()
    if settings and settings.use != "never":
        yield _about_choice(settings, attached)
    elif settings is None:
        fix = "if it is for AIS, add the line 'sdr: {}' to the config, and reload"
        unused = (each for each in attached if not each.is_held_by_program)
        yield from (
            note(f"{_title(each)} is attached, and nothing uses it", fix) for each in unused
        )


def _about_choice(settings: SdrSettings, attached: list[Dongle]) -> Finding:
    if settings.use == "if_plugged_in" and not dongles.matching(attached, settings.serial):
        return ok("no RTL-SDR dongle for AIS is attached, and none is required")
    dongle = dongles.choose(attached, settings.serial)
    if isinstance(dongle, Reason):
        serials = ", ".join(each.serial or "none" for each in attached)
        return _fault(dongle, f" (serial numbers seen: {serials})" if attached else "")
    if not dongles.has_decoder():
        return _fault(sdr_reasons.NO_DECODER)
    if dongle.is_held_by_program:
        return _about_holder(dongle)
    if dongle.is_held_by_tv_driver:
        text = f"rtl_ais has not taken {_title(dongle)} from the kernel's TV driver"
        return fault(text, f"{_SEE_STATUS}, or {sdr_reasons.HELD_BY_TV_DRIVER.fix}")
    return fault(f"nothing reads {_title(dongle)}", _SEE_STATUS)


def _about_holder(dongle: Dongle) -> Finding:
    device = device_at(dongle.node)
    holders = holders_of({device}).get(device, [])
    if not holders:
        return note(f"cannot see who holds {_title(dongle)}", "run `sudo aismixer doctor`")
    if any(_is_ours(holder.pid) for holder in holders):
        return ok(f"{_title(dongle)} is read by its feeder")
    who = ", ".join(map(str, holders))
    return fault(f"{_title(dongle)} is held by {who}", sdr_reasons.DONGLE_BUSY.fix)


def _is_ours(pid: str) -> bool:
    """Whether the process is a child of `aismixer unit sdr`."""
    try:
        parent = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[1]
        words = Path("/proc", parent.decode(), "cmdline").read_bytes().split(b"\0")
    except (OSError, IndexError):  # It has ended.
        return False
    return {b"unit", b"sdr"} <= set(words)


def _title(dongle: Dongle) -> str:
    return f"the RTL-SDR dongle {dongle.serial or dongle.node}"


def _fault(reason: Reason, more: str = "") -> Finding:
    return fault(reason.text.removesuffix(f"; {reason.fix}") + more, reason.fix)
