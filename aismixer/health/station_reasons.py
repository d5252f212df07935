"""The reasons that a hub gives about its stations. The rules of `reasons.py` hold here too."""

from aismixer.health.condition import InputStatus, Reason
from aismixer.health.drops import Drop

CHECK_STATION = "run `sudo aismixer doctor` on that station"
FIXES_FOR_REFUSALS = {
    Drop.CLOCK: "turn on NTP at both ends",
    Drop.WRONG_STATION: "set station_id on that station to the name that it has here",
    Drop.WRONG_VERSION: "upgrade aismixer at the end that has the older one",
    Drop.BAD_SIGNATURE: "revoke the name, and authorise the station's present key",
}

STATION_AWAITED = Reason("station_not_connected", "it has not connected yet")
STATION_NEVER_CONNECTED = STATION_AWAITED._replace(fix=CHECK_STATION)
STATION_SILENT = Reason(
    "station_silent", "it has gone silent; check its power and its link", CHECK_STATION
)
STATION_HEARS_NO_SHIPS = Reason("no_ships", "connected, and hears no ships")


def station_refused(drop: Drop, detail: str) -> Reason:
    fix = FIXES_FOR_REFUSALS.get(drop, CHECK_STATION)
    return Reason("station_refused", f"refused: {detail or drop}", fix)


def station_input_down(status: InputStatus) -> Reason:
    text = f"connected, but its input {status.name} is down: {status.reason}"
    return Reason("station_input_down", text, CHECK_STATION)


def station_losing(status: InputStatus) -> Reason:
    text = f"its input {status.name} needs a look: {status.loss}"
    return Reason("station_losing", text, CHECK_STATION)


def station_moved(old_ip: str, new_ip: str) -> Reason:
    return Reason("station_moved", f"its address has changed from {old_ip} to {new_ip}")
