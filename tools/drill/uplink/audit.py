"""What a station was given, set against what its hubs recorded and relayed. It does no I/O."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from aismixer.nmea.sentence import payload_of

Sentences = tuple[str, ...]


class Heard(NamedTuple):
    """A message, with its Unix time."""

    sentences: Sentences
    time: float


class Relayed(NamedTuple):
    """A message that came to a live destination."""

    hub: str
    message: Heard
    arrived: float


class Findings(NamedTuple):
    lost: list[Heard]
    repeated: int
    """Further copies within one archive."""
    in_two_archives: int
    corrupted: int
    """Receptions that differ from all that was sent."""
    time_error: float
    """The largest, either way, in seconds."""


@dataclass
class Audit:
    """No two messages may begin with the same payload."""

    relayed: list[Relayed] = field(default_factory=list)
    _sent: dict[str, Heard] = field(default_factory=dict)

    @property
    def sent(self) -> int:
        return len(self._sent)

    def note_sent(self, message: Heard) -> None:
        self._sent[payload_of(message.sentences[0])] = message

    def note_relayed(self, hub: str, sentence: str, now: float) -> None:
        """A message counts as relayed with its first sentence."""
        is_first = sentence.split(",")[2] == "1"
        if is_first and (message := self._sent.get(payload_of(sentence))):
            self.relayed.append(Relayed(hub, message, now))

    def live_again(self, hub: str, since: float) -> float | None:
        """Seconds until this hub relayed a message that was sent since then, if it has."""
        fresh = (each for each in self.relayed if each.hub == hub and each.message.time >= since)
        return next((each.arrived - since for each in fresh), None)

    def oldest_relayed(self) -> float:
        return max((each.arrived - each.message.time for each in self.relayed), default=0.0)

    def relayed_twice(self) -> int:
        return len(self.relayed) - len({(each.hub, each.message) for each in self.relayed})

    def compare(self, archives: Mapping[str, Iterable[Heard]]) -> Findings:
        copies: Counter[tuple[str, Heard]] = Counter()
        corrupted, time_error = 0, 0.0
        for hub, receptions in archives.items():
            for sentences, time in receptions:
                message = self._sent.get(payload_of(sentences[0]))
                if message is None or message.sentences != sentences:
                    corrupted += 1
                    continue
                copies[hub, message] += 1
                time_error = max(time_error, math.fabs(time - message.time))
        recorded = {message for _, message in copies}
        return Findings(
            lost=[message for message in self._sent.values() if message not in recorded],
            repeated=copies.total() - len(copies),
            in_two_archives=len(copies) - len(recorded),
            corrupted=corrupted,
            time_error=time_error,
        )
