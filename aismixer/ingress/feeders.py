"""What the feeders on this machine say of themselves. It informs health, and never routing."""

from dataclasses import dataclass

from aismixer.core.condition import Condition, State
from aismixer.core.reports import RETIRED, Report
from aismixer.core.tally import Tally
from aismixer.net.part import Status

MAX_FEEDERS = 64
SILENT_AFTER = 12.0
"""Two missed reports."""
_STATES = {state.value: state for state in State}


@dataclass
class KnownFeeder:
    status: Status
    input_tally: Tally
    """That of the input to which it sends."""
    heard_at: float


class Feeders(dict[str, KnownFeeder]):
    def hear(self, report: Report, input_tally: Tally, now: float) -> None:
        name = f"feeder:{report.name}"
        if report.state == RETIRED:
            self.pop(name, None)
            return
        if name not in self and len(self) >= MAX_FEEDERS:
            del self[min(self, key=lambda other: self[other].heard_at)]
        feeder = self.setdefault(name, KnownFeeder(Status(now), input_tally, now))
        feeder.input_tally, feeder.heard_at = input_tally, now
        state = _STATES.get(report.state, State.DOWN)
        feeder.status.update(name, Condition(state, report.reason), now)

    def refresh(self, now: float) -> None:
        """A feeder that last gave a cause for being down keeps it, as that is the better clue."""
        for name, feeder in self.items():
            if (
                now - feeder.heard_at >= SILENT_AFTER
                and feeder.status.condition.state != State.DOWN
            ):
                reason = "it has stopped reporting; see `systemctl status 'aismixer-feeder*'`"
                feeder.status.update(name, Condition(State.DOWN, reason), now)

    def behind(self, input_tally: Tally) -> list[State]:
        return [f.status.condition.state for f in self.values() if f.input_tally is input_tally]
