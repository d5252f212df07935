"""The seam between the runtime and whatever turns frames into messages.

- A batch of frames and a plan go in. Messages, their targets and counts come out.
- An engine does no I/O, and shares no changing state with the runtime.
- Messages come out whole, in the order of the frames that completed them.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from aismixer.clock import Instant
from aismixer.core.assembler import AIVDMAssembler, AssemblerStats
from aismixer.core.contract import EgressTargetId
from aismixer.core.deduplicator import Deduplicator, DeduplicatorStats
from aismixer.core.encoder import encode
from aismixer.core.frames import Frames, IngressFrame
from aismixer.core.message import Kind, Message, Sentences
from aismixer.core.pass_through import is_wanted
from aismixer.core.plan import Plan, Targets
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.sentence import ANY_SENTENCE, checksum_is_right

Delivery = tuple[Message, Targets]


class Sender(NamedTuple):
    """Where a message came from: its source, and the station that sent it if one did."""

    source: str
    origin: str | None
    is_time_uncertain: bool = False
    """Whether that station could not tell how long ago it had heard the message."""


Reception = tuple[Sentences, Sender]
"""One whole AIS message as it was heard, before routing and deduplication."""


class Batch(NamedTuple):
    """Frames that one input has heard together."""

    frames: Frames
    heard: Instant
    is_late: bool = False


class Result:
    """What one call of an engine gave."""

    __slots__ = ("counts", "deliveries", "lines", "lost_groups", "receptions")

    def __init__(self) -> None:
        self.deliveries: list[Delivery] = []
        self.lines: dict[EgressTargetId, bytes] = {}
        """The finished lines for each of the plan's `outlets`. Such a target is in no delivery."""
        self.counts: defaultdict[str, Counters] = defaultdict(Counters)
        """For each source in the batch: its `messages`, `first`, `duplicates`, `late` and drops."""
        self.receptions: list[Reception] = []
        """This stays empty unless the plan `keeps_receptions`."""
        self.lost_groups: list[str] = []
        """The source of each unfinished group that was given up. It need not be in the batch."""

    def add(self, other: "Result") -> None:
        """Add the deliveries, lost groups and counts of another result to this one."""
        self.deliveries += other.deliveries
        self.lost_groups += other.lost_groups
        for source, counts in other.counts.items():
            self.counts[source].add(counts)


def count_unusable(frame: IngressFrame, counters: Counters) -> None:
    """Count a frame that has no AIS sentence in it, by what it has instead."""
    if b"VDM," in frame.payload or b"VDO," in frame.payload:
        counters.drop(Drop.MALFORMED)
        return
    counters.drop(Drop.NOT_AIS)
    if ANY_SENTENCE.search(frame.payload):
        counters.totals["other_nmea"] += 1


def _route_late(message: Message, plan: Plan, result: Result) -> None:
    """Count a late message and give it its targets, without deduplicating it."""
    counters, text = result.counts[message.source], message.sentences[0]
    targets = plan.routes.snapshot_for(message.source).target_ids
    if message.kind is not Kind.OTHER:
        counters.totals["late"] += 1
        drop = None if targets else Drop.NO_ROUTE
    else:
        counters.totals["other_nmea"] += 1
        address = text[1:-3].partition(",")[0]
        targets = tuple(t for t in targets if is_wanted(address, plan.pass_through.get(t, ())))
        drop = None if targets else Drop.NOT_AIS
        if targets and not checksum_is_right(text.encode()):
            drop = Drop.BAD_CHECKSUM
    if drop:
        counters.drop(drop)
    else:
        result.deliveries.append((message, targets))


class EngineStats(NamedTuple):
    """The sizes and the lifetime counts of an engine's tables."""

    assembler: AssemblerStats
    deduplicator: DeduplicatorStats


class Engine(Protocol):
    """Scans, assembles, routes and deduplicates. One that keeps no tables needs only `process`."""

    name: str

    def process(self, batch: Batch, plan: Plan, uses_outlets: bool = False) -> Result:
        """Turn a batch of frames into messages.

        With `uses_outlets`, the engine may write lines for the plan's `outlets` into
        `Result.lines`, and make no deliveries for those targets.
        """

    def relay(self, messages: Sequence[Message], plan: Plan) -> Result:
        """Route and deduplicate whole messages, which an uplink has brought with their own times.

        They have been recorded already, so this lists no receptions. By default, a live message is
        turned back into a frame for `process`. A late one is only routed, because `process` would
        record it as seen, and could then drop a live message as its duplicate.
        """
        result = Result()
        for message in messages:
            if message.is_late:
                _route_late(message, plan, result)
                continue
            lines, source = b"".join(encode(message)), message.source
            frame = IngressFrame(lines, source, source, "", message.label)
            part = self.process(Batch([frame], message.heard), plan)
            for given, _ in part.deliveries:
                given.origin, given.path = message.origin, message.path
            result.add(part)
        return result

    def expire(self, plan: Plan) -> Result:
        """Let go of what has grown too old, so that losses are counted while no traffic comes."""
        return Result()

    def stats(self) -> EngineStats:
        return EngineStats(AIVDMAssembler().stats(), Deduplicator().stats())
