"""What the feeders on this machine say of themselves. It informs health, and never routing."""

from dataclasses import dataclass

from aismixer.config.feeder import DEFAULT_NAME
from aismixer.config.sdr import SDR_FEEDER
from aismixer.health import reasons, sdr_reasons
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
        name = _title(report.name)
        if report.state == RETIRED:
            self.forget(report.name)
            return
        state = _STATES.get(report.state, State.DOWN)
        loss = reasons.feeder_losing(report.loss) if report.loss else None
        feeder = self._find_or_add(name, input_counters, now)
        feeder.input_counters, feeder.heard_at = input_counters, now
        feeder.last_report = Condition(state, reasons.feeder_says(state, report.reason), loss)
        _record(name, feeder.status, feeder.last_report, now)

    def expect(self, name: str, input_counters: Counters | None, now: float) -> None:
        """Expect a feeder of the config at this input, so that it is missed if it never starts.

        Pass None for `input_counters` if the config has no such feeder.
        """
        title = _title(name)
        if input_counters:
            self._find_or_add(title, input_counters, now).input_counters = input_counters
        elif title in self and self[title].last_report is None:
            del self[title]

    def forget(self, name: str) -> None:
        self.pop(_title(name), None)

    def refresh(self, now: float) -> None:
        for name, feeder in self.items():
            if now - feeder.heard_at >= SILENT_AFTER:
                silent = Condition(State.DOWN, feeder.why_silent(), since=feeder.heard_at)
                _record(name, feeder.status, silent, now)

    def states_behind(self, input_counters: Counters) -> list[State]:
        """The states of the feeders that send to one input, and that have started."""
        feeders = (feeder for feeder in self.values() if feeder.input_counters is input_counters)
        states = (feeder.status.condition.state for feeder in feeders)
        return [state for state in states if state is not State.STARTING]

    def _find_or_add(self, name: str, input_counters: Counters, now: float) -> KnownFeeder:
        if name not in self and len(self) >= MAX_FEEDERS:
            del self[min(self, key=lambda other: self[other].heard_at)]
        return self.setdefault(name, KnownFeeder(Status(now), input_counters, now))


def _title(name: str) -> str:
    return name if name == DEFAULT_NAME else f"feeder:{name}"


def _record(title: str, status: Status, condition: Condition, now: float) -> None:
    """The usual fixes speak of serial ports and their units, so a dongle has fixes of its own."""
    if title == _title(SDR_FEEDER):
        state, reason, loss, since = condition
        fix = sdr_reasons.CHECK_RECEPTION if state is State.QUIET else sdr_reasons.CHECK_SDR
        reason = reason._replace(fix=fix) if reason.fix else reason
        loss = loss and loss._replace(fix=sdr_reasons.CHECK_SDR)
        condition = Condition(state, reason, loss, since)
    record_condition(title, status, condition, now)
