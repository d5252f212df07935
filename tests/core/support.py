"""Sentences, and drivers that feed them to the public processor or straight to the engine."""

from collections import defaultdict
from functools import reduce
from operator import xor

from aismixer.clock import Instant
from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    Deduplicator,
    IngressFrame,
    OutputBatch,
    ProcessingSnapshot,
    ProcessorOptions,
    PythonDataPlaneProcessor,
)
from aismixer.core.encoder import DEFAULT_FORM, encode
from aismixer.core.engine import Batch
from aismixer.core.plan import Plan, Routes
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from tests.support.ais import sentence
from tests.support.clock import FakeClock
from tests.support.twins import engine_like

ONE, OTHER = sentence("1,1,,A,onetwo,0"), sentence("1,1,,A,other,0")
OWN = sentence("1,1,,A,onetwo,0", "AIVDO")
PAIR = FIRST, SECOND = sentence("2,1,1,A,one,0"), sentence("2,2,1,A,two,0")
WRONG = ONE.replace(b"two", b"bad")
WALL, MADE_UP, IP = 1_800_000_000, "9" * 18, "192_0_2_1"
HEARD = Instant(5.0, WALL + 0.9)


def everyone(*targets):
    return ProcessingSnapshot(0, DeduplicationMode.GLOBAL, targets)


def routed(*targets, generation=0):
    return ProcessingSnapshot(generation, DeduplicationMode.PER_TARGET, targets)


def tagged(fields, text):
    """With a right TAG checksum. No fields, no block."""
    if not fields:
        return text
    return b"\\%b*%02X\\%b" % (fields.encode(), reduce(xor, fields.encode()), text)


def arrivals(*blocks):
    """A pair whose first fragment is repeated, so that each of these TAG blocks has an arrival."""
    return [*(tagged(block, FIRST) for block in blocks[:-1]), tagged(blocks[-1], SECOND)]


def frame_of(payload, peer="peer", source="udp:a", alias=None):
    return IngressFrame(payload, source, peer, "192.0.2.1", alias)


def plan_for(snapshot, options=None, scopes=None):
    """A plan that routes every source as the snapshot says."""
    generation, mode, targets = snapshot
    routes = Routes(generation, mode, {"*": targets})
    return Plan(options or ProcessorOptions(), routes, scopes=scopes or {})


def lines_for(deliveries, target, form=DEFAULT_FORM):
    """What one target sends, if it writes in this form."""
    return [line for message, to in deliveries if target in to for line in encode(message, form)]


def processor_on_both(*args, assembler, deduplicator, **more):
    """The public processor, with every result compared with the compiled engine's."""
    processor = PythonDataPlaneProcessor(
        *args, assembler=assembler, deduplicator=deduplicator, **more
    )
    processor._engine = engine_like(assembler, deduplicator)
    return processor


class _Driver:
    """The tables keep time by `clock`, while the time of day stands still."""

    def __init__(self, limits=None, **options):
        self.clock, self.options = FakeClock(0.0), ProcessorOptions(**options)
        self.assembler = AIVDMAssembler(clock=self.clock.monotonic, **limits or {})
        self.deduplicator = Deduplicator(clock=self.clock.monotonic)

    def give(self, *payloads, **frame):
        """Each line that comes out, with its targets."""
        raise NotImplementedError

    def sentences(self, *payloads, **frame):
        return [line[line.index(b"!") : -2] for line, _ in self.give(*payloads, **frame)]

    def targets(self, *payloads, **frame):
        return [targets for _, targets in self.give(*payloads, **frame)]

    def tag(self, *payloads, **frame):
        """The TAG fields of the last message that came out."""
        lines = [line.decode() for line, _ in self.give(*payloads, **frame)]
        block = [line for line in lines if line.startswith("\\c:")][-1][1:].partition("*")[0]
        return dict(field.split(":") for field in block.split(","))


class ProcessorDriver(_Driver):
    """Gives frames to the public processor."""

    def __init__(self, limits=None, **options):
        super().__init__(limits, **options)
        self.processor = processor_on_both(
            self.options,
            assembler=self.assembler,
            deduplicator=self.deduplicator,
            wall_clock=lambda: HEARD.unix,
        )

    def give(self, *payloads, to=None, **frame):
        frames = [frame_of(payload, **frame) for payload in payloads]
        batches = [self.processor.process(each, to or everyone(0)) for each in frames]
        assert all(type(b) is OutputBatch and type(b.outputs) is tuple for b in batches)
        return [output for batch in batches for output in batch.outputs]


class EngineDriver(_Driver):
    """Gives batches to the engines, and adds up the `counts` by source."""

    def __init__(self, limits=None, **options):
        super().__init__(limits, **options)
        self.engine = engine_like(self.assembler, self.deduplicator)
        self.scopes, self.input_counters = {}, Counters()
        self.counts = defaultdict(lambda: Counters(self.input_counters))

    def process(self, batch, to=None):
        plan = plan_for(to or everyone(0), self.options, self.scopes)
        return self._count(self.engine.process(batch, plan))

    def expire(self):
        self._count(self.engine.expire(plan_for(everyone(0), self.options)))

    def deliveries(self, *payloads, to=None, **frame):
        return self.process(Batch([frame_of(payload, **frame) for payload in payloads], HEARD), to)

    def messages(self, *payloads, **frame):
        return [message for message, _ in self.deliveries(*payloads, **frame)]

    def give(self, *payloads, **frame):
        deliveries = self.deliveries(*payloads, **frame)
        return [(line, targets) for message, targets in deliveries for line in encode(message)]

    def _count(self, result):
        for source, counts in result.counts.items():
            self.counts[source].add(counts)
        for source in result.lost_groups:
            self.counts[source].drop(Drop.INCOMPLETE_GROUP)
        return result.deliveries
