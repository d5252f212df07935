"""What sort of thing has sent a message."""

from collections.abc import Mapping
from enum import StrEnum

from aismixer.ais.fields import Value


class VesselKind(StrEnum):
    """Everything on the map is called a vessel, though not all of it floats."""

    SHIP = "ship"
    OWN_SHIP = "own_ship"
    BASE_STATION = "base_station"
    AID = "aid"
    AIRCRAFT = "aircraft"
    DISTRESS = "distress"


POSITION_TYPES = frozenset({1, 2, 3, 4, 9, 11, 18, 19, 21, 27, 28})
NAMING_TYPES = frozenset({5, 19, 21, 24})
_DISTRESS_BEACONS = range(970_000_000, 975_000_000)
_BY_TYPE = {
    4: VesselKind.BASE_STATION,
    9: VesselKind.AIRCRAFT,
    21: VesselKind.AID,
    28: VesselKind.AID,
}


def kind_of_sender(message_type: int, mmsi: int, is_own: bool = False) -> VesselKind:
    """The type of a position report tells more than the MMSI does, which is often set wrongly."""
    if mmsi in _DISTRESS_BEACONS:
        return VesselKind.DISTRESS
    return _BY_TYPE.get(message_type) or (VesselKind.OWN_SHIP if is_own else VesselKind.SHIP)


def name_in(fields: Mapping[str, Value]) -> str | None:
    """Return the sender's name from a decoded message. An aid has it in a field of its own."""
    name = fields.get("shipname") or fields.get("name")
    return name if isinstance(name, str) else None
