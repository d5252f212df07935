"""Every reason for which something is dropped. The names are released, as counters and labels."""

from enum import StrEnum, auto


class Drop(StrEnum):
    """Why a packet, connection, sentence or message went no further."""

    # At an input.
    DENIED = auto()
    KERNEL = auto()
    TOO_LONG = auto()
    TOO_MANY_CLIENTS = auto()
    UNFINISHED = auto()

    # At a UDPSEC input.
    BAD_MESSAGE = auto()
    BAD_SIGNATURE = auto()
    CLOCK = auto()
    HELLO_FLOOD = auto()
    NO_SESSION = auto()
    REPLAYED_DATA = auto()
    REPLAYED_HELLO = auto()
    REPLY_FAILED = auto()
    STALE_DATA = auto()
    UNDECRYPTABLE = auto()
    UNKNOWN_STATION = auto()
    WRONG_STATION = auto()

    # In the engine.
    BAD_CHECKSUM = auto()
    CONFLICTING_FRAGMENT = auto()
    INCOMPLETE_GROUP = auto()
    MALFORMED = auto()
    NO_ROUTE = auto()
    NOT_AIS = auto()
    REPEATED_FRAGMENT = auto()
    TOO_MANY_FRAGMENTS = auto()

    # By a forwarder's own rules.
    FILTER_AREA = auto()
    FILTER_DISTANCE = auto()
    FILTER_INTERVAL = auto()
    FILTER_MMSI = auto()
    FILTER_NO_POSITION = auto()
    FILTER_TYPE = auto()
    FILTER_UNDECODABLE = auto()
    OWN_SHIP = auto()

    # At a destination.
    BACKLOG_FULL = auto()
    BUFFER_FULL = auto()
    CONNECTION_LOST = auto()
    NO_CLIENT = auto()
    NOT_CONNECTED = auto()
    REFUSED = auto()
    SEND_BUFFER_FULL = auto()
    TOO_LARGE = auto()
    TOO_OLD = auto()
    UNREACHABLE = auto()
    UNRESOLVED = auto()
