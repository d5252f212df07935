"""The one answer to "is it working?". Every view shows this verdict, and none makes its own."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from aismixer.health.condition import Condition, State
from aismixer.text import counted


class Verdict(StrEnum):
    """`FAULT` if anything is down, `CHECK` if anything is losing messages, and otherwise `OK`."""

    OK = "ok"
    CHECK = "check"
    FAULT = "fault"


class Subject(NamedTuple):
    """Something that has a condition, under the title by which people know it."""

    title: str
    condition: Condition
    since: float = 0.0
    """When it came into its state, on the monotonic clock."""
    address: str = ""


class Traffic(NamedTuple):
    """What has moved in the last minute."""

    heard_per_minute: float | None
    """None if no input has heard a message."""
    inputs_are_losing: bool
    destinations_sending: int
    destinations: int


class Assessment(NamedTuple):
    """The verdict, one line that explains it, and a sentence for each thing that is wrong."""

    verdict: Verdict
    summary: str
    problems: list[str]
    losses: list[str]


def assess(subjects: Sequence[Subject], traffic: Traffic, reload_was_refused: bool) -> Assessment:
    """Judge a service. The summary names the first of the `subjects` that is in trouble."""
    problems = [
        f"{title} is down: {condition.reason.text}"
        for title, condition, *_ in subjects
        if condition.state is State.DOWN
    ]
    losses = [
        f"{title}: {condition.loss.text}" for title, condition, *_ in subjects if condition.loss
    ]
    if problems:
        more = f" (and {len(problems) - 1} more down)" if problems[1:] else ""
        return Assessment(Verdict.FAULT, problems[0] + more, problems, losses)

    clauses = [_about_inputs(traffic), _about_destinations(traffic), *losses[:1]]
    if reload_was_refused:
        clauses.append("the last reload was refused")
    return Assessment(Verdict.CHECK if losses else Verdict.OK, "; ".join(clauses), problems, losses)


def _about_inputs(traffic: Traffic) -> str:
    if traffic.heard_per_minute is not None:
        return f"working: {counted(round(traffic.heard_per_minute), 'message')} a minute in"
    if traffic.inputs_are_losing:
        return "running, but nothing usable is arriving"
    return "working, but quiet: no ships heard in the last minute"


def _about_destinations(traffic: Traffic) -> str:
    if not traffic.destinations:
        return "no destination is configured"
    destinations = counted(traffic.destinations, "destination")
    return f"sending to {traffic.destinations_sending} of {destinations}"
