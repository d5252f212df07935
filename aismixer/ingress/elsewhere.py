"""What a cluster tells a hub of a station that is connected to another."""

from typing import NamedTuple

from aismixer.health.condition import Condition


class Elsewhere(NamedTuple):
    """A station's state on another hub. It is only displayed, and never decides who may connect."""

    hub: str | None
    condition: Condition
    known_at: float
    """When the other hub said so, on our monotonic clock."""
    address: str = ""
    per_minute: float = 0.0
