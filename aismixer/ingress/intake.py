"""The seam through which an uplink's messages enter the mixer. They are whole, and have a past."""

from typing import Protocol

from aismixer.health.counters import Counters
from aismixer.uplink.conversion import Hop
from aismixer.uplink.hub import Arrival
from aismixer.uplink.spans import Spans


class Intake(Protocol):
    """The archive and the spools of onward uplinks are the places where a message is safe."""

    def take(self, arrival: Arrival, hop: Hop, relayed: Spans, counters: Counters) -> bool:
        """Relay what is not yet in `relayed`, and record what the archive does not have yet.

        Tells whether the batch will become safe. If it will not, it must be given again later.
        """

    def is_keeping(self) -> bool:
        """Whether a batch that is given now will become safe."""

    def safe_before(self) -> float:
        """All that was taken before this time is safe."""

    def make_safe(self) -> None:
        """Someone is waiting for an acknowledgement, so write now."""

    def has_room_for_backlog(self) -> bool: ...
