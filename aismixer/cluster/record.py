"""A hub's account of itself, which it publishes for the others. This is format 1.

A field may be added if it has a default. Any other change needs a new format.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from aismixer.health import cluster_reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.events import Told
from aismixer.health.verdict import Subject, Verdict
from aismixer.jsonform import from_untrusted_json

FORMAT = 1
_COULD_BE_MARKUP = re.compile(r"[<>@\[\]]|://")


class Phase(StrEnum):
    """Whether a hub is still there."""

    RUNNING = "running"
    STOPPED = "stopped"
    LEFT = "left"
    """It is no longer meant to be in the cluster, so its absence is no fault."""


@dataclass(frozen=True)
class ReasonRecord:
    """A `Reason` as it is published. It is a type of its own, so that the format stays fixed."""

    code: str
    text: str
    fix: str

    def reason_on(self, hub: str) -> Reason:
        """An alert shows a fix unescaped, so one that could be markup is replaced."""
        if _COULD_BE_MARKUP.search(self.fix):
            return cluster_reasons.on_hub(hub, cluster_reasons.see_that_hub(self.code, self.text))
        return cluster_reasons.on_hub(hub, Reason(self.code, self.text, self.fix))


@dataclass(frozen=True)
class SubjectRecord:
    """One of a hub's inputs, feeders, stations, destinations or services."""

    title: str
    address: str
    state: State
    age: float
    reason: ReasonRecord
    loss: ReasonRecord | None

    @classmethod
    def of(cls, subject: Subject, now: float) -> Self:
        state, reason, loss, _ = subject.condition
        age = round(now - subject.since, 1)
        return cls(
            subject.title,
            subject.address,
            state,
            age,
            ReasonRecord(*reason),
            loss and ReasonRecord(*loss),
        )

    def subject_on(self, hub: str, published_at: float) -> Subject:
        since = published_at - max(0.0, self.age)
        loss = self.loss.reason_on(hub) if self.loss else None
        condition = Condition(self.state, self.reason.reason_on(hub), loss, since)
        return Subject(self.title, condition, since, self.address)


@dataclass(frozen=True, kw_only=True)
class Record:
    """All that one hub publishes. Settings and keys are fingerprints, to show differences."""

    format: int = FORMAT
    phase: Phase = Phase.RUNNING
    run: str = ""
    version: str = ""
    station_id: str | None = None
    uptime: float = 0.0
    """This also makes each record differ from the last, which is the sign of life."""
    verdict: Verdict = Verdict.OK
    summary: str = ""
    per_minute: float = 0.0
    parts: list[SubjectRecord] = field(default_factory=list)
    present: dict[str, float] = field(default_factory=dict)
    """The stations that are connected to it, and how many messages each brings in a minute."""
    station_keys: dict[str, str] = field(default_factory=dict)
    destinations: dict[str, str] = field(default_factory=dict)
    dedup: str = ""
    can_alert: bool = False
    sends_alerts: bool = False
    told: list[Told] = field(default_factory=list)
    """Its ledger of the alerts and recoveries that people have had."""


def read_record(data: bytes) -> Record | None:
    """None if it makes no sense, or has another format."""
    try:
        parsed = json.loads(data)
        return from_untrusted_json(Record, parsed) if parsed["format"] == FORMAT else None
    except (KeyError, TypeError, ValueError, RecursionError):
        return None


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
