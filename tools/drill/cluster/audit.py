"""What a cluster was given, set against what its shared destination got. It does no I/O."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.drill.uplink.audit import Sentences

EVERY_HUB = "every hub"


class Sent(NamedTuple):
    heard_by: str
    """The only station that heard it, or else `EVERY_HUB`."""
    time: float


class Delivery(NamedTuple):
    hub: str
    sentences: Sentences
    time: float


class Findings(NamedTuple):
    lost: list[Sent]
    repeated: list[Sent]
    """A message is here once for each further copy."""
    corrupted: int


@dataclass
class ClusterAudit:
    """No two messages may be alike."""

    sent: dict[Sentences, Sent] = field(default_factory=dict)
    deliveries: list[Delivery] = field(default_factory=list)
    _unfinished: dict[str, Sentences] = field(default_factory=dict)

    def note_line(self, hub: str, sentence: str, now: float) -> None:
        """A message's parts must come from one hub, in order, and with nothing between them."""
        _, parts, part, _ = sentence.split(",", 3)
        sentences = self._unfinished.pop(hub, ())
        if sentences and part == "1":
            self.deliveries.append(Delivery(hub, sentences, now))
            sentences = ()
        sentences += (sentence,)
        if part == parts:
            self.deliveries.append(Delivery(hub, sentences, now))
        else:
            self._unfinished[hub] = sentences

    def first_delivery(self, station: str, since: float, not_by: str = "") -> Delivery | None:
        """The first of a message that this station alone heard since then."""
        for delivery in self.deliveries:
            sent = self.sent.get(delivery.sentences)
            if sent and sent.heard_by == station and sent.time >= since and delivery.hub != not_by:
                return delivery
        return None

    def longest_delay(self, heard_by: str) -> float:
        """Until a message's first copy came."""
        first = {each.sentences: each.time for each in reversed(self.deliveries)}
        sent = ((self.sent.get(sentences), time) for sentences, time in first.items())
        delays = (time - each.time for each, time in sent if each and each.heard_by == heard_by)
        return max(delays, default=0.0)

    def live(self) -> Findings:
        whole = [each.sentences for each in self.deliveries]
        return self.compare([*whole, *self._unfinished.values()])

    def compare(self, messages: Iterable[Sentences]) -> Findings:
        copies = Counter(messages)
        return Findings(
            lost=[sent for each, sent in self.sent.items() if each not in copies],
            repeated=[sent for each, sent in self.sent.items() for _ in range(copies[each] - 1)],
            corrupted=sum(count for each, count in copies.items() if each not in self.sent),
        )
