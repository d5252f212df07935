"""A condition over time."""

from typing import NamedTuple

from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State


class Outage(NamedTuple):
    """A time spent down, on the monotonic clock, and the first reason that was given for it."""

    cause: Reason
    began: float
    ended: float


class Status:
    """The present condition, the time since which its state has held, and the last outage."""

    def __init__(self, now: float) -> None:
        self.condition = Condition(State.STARTING, reasons.STARTING)
        self.since = now
        self.last_outage: Outage | None = None
        self.cause = reasons.STARTING
        """The first reason that was given when it last went down."""

    @property
    def is_down(self) -> bool:
        return self.condition.state is State.DOWN

    def update(self, condition: Condition, now: float) -> None:
        before, self.condition = self.condition.state, condition
        if condition.state is before:
            return
        if condition.state is State.DOWN:
            self.cause = condition.reason
        elif before is State.DOWN:
            self.last_outage = Outage(self.cause, self.since, now)
        began = now if condition.since is None else condition.since
        self.since = max(began, self.last_outage.ended) if self.last_outage else began
