"""A station's timer settings, kept apart so that config can import them without `cryptography`."""

from typing import NamedTuple


class Timing(NamedTuple):
    """The intervals and timeouts of a station's link to its hub, in seconds."""

    keepalive_interval: float = 30.0
    peer_timeout: float = 90.0
    session_refresh_interval: float = 3600.0
    """The session's keys are renewed this often. A value of 0 turns that off."""
    reconnect_delay: float = 5.0
    """This is the longest wait before a new handshake is tried."""
    max_age: float = 10.0
    """A message is held for this long while there is no session, and is then dropped."""
