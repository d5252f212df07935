"""The fields of each type of AIS message (ITU-R M.1371), under the names that gpsd gives them.

A row gives a name, the bit at which the field starts, its width in bits, and a conversion if it
needs one. Rows come in the order of the JSON form. Spare bits have no row, and two rows may read
the same bits. A name has the same type of value in every table.
"""

from collections.abc import Mapping

from aismixer.ais import labels
from aismixer.ais.conversions import (
    below,
    coordinate,
    dimension,
    draught,
    eta,
    fast_turn,
    is_auxiliary_craft,
    rate_of_turn,
    scaled,
    timestamp,
    unless,
)
from aismixer.ais.fields import Data, Field, Table, Text, Trailer, Variants

# Groups of fields that several types share. Each takes the bit at which it starts.


def _position(start: int) -> Table:
    """In ten-thousandths of a minute."""
    return (
        Field("lon", start, 28, coordinate(28, 600_000, 180)),
        Field("lat", start + 28, 27, coordinate(27, 600_000, 90)),
    )


def _coarse_position(start: int, prefix: str = "") -> Table:
    """In tenths of a minute."""
    return (
        Field(f"{prefix}lon", start, 18, coordinate(18, 600, 180)),
        Field(f"{prefix}lat", start + 18, 17, coordinate(17, 600, 90)),
    )


def _area(start: int) -> Table:
    return (*_coarse_position(start, "ne_"), *_coarse_position(start + 35, "sw_"))


def _second(start: int) -> Field:
    return Field("second", start, 6, unless(60))


def _ship_motion(start: int) -> Table:
    return (
        Field("speed", start, 10, scaled(10, limit=1023)),
        Field("accuracy", start + 10, 1, bool),
        *_position(start + 11),
        Field("course", start + 66, 12, scaled(10, limit=3600)),
        Field("heading", start + 78, 9, below(360)),
        _second(start + 87),
    )


def _dimensions(start: int) -> Table:
    return (
        Field("to_bow", start, 30, dimension(shift=21, width=9)),
        Field("to_stern", start, 30, dimension(shift=12, width=9)),
        Field("to_port", start, 30, dimension(shift=6, width=6)),
        Field("to_starboard", start, 30, dimension(shift=0, width=6)),
    )


def _labelled(name: str, start: int, width: int, meanings: labels.Labels) -> Table:
    """A code, and then the same in words."""

    def label(code: int) -> str | None:
        return meanings.get(code, labels.RESERVED)

    return (
        Field(name, start, width, lambda code: code if label(code) else None),
        Field(f"{name}_text", start, width, label),
    )


def _status(start: int) -> Table:
    return _labelled("status", start, 4, labels.NAVIGATION_STATUS)


def _ship_type(start: int) -> Table:
    return _labelled("shiptype", start, 8, labels.SHIP_TYPE)


def _position_device(start: int) -> Table:
    return _labelled("epfd", start, 4, labels.POSITION_DEVICE)


def _application(start: int) -> Table:
    return (Field("dac", start, 10), Field("fid", start + 10, 6))


def _acknowledgement(start: int, ordinal: int) -> Table:
    return (Field(f"mmsi{ordinal}", start, 30), Field(f"seqno{ordinal}", start + 30, 2))


def _assignment(start: int, ordinal: int) -> Table:
    return (
        Field(f"mmsi{ordinal}", start, 30),
        Field(f"offset{ordinal}", start + 30, 12),
        Field(f"increment{ordinal}", start + 42, 10),
    )


def _reservation(start: int, ordinal: int) -> Table:
    return (
        Field(f"offset{ordinal}", start, 12),
        Field(f"number{ordinal}", start + 12, 4),
        Field(f"timeout{ordinal}", start + 16, 3),
        Field(f"increment{ordinal}", start + 19, 11),
    )


def _slot_binary(radio_width: int) -> Table:
    """Types 25 and 26. Two flags say whether an address and an application come before the data."""

    def application(start: int) -> Table:
        return (Field("app_id", start, 16), *_application(start))

    def data(start: int) -> Table:
        radio = (Trailer("radio", start, radio_width),) if radio_width else ()
        return (Data("data", start, trailer=radio_width), *radio)

    address = Field("dest_mmsi", 40, 30)
    by_flags: dict[int, Table] = {
        0b00: data(40),
        0b01: (*application(40), *data(56)),
        0b10: (address, *data(70)),
        0b11: (address, *application(70), *data(86)),
    }
    return (
        Field("addressed", 38, 1, bool),
        Field("structured", 39, 1, bool),
        Variants(38, 2, by_flags),
    )


