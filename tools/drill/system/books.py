"""The record of a run, which the audits read afterwards. All times are Unix times."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.drill.system.plan import Episode, Station
from tools.drill.uplink.audit import Sentences


class Said(NamedTuple):
    """A message that receivers gave to their stations."""

    time: float
    stations: tuple[str, ...]


class Arrival(NamedTuple):
    sentences: Sentences
    time: float


class Recorded(NamedTuple):
    sentences: Sentences
    station: str
    time: float


class Sample(NamedTuple):
    """What one mixer's health report said at one moment."""

    time: float
    verdict: str
    troubled: dict[str, str]
    """The code of each row that is down or needs a look."""
    newly_lost: frozenset[str]
    """The rows that have counted a loss since the sample before."""
    is_holding_alerts: bool


class News(NamedTuple):
    """One item of an alert, such as "hub north" and "down"."""

    time: float
    sender: str
    subject: str
    state: str


class Usage(NamedTuple):
    megabytes: float
    descriptors: int
    disk_bytes: int


@dataclass
class Books:
    stations: dict[str, Station]
    said: dict[Sentences, Said] = field(default_factory=dict)
    episodes: list[Episode] = field(default_factory=list)
    arrivals: dict[str, list[Arrival]] = field(default_factory=lambda: defaultdict(list))
    """By sink."""
    samples: dict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    """By mixer."""
    drops: dict[tuple[str, str], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By mixer and row, and summed over the mixer's restarts."""
    news: list[News] = field(default_factory=list)
    usage: dict[str, list[Usage]] = field(default_factory=lambda: defaultdict(list))
    """By mixer."""
    _unfinished: dict[Hashable, Sentences] = field(default_factory=dict)

    def note_line(self, sink: str, stream: Hashable, sentence: str, now: float) -> None:
        """Joins the parts that come by one connection. One that loses its end has not arrived."""
        _, parts, part, *_ = [*sentence.split(",", 3), "", ""]
        earlier = self._unfinished.pop((sink, stream), ())
        sentences = (*earlier, sentence) if part != "1" else (sentence,)
        if part == parts:
            self.arrivals[sink].append(Arrival(sentences, now))
        else:
            self._unfinished[sink, stream] = sentences

    def faults_of(self, *subjects: str) -> list[Episode]:
        return [each for each in self.episodes if each.subject in subjects]


@dataclass
class Findings:
    figures: dict[str, str] = field(default_factory=dict)
    misses: list[str] = field(default_factory=list)

    def expect(self, outcome: object, miss: str) -> None:
        if not outcome:
            self.misses.append(miss)
