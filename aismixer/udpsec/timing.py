"""A station's timers, in seconds. They stand alone so that config needs no cryptography."""

from typing import NamedTuple


class Timing(NamedTuple):
    keepalive_interval: float = 30.0
    peer_timeout: float = 90.0
    session_refresh_interval: float = 3600.0
    """0 turns timed rekeying off."""
    reconnect_delay: float = 5.0
    max_age: float = 10.0