_ADDRESS: Table = (
    Field("seqno", 38, 2),
    Field("dest_mmsi", 40, 30),
    Field("retransmit", 70, 1, bool),
)

# The tables themselves.

HEADER: Table = (
    Field("type", 0, 6),
    Field("repeat", 6, 2),
    Field("mmsi", 8, 30),
)

_CLASS_A_POSITION: Table = (
    *_status(38),
    Field("turn", 42, 8, rate_of_turn),
    Field("fast_turn", 42, 8, fast_turn),
    *_ship_motion(50),
    Field("maneuver", 143, 2, unless(0)),
    Field("raim", 148, 1, bool),
    Field("radio", 149, 19),
)

_TIME_AND_POSITION: Table = (
    Field("timestamp", 38, 40, timestamp),
    Field("accuracy", 78, 1, bool),
    *_position(79),
    *_position_device(134),
    Field("raim", 148, 1, bool),
    Field("radio", 149, 19),
)

_SHIP_AND_VOYAGE: Table = (
    Field("imo", 40, 30, unless(0)),
    Field("ais_version", 38, 2),
    Text("callsign", 70, 42),
    Text("shipname", 112, 120),
    *_ship_type(232),
    *_dimensions(240),
    *_position_device(270),
    Field("eta", 274, 20, eta),
    Field("draught", 294, 8, draught),
    Text("destination", 302, 120),
    Field("dte", 422, 1),
)

_ADDRESSED_BINARY: Table = (*_ADDRESS, *_application(72), Data("data", 88))

_ACKNOWLEDGEMENTS: Table = (
    *_acknowledgement(40, 1),
    *_acknowledgement(72, 2),
    *_acknowledgement(104, 3),
    *_acknowledgement(136, 4),
)

_BROADCAST_BINARY: Table = (*_application(40), Data("data", 56))

_AIRCRAFT_POSITION: Table = (
    Field("alt", 38, 12, unless(4095)),
    Field("speed", 50, 10, scaled(1, limit=1023)),
    Field("accuracy", 60, 1, bool),
    *_position(61),
    Field("course", 116, 12, scaled(10, limit=3600)),
    _second(128),
    Field("regional", 134, 8),
    Field("dte", 142, 1),
    Field("assigned", 146, 1, bool),
    Field("raim", 147, 1, bool),
    Field("radio", 148, 20),
)

_TIME_INQUIRY: Table = (Field("dest_mmsi", 40, 30),)

_ADDRESSED_SAFETY_TEXT: Table = (*_ADDRESS, Text("text", 72, 936))

_BROADCAST_SAFETY_TEXT: Table = (Text("text", 40, 968),)

_INTERROGATION: Table = (
    Field("mmsi1", 40, 30),
    Field("type1_1", 70, 6),
    Field("offset1_1", 76, 12),
    Field("type1_2", 90, 6),
    Field("offset1_2", 96, 12),
    Field("mmsi2", 110, 30),
    Field("type2_1", 140, 6),
    Field("offset2_1", 146, 12),
)

_ASSIGNED_MODE: Table = (*_assignment(40, 1), *_assignment(92, 2))

_GNSS_CORRECTIONS: Table = (*_coarse_position(40), Data("data", 80))

_CLASS_B_POSITION: Table = (
    Field("reserved", 38, 8),
    *_ship_motion(46),
    Field("regional", 139, 2),
    Field("cs", 141, 1, bool),
    Field("display", 142, 1, bool),
    Field("dsc", 143, 1, bool),
    Field("band", 144, 1, bool),
    Field("msg22", 145, 1, bool),
    Field("assigned", 146, 1, bool),
    Field("raim", 147, 1, bool),
    Field("radio", 148, 20),
)

_EXTENDED_CLASS_B_POSITION: Table = (
    Field("reserved", 38, 8),
    *_ship_motion(46),
    Field("regional", 139, 4),
    Text("shipname", 143, 120),
    *_ship_type(263),
    *_dimensions(271),
    *_position_device(301),
    Field("raim", 305, 1, bool),
    Field("dte", 306, 1),
    Field("assigned", 307, 1, bool),
)

_SLOT_RESERVATIONS: Table = (
    *_reservation(40, 1),
    *_reservation(70, 2),
    *_reservation(100, 3),
    *_reservation(130, 4),
)

