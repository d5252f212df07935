"""Counters. One is declared by counting it, and every view shows whatever has been counted."""

from collections import defaultdict


class Tally:
    """Totals by name, and drops by reason. A source's drops also count for its `parent` input.

    Names and reasons are constants of the code, never text from outside, which bounds both tables.
    """

    __slots__ = ("drops", "parent", "totals")

    def __init__(self, parent: "Tally | None" = None) -> None:
        self.totals: defaultdict[str, int] = defaultdict(int)
        self.drops: defaultdict[str, int] = defaultdict(int)
        self.parent = parent

    def drop(self, reason: str, count: int = 1) -> None:
        if count:
            self.drops[reason] += count
            if self.parent:
                self.parent.drop(reason, count)
