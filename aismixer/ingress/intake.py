"""The seam through which an uplink's messages enter the mixer, assembled and with their times."""

from typing import Protocol

from aismixer.health.counters import Counters
from aismixer.uplink.conversion import Hop
from aismixer.uplink.hub import Arrival
from aismixer.uplink.spans import Spans


class Intake(Protocol):
    """Takes stations' batches, and says when they are safe and so may be acknowledged.

    A message is safe once it has been written to the archive, and to the spool of any onward
    uplink.
    """

    def take(self, arrival: Arrival, hop: Hop, relayed: Spans, counters: Counters) -> bool:
        """Relay what is not yet in `relayed`, and record what the archive does not have yet.

        Returns whether the batch will become safe. If not, the station must send it again later.
        """

    def is_keeping(self) -> bool:
        """Whether the hub can store messages at present, so that a new batch will become safe."""

    def safe_before(self) -> float:
        """All that was taken before this time is safe."""

    def make_safe(self) -> None:
        """Someone is waiting for an acknowledgement, so write now."""

    def has_room_for_backlog(self) -> bool: ...
