"""What the feeders on this machine say of themselves. It informs health, and never routing."""

from dataclasses import dataclass

from aismixer.config.feeder import DEFAULT_NAME
from aismixer.health import reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.counters import Counters
from aismixer.health.status import Status
from aismixer.net.component import record_condition
from aismixer.nmea.status_sentence import RETIRED

MAX_FEEDERS = 64
SILENT_AFTER = 12.0
"""A feeder is down once it has missed two reports."""
_STATES = {state.value: state for state in State}


@dataclass
class KnownFeeder:
    """A feeder that has reported, or that the config says should."""

    status: Status
    input_counters: Counters
    """The counters of the input to which it sends, which serve to identify that input."""
    heard_at: float
    last_report: Condition | None = None

    def why_silent(self) -> Reason:
        if self.last_report is None:
            return reasons.FEEDER_NEVER_REPORTED
        was_down = self.last_report.state is State.DOWN
        return reasons.feeder_silent(self.last_report.reason if was_down else None)


class Feeders(dict[str, KnownFeeder]):
    """The known feeders, by name. When the table is full, the longest silent one is forgotten."""

    def hear(self, report: InputStatus, input_counters: Counters, now: float) -> None:
        name = report.name if report.name == DEFAULT_NAME else f"feeder:{report.name}"
        if report.state == RETIRED:
            self.pop(name, None)
            return
        state = _STATES.get(report.state, State.DOWN)
        loss = reasons.feeder_losing(report.loss) if report.loss else None
        feeder = self._find_or_add(name, input_counters, now)
        feeder.input_counters, feeder.heard_at = input_counters, now
        feeder.last_report = Condition(state, reasons.feeder_says(state, report.reason), loss)
        record_condition(name, feeder.status, feeder.last_report, now)

    def expect_default(self, input_counters: Counters | None, now: float) -> None:
        """Expect the config's own feeder at this input, so that it is missed if it never starts.

        None says that the config has no such feeder.
        """
        if input_counters:
            self._find_or_add(DEFAULT_NAME, input_counters, now).input_counters = input_counters
        elif DEFAULT_NAME in self and self[DEFAULT_NAME].last_report is None:
            del self[DEFAULT_NAME]

    def refresh(self, now: float) -> None:
        for name, feeder in self.items():
            if now - feeder.heard_at >= SILENT_AFTER:
                silent = Condition(State.DOWN, feeder.why_silent(), since=feeder.heard_at)
                record_condition(name, feeder.status, silent, now)

    def states_behind(self, input_counters: Counters) -> list[State]:
        """The states of the feeders that send to one input, and that have started."""
        feeders = (feeder for feeder in self.values() if feeder.input_counters is input_counters)
        states = (feeder.status.condition.state for feeder in feeders)
        return [state for state in states if state is not State.STARTING]

    def _find_or_add(self, name: str, input_counters: Counters, now: float) -> KnownFeeder:
        if name not in self and len(self) >= MAX_FEEDERS:
            del self[min(self, key=lambda other: self[other].heard_at)]
        return self.setdefault(name, KnownFeeder(Status(now), input_counters, now))
