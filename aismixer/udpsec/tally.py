"""A station's count of the messages that it sent in a session and that never reached the hub.

Each ping says how many have been sent, and its pong says how many of those are missing. A ping can
overtake a message, so a message counts as lost only when two pongs in a row have missed it. On a
link that reorders packets all the time, a session's count may still be a few too high.
"""

from dataclasses import dataclass


@dataclass
class Tally:
    sent: int = 0
    missing: int = 0
    """What the latest pong said."""
    counted: int = 0
    """How many have been counted as dropped, for this reason or another."""

    @property
    def needs_another_pong(self) -> bool:
        return self.missing > self.counted

    def newly_lost(self, missing: int) -> int:
        """Take a pong's figure, and return how many more messages are now known to be lost."""
        before, self.missing = self.missing, min(missing, self.sent)
        lost = max(0, min(before, self.missing) - self.counted)
        self.counted += lost
        return lost
