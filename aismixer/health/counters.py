"""Counts of traffic and of drops. Totals are not declared: views show whatever was counted."""

from collections import defaultdict

from aismixer.health.drops import Drop


class Counters:
    """Totals by name, and drops by reason. A source's drops also count for its `parent` input.

    The names of totals are constants in the code, never text from outside, which bounds the table.
    """

    __slots__ = ("drops", "parent", "totals")

    def __init__(self, parent: "Counters | None" = None) -> None:
        self.totals: defaultdict[str, int] = defaultdict(int)
        self.drops: defaultdict[Drop, int] = defaultdict(int)
        self.parent = parent

    def drop(self, reason: Drop, count: int = 1) -> None:
        if count:
            self.drops[reason] += count
            if self.parent:
                self.parent.drop(reason, count)

    def add(self, other: "Counters") -> None:
        """Count everything that `other` has counted."""
        for name, count in other.totals.items():
            self.totals[name] += count
        for reason, count in other.drops.items():
            self.drop(reason, count)
