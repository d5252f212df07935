"""What the feeders on this machine say of themselves. It informs health, and never routing."""

from dataclasses import dataclass

from aismixer.config.load_feeder import DEFAULT_NAME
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
    said: Condition | None = None

    def why_silent(self) -> str:
        """Its last complaint is a clue, but may no longer be true."""
        if self.said is None:
            return "it is configured, but has never reported"
        if self.said.state is State.DOWN:
            return f"it has stopped reporting; it last said: {self.said.reason}"
        return "it has stopped reporting"


class Feeders(dict[str, KnownFeeder]):
    def hear(self, report: Report, input_tally: Tally, now: float) -> None:
        name = report.name if report.name == DEFAULT_NAME else f"feeder:{report.name}"
        if report.state == RETIRED:
            self.pop(name, None)
            return
        feeder = self._find(name, input_tally, now)
        feeder.input_tally, feeder.heard_at = input_tally, now
        feeder.said = Condition(_STATES.get(report.state, State.DOWN), report.reason)
        feeder.status.update(name, feeder.said, now)

    def expect_default(self, input_tally: Tally | None, now: float) -> None:
        """The config's own feeder is missed even if it never starts. None: there is no such."""
        if input_tally:
            self._find(DEFAULT_NAME, input_tally, now).input_tally = input_tally
        elif DEFAULT_NAME in self and self[DEFAULT_NAME].said is None:
            del self[DEFAULT_NAME]

    def refresh(self, now: float) -> None:
        for name, feeder in self.items():
            if now - feeder.heard_at >= SILENT_AFTER:
                feeder.status.update(name, Condition(State.DOWN, feeder.why_silent()), now)

    def behind(self, input_tally: Tally) -> list[State]:
        states = (f.status.condition.state for f in self.values() if f.input_tally is input_tally)
        return [state for state in states if state is not State.STARTING]

    def _find(self, name: str, input_tally: Tally, now: float) -> KnownFeeder:
        if name not in self and len(self) >= MAX_FEEDERS:
            del self[min(self, key=lambda other: self[other].heard_at)]
        return self.setdefault(name, KnownFeeder(Status(now), input_tally, now))
