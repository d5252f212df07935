"""The payload lengths that each AIS message type allows (ITU-R M.1371).

- A length is called impossible only if it misses its type's range by more than real equipment does.
- A type that is not in the table may have any length, so that a new type is never refused.
"""

PAYLOAD_BITS: dict[int, tuple[int, int]] = {
    1: (168, 168),  # Class A position
    2: (168, 168),  # Class A position, on an assigned schedule
    3: (168, 168),  # Class A position, special
    4: (168, 168),  # Base station report
    5: (424, 424),  # Static and voyage data
    6: (88, 1008),  # Addressed binary message
    7: (72, 168),  # Binary acknowledgement
    8: (56, 1008),  # Binary broadcast
    9: (168, 168),  # Search and rescue aircraft position
    10: (72, 72),  # Time inquiry
    11: (168, 168),  # Time response
    12: (72, 1008),  # Addressed safety message
    13: (72, 168),  # Safety acknowledgement
    14: (40, 1008),  # Safety broadcast
    15: (88, 160),  # Interrogation
    16: (96, 144),  # Assignment command
    17: (80, 816),  # Differential GNSS corrections
    18: (168, 168),  # Class B position
    19: (312, 312),  # Extended class B position
    20: (72, 160),  # Data link management
    21: (272, 360),  # Aid to navigation
    22: (168, 168),  # Channel management
    23: (160, 160),  # Group assignment
    24: (160, 168),  # Class B static data
    25: (40, 168),  # Single-slot binary message
    26: (60, 1064),  # Multiple-slot binary message
    27: (96, 96),  # Long-range position
}
"""The fewest and the most bits that the standard gives each type."""

# Transponders pad to a whole byte or leave out the spare bits at the end, and receivers miscount
# fill bits: a type 5 of 420 or 426 bits is an ordinary message.
TOLERANCE_BITS = 8

# Some transponders fill a whole slot with a type 27, and some aids to navigation fill two slots.
_PADDED_BITS = {21: 424, 27: 168}

POSSIBLE_BITS = {
    chr(ord("0") + number): range(
        fewest - TOLERANCE_BITS, _PADDED_BITS.get(number, most) + TOLERANCE_BITS + 1
    )
    for number, (fewest, most) in PAYLOAD_BITS.items()
}
"""The lengths that a payload may have, by its first character."""


def is_possible_length(payload: str, fill_bits: int = 0) -> bool:
    """Whether a whole message could have this payload, given the type that it starts with."""
    possible = POSSIBLE_BITS.get(payload[:1])
    return possible is None or 6 * len(payload) - fill_bits in possible
