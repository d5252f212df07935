"""What the codes in a message mean, in words.

The code for "not available" has the label None. A code that is not listed is reserved.
"""

from collections.abc import Mapping

Labels = Mapping[int, str | None]

RESERVED = "Reserved"

NAVIGATION_STATUS: Labels = {
    0: "Under way by engine",
    1: "Anchored",
    2: "Not under command",
    3: "Restricted in ability to manoeuvre",
    4: "Constrained by draught",
    5: "Moored",
    6: "Aground",
    7: "Fishing",
    8: "Under way by sail",
    11: "Towing astern",
    12: "Pushing ahead or towing alongside",
    14: "Distress beacon active",
    15: None,
}

POSITION_DEVICE: Labels = {
    0: None,
    1: "GPS",
    2: "GLONASS",
    3: "GPS and GLONASS",
    4: "Loran-C",
    5: "Chayka",
    6: "Integrated navigation system",
    7: "Surveyed position",
    8: "Galileo",
    15: "Internal GNSS receiver",
}


def _with_cargoes(first: int, kind: str) -> Labels:
    """Ten codes for one kind of ship. A last digit from 1 to 4 tells of a hazardous cargo."""
    labels = dict.fromkeys(range(first, first + 10), kind)
    for code, category in enumerate(("X", "Y", "Z", "OS"), first + 1):
        labels[code] = f"{kind}, hazard category {category}"
    return labels


SHIP_TYPE: Labels = {
    0: None,
    **_with_cargoes(20, "Wing-in-ground craft"),
    30: "Fishing vessel",
    31: "Towing vessel",
    32: "Towing vessel with a long or wide tow",
    33: "Dredger or underwater works vessel",
    34: "Diving vessel",
    35: "Military vessel",
    36: "Sailing vessel",
    37: "Pleasure craft",
    **_with_cargoes(40, "High-speed craft"),
    50: "Pilot vessel",
    51: "Search and rescue vessel",
    52: "Tug",
    53: "Port tender",
    54: "Pollution control vessel",
    55: "Law enforcement vessel",
    **dict.fromkeys((56, 57), "Locally assigned"),
    58: "Medical transport",
    59: "Ship of a state that is not party to an armed conflict",
    **_with_cargoes(60, "Passenger ship"),
    **_with_cargoes(70, "Cargo ship"),
    **_with_cargoes(80, "Tanker"),
    **_with_cargoes(90, "Other ship"),
}

ASSIGNED_SHIP_TYPE: Labels = {**SHIP_TYPE, 0: "All ships"}

ASSIGNED_STATION_TYPE: Labels = {
    0: "All mobile stations",
    1: "Class A stations",
    2: "All class B stations",
    3: "Search and rescue aircraft",
    4: "Self-organising class B stations",
    5: "Carrier-sense class B stations",
    6: "Inland waterway stations",
    **dict.fromkeys((7, 8, 9), "Regionally assigned"),
    10: "Base station coverage area",
}

AID_TYPE: Labels = {
    0: None,
    1: "Reference point",
    2: "Radar beacon",
    3: "Fixed offshore structure",
    4: "Emergency wreck marking buoy",
    5: "Light with no sectors",
    6: "Sector light",
    7: "Front leading light",
    8: "Rear leading light",
    9: "North cardinal beacon",
    10: "East cardinal beacon",
    11: "South cardinal beacon",
    12: "West cardinal beacon",
    13: "Port-hand beacon",
    14: "Starboard-hand beacon",
    15: "Port-hand beacon of the preferred channel",
    16: "Starboard-hand beacon of the preferred channel",
    17: "Isolated danger beacon",
    18: "Safe water beacon",
    19: "Special beacon",
    20: "North cardinal buoy",
    21: "East cardinal buoy",
    22: "South cardinal buoy",
    23: "West cardinal buoy",
    24: "Port-hand buoy",
    25: "Starboard-hand buoy",
    26: "Port-hand buoy of the preferred channel",
    27: "Starboard-hand buoy of the preferred channel",
    28: "Isolated danger buoy",
    29: "Safe water buoy",
    30: "Special buoy",
    31: "Light vessel, large buoy or rig",
}
