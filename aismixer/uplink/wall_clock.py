"""How a spooled message keeps its age when its station reboots.

The monotonic clock starts afresh at each boot, so only the wall clock can bridge the gap. A station
that has no time server learns the time from its hub.
"""

from typing import NamedTuple

from aismixer.uplink.records import Batch
from aismixer.uplink.timing import MAX_AGE, milliseconds


class WallClock(NamedTuple):
    """What is known of the time during one boot."""

    boot_id: str
    offset: int
    """Unix time less monotonic time, in milliseconds."""
    is_certain: bool

    def updated(self, reading: "WallClock") -> "WallClock":
        """A reading that may be wrong never replaces one that is known to be right."""
        return reading if reading.is_certain or not self.is_certain else self


def retimed(batch: Batch, then: WallClock, now: WallClock) -> Batch:
    """Convert the times of a batch that was spooled `then` to this boot's monotonic clock."""
    if then.boot_id == now.boot_id:
        return batch
    shift, is_uncertain = then.offset - now.offset, not (then.is_certain and now.is_certain)
    # Whatever the clocks say, the messages were heard before this boot began.
    shift = min(shift, -max(record.heard for record in batch.records))
    earliest = -milliseconds(MAX_AGE)
    records = [
        each._replace(
            heard=max(earliest, each.heard + shift),
            is_time_uncertain=each.is_time_uncertain or is_uncertain,
        )
        for each in batch.records
    ]
    return batch._replace(records=records)
