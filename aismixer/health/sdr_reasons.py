"""The reasons of an RTL-SDR dongle.

A feeder's report has no field for a fix, so these texts carry a short one. A report also holds at
most 120 characters, and no comma.
"""

from aismixer.health.condition import Reason

CHECK_SDR = "run `sudo aismixer doctor`, then `systemctl status aismixer-sdr`"
CHECK_RECEPTION = "if ships are near, check the antenna, then sdr.ppm and sdr.gain"


def _with_fix(reason: Reason) -> Reason:
    return reason._replace(text=f"{reason.text}; {reason.fix}")


NO_DONGLE = _with_fix(Reason("sdr_missing", "no RTL-SDR dongle is attached", "plug it in"))
DONGLE_BUSY = _with_fix(
    Reason("sdr_busy", "another program has the dongle", "stop that program or turn sdr off")
)
DONGLE_FORBIDDEN = _with_fix(
    Reason(
        "sdr_forbidden",
        "no permission to open the dongle",
        "plug it in again so that udev gives it to the group plugdev",
    )
)
HELD_BY_TV_DRIVER = _with_fix(
    Reason(
        "sdr_tv_driver",
        "the kernel's TV driver holds the dongle",
        "blacklist the module dvb_usb_rtl28xxu and reboot",
    )
)
NO_DECODER = _with_fix(
    Reason("sdr_no_decoder", "rtl_ais is not installed", "install Debian 13's package rtl-ais")
)
DONGLE_STALLED = _with_fix(
    Reason("sdr_stalled", "the dongle delivers no samples", "check its cable and the power supply")
)
TUNER_FAILED = _with_fix(
    Reason("sdr_tuner", "the dongle cannot tune to AIS", "plug it in again or try another dongle")
)
DONGLE_HEARS_NO_SHIPS = Reason(
    "no_ships", "the dongle is listening and hears no ships", CHECK_RECEPTION
)


def no_such_dongle(serial: str) -> Reason:
    text = f"no dongle has the serial number {serial}"
    return _with_fix(Reason("sdr_missing", text, "plug it in or correct sdr.serial"))


def several_dongles(count: int, have_one_serial: bool) -> Reason:
    fix = "name one in sdr.serial"
    if have_one_serial:
        fix = "give each its own serial number with rtl_eeprom and name one in sdr.serial"
    return _with_fix(Reason("sdr_several", f"{count} dongles are attached", fix))


def decoder_failed(how: str) -> Reason:
    return Reason("sdr_decoder_failed", f"rtl_ais {how}", CHECK_SDR)


def decoding(gain: float | None, ppm: int) -> Reason:
    level = "automatic gain" if gain is None else f"a gain of {gain:g} dB"
    return Reason("working", f"{level} and {ppm} ppm")