_AID_TO_NAVIGATION: Table = (
    *_labelled("aid_type", 38, 5, labels.AID_TYPE),
    Text("name", 43, 120, extension=(272, 84)),
    *_position(164),
    Field("accuracy", 163, 1, bool),
    *_dimensions(219),
    *_position_device(249),
    _second(253),
    Field("regional", 260, 8),
    Field("off_position", 259, 1, bool),
    Field("raim", 268, 1, bool),
    Field("virtual_aid", 269, 1, bool),
    Field("assigned", 270, 1, bool),
)

_CHANNEL_MANAGEMENT: Table = (
    Field("channel_a", 40, 12),
    Field("channel_b", 52, 12),
    Field("txrx", 64, 4),
    Field("power", 68, 1, bool),
    Variants(139, 1, {0: _area(69), 1: (Field("dest1", 69, 30), Field("dest2", 104, 30))}),
    Field("addressed", 139, 1, bool),
    Field("band_a", 140, 1, bool),
    Field("band_b", 141, 1, bool),
    Field("zonesize", 142, 3),
)

_GROUP_ASSIGNMENT: Table = (
    *_area(40),
    *_labelled("stationtype", 110, 4, labels.ASSIGNED_STATION_TYPE),
    *_labelled("shiptype", 114, 8, labels.ASSIGNED_SHIP_TYPE),
    Field("txrx", 144, 2),
    Field("interval", 146, 4),
    Field("quiet", 150, 4),
)

_STATIC_PART_A: Table = (Text("shipname", 40, 120),)

_STATIC_PART_B: Table = (
    *_ship_type(40),
    Text("vendorid", 48, 18),
    Field("model", 66, 4),
    Field("serial", 70, 20),
    Text("callsign", 90, 42),
    Variants(
        8,
        30,
        {False: _dimensions(132), True: (Field("mothership_mmsi", 132, 30, unless(0)),)},
        is_auxiliary_craft,
    ),
    *_position_device(162),
)

_STATIC_DATA: Table = (
    Field("part", 38, 2, lambda code: "ABCD"[code]),
    Variants(38, 2, {0: _STATIC_PART_A, 1: _STATIC_PART_B}),
)

_LONG_RANGE_POSITION: Table = (
    *_status(40),
    Field("accuracy", 38, 1, bool),
    *_coarse_position(44),
    Field("speed", 79, 6, scaled(1, limit=63)),
    Field("course", 85, 9, scaled(1, limit=360)),
    Field("raim", 39, 1, bool),
    Field("gnss", 94, 1, bool),
)

# gpsd does not read this type, so its own fields have the names that pyais gives them.
_SINGLE_SLOT_AID_TO_NAVIGATION: Table = (
    _second(38),
    *_position(44),
    Field("restricted", 99, 2),
    Field("station_type", 101, 3),
    Field("aid_type", 104, 7, unless(0)),
    Field("iala_mrn", 111, 17),
    Field("dimension", 128, 4),
    Field("dimensions_a", 132, 9),
    Field("dimensions_b", 141, 11),
    Field("dimension_additional_data", 152, 1, bool),
    Field("charted_status", 153, 1, bool),
    Field("station_status", 154, 4),
    Field("status_bits", 158, 8),
    Field("auth", 167, 1, bool),
)

BY_TYPE: Mapping[int, Table] = {
    1: _CLASS_A_POSITION,
    2: _CLASS_A_POSITION,
    3: _CLASS_A_POSITION,
    4: _TIME_AND_POSITION,
    5: _SHIP_AND_VOYAGE,
    6: _ADDRESSED_BINARY,
    7: _ACKNOWLEDGEMENTS,
    8: _BROADCAST_BINARY,
    9: _AIRCRAFT_POSITION,
    10: _TIME_INQUIRY,
    11: _TIME_AND_POSITION,
    12: _ADDRESSED_SAFETY_TEXT,
    13: _ACKNOWLEDGEMENTS,
    14: _BROADCAST_SAFETY_TEXT,
    15: _INTERROGATION,
    16: _ASSIGNED_MODE,
    17: _GNSS_CORRECTIONS,
    18: _CLASS_B_POSITION,
    19: _EXTENDED_CLASS_B_POSITION,
    20: _SLOT_RESERVATIONS,
    21: _AID_TO_NAVIGATION,
    22: _CHANNEL_MANAGEMENT,
    23: _GROUP_ASSIGNMENT,
    24: _STATIC_DATA,
    25: _slot_binary(radio_width=0),
    26: _slot_binary(radio_width=20),
    27: _LONG_RANGE_POSITION,
    28: _SINGLE_SLOT_AID_TO_NAVIGATION,
}
"""What follows the header in each type of message."""
