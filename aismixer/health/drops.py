"""Every reason for which something is dropped, each with its class.

The names are released, as counters and as metric labels. A member cannot be defined without a
class, and the class alone decides what the drop means for the verdict (see `losses.py`).
"""

from enum import Enum, StrEnum, auto
from typing import Self


class DropClass(Enum):
    """What a drop means."""

    INTENDED = auto()
    """It was meant to be left out, or was never ours to relay."""
    DAMAGED = auto()
    """It was lost before it reached us, and only a broken part of it arrived."""
    LOST = auto()
    """It was a good message, and we could not deliver it."""


_INTENDED, _DAMAGED, _LOST = DropClass


class Drop(StrEnum):
    """Why a packet, connection, sentence or message went no further."""

    drop_class: DropClass

    def __new__(cls, name: str, drop_class: DropClass) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.drop_class = name, drop_class
        return member

    # At an input.
    DENIED = "denied", _INTENDED
    KERNEL = "kernel", _LOST
    TOO_LONG = "too_long", _DAMAGED
    TOO_MANY_CLIENTS = "too_many_clients", _LOST
    UNFINISHED = "unfinished", _DAMAGED

    # At an input for stations. Anyone can fail to authenticate, so that is no loss.
    BAD_MESSAGE = "bad_message", _DAMAGED
    BAD_SIGNATURE = "bad_signature", _INTENDED
    CLOCK = "clock", _INTENDED
    HELLO_FLOOD = "hello_flood", _INTENDED
    LOOP = "loop", _INTENDED
    NO_SESSION = "no_session", _INTENDED
    REPLAYED_DATA = "replayed_data", _INTENDED
    REPLAYED_HELLO = "replayed_hello", _INTENDED
    REPLY_FAILED = "reply_failed", _INTENDED
    STALE_DATA = "stale_data", _LOST
    UNDECRYPTABLE = "undecryptable", _DAMAGED
    UNKNOWN_STATION = "unknown_station", _INTENDED
    WRONG_STATION = "wrong_station", _DAMAGED
    WRONG_VERSION = "wrong_version", _INTENDED

    # In the engine.
    BAD_CHECKSUM = "bad_checksum", _DAMAGED
    CONFLICTING_FRAGMENT = "conflicting_fragment", _DAMAGED
    ECHO = "echo", _INTENDED
    INCOMPLETE_GROUP = "incomplete_group", _DAMAGED
    MALFORMED = "malformed", _DAMAGED
    NO_ROUTE = "no_route", _LOST
    NOT_AIS = "not_ais", _INTENDED
    REPEATED_FRAGMENT = "repeated_fragment", _INTENDED
    TOO_MANY_FRAGMENTS = "too_many_fragments", _DAMAGED

    # By a forwarder's own rules.
    FILTER_AREA = "filter_area", _INTENDED
    FILTER_DISTANCE = "filter_distance", _INTENDED
    FILTER_INTERVAL = "filter_interval", _INTENDED
    FILTER_MMSI = "filter_mmsi", _INTENDED
    FILTER_NO_POSITION = "filter_no_position", _INTENDED
    FILTER_TYPE = "filter_type", _INTENDED
    FILTER_UNDECODABLE = "filter_undecodable", _INTENDED
    LATE = "late", _INTENDED
    OTHER_HUB = "other_hub", _INTENDED
    OWN_SHIP = "own_ship", _INTENDED

    # At a destination.
    BACKLOG_FULL = "backlog_full", _LOST
    BUFFER_FULL = "buffer_full", _LOST
    CONNECTION_LOST = "connection_lost", _LOST
    LOSSY_LINK = "lossy_link", _LOST
    NO_CLIENT = "no_client", _INTENDED
    NOT_CONNECTED = "not_connected", _LOST
    REFUSED = "refused", _LOST
    REJECTED = "rejected", _LOST
    SEND_BUFFER_FULL = "send_buffer_full", _LOST
    SPOOL_DAMAGED = "spool_damaged", _LOST
    SPOOL_FULL = "spool_full", _LOST
    TOO_LARGE = "too_large", _LOST
    TOO_OLD = "too_old", _LOST
    UNREACHABLE = "unreachable", _LOST
    UNRESOLVED = "unresolved", _LOST

    # At the archive.
    NOT_RECORDED = "not_recorded", _LOST
