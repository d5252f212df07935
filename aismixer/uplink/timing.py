"""The timeouts and intervals that both ends of an uplink rely on, in seconds."""

ACK_INTERVAL = 3.5
"""The least time between two acknowledgements. Each costs about as much as five messages."""
ANSWER_WITHIN = 4.5
"""A hub answers any bytes within this time plus one tick, if only with an empty `Ack`."""
HUB_SILENT_AFTER = 10.0

BUSY_PING_INTERVAL = 10
IDLE_PING_INTERVAL = 30
BUSY_FOR = 60.0
"""A station pings at the busy interval for this long after its last batch."""
STATION_OVERDUE_AFTER = 15.0
"""How long a hub waits beyond the time by which the station had promised its next frame."""

MAX_CLOCK = 1 << 50
"""The largest time, positive or negative, that a frame may hold, in milliseconds."""
MAX_AGE = 100 * 365 * 86_400.0
"""Only a broken clock gives a greater age. It is cut to this, so that it stays within bounds."""


def milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
