"""The reasons that a serial port gives. The rules of `reasons.py` hold here too.

A feeder's report has no field for a fix, so these texts carry a short one.
"""

from aismixer.health.condition import Reason
from aismixer.health.reasons import CHECK_ANTENNA

RECEIVER_HEARS_NO_SHIPS = Reason(
    "no_ships", "the receiver is attached, and hears no ships", CHECK_ANTENNA
)


def receiving_at(baud: int) -> Reason:
    return Reason("working", f"{baud} baud")


def garbage(baud: int | None) -> Reason:
    """`baud` is None while the rate is still being searched for."""
    if baud is None:
        rate, fix = "the baud rates tried", "check the wiring, and swap the pair of an RS-422 link"
    else:
        rate, fix = f"{baud} baud", "check baudrate and the wiring"
    return Reason("garbage", f"only garbage is arriving at {rate}; {fix}", fix)


def port_missing(port: str) -> Reason:
    text = f"{port} is missing; waiting for the receiver to be plugged in"
    fix = "plug the receiver in, or pick its name from `ls /dev/serial/by-id`"
    return Reason("port_missing", text, fix)


def port_hidden(port: str) -> Reason:
    text = f"this service's sandbox hides {port}, so only a feeder can read it"
    fix = "remove it from serial_inputs, name it as feeder.input.port, and reload"
    return Reason("port_hidden", text, fix)


def port_busy(port: str) -> Reason:
    text = f"{port} is busy: another program has it, such as gpsd or a feeder"
    return Reason("port_busy", text, "stop that program; `sudo aismixer doctor` names it")


def port_forbidden(port: str) -> Reason:
    fix = "add this user to the group dialout"
    return Reason("port_forbidden", f"no permission to open {port}; {fix}", fix)


def port_unusable(port: str, error: str) -> Reason:
    text = f"cannot use {port} as a serial port: {error}"
    return Reason("port_unusable", text, "check the port's path and its settings")


def port_does_not_open(port: str) -> Reason:
    return Reason("port_unusable", f"{port} does not open", "unplug the receiver, and plug it in")
