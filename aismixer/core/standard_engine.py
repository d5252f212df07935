"""What the Python engine and the compiled one share: plans, sources, and whole messages."""

from collections.abc import Sequence
from dataclasses import replace

from aismixer.core.contract import DeduplicationMode, ProcessingSnapshot
from aismixer.core.engine import Engine, Result, Sender
from aismixer.core.frame_reader import as_own_ship_if_from
from aismixer.core.late_repeats import LateDeduplicator, LiveTable
from aismixer.core.message import Kind, Message, Sentences, kind_of, origin_of
from aismixer.core.plan import Plan, Targets
from aismixer.core.repeats import RepeatFilter
from aismixer.health.drops import Drop

MAX_KNOWN = 4096
"""How many sources, or peers, an engine remembers its look-ups for."""


class StandardEngine(Engine):
    """An engine that assembles and deduplicates as the config says."""

    def __init__(self, live: LiveTable) -> None:
        self._known_sources: dict[str, tuple[ProcessingSnapshot, Sender]] = {}
        self._late = LateDeduplicator(live)
        self._late_repeats = RepeatFilter(self._late)
        self._plan: Plan | None = None

    def configure(self, plan: Plan, result: Result) -> None:
        """Apply a new plan. Any unfinished groups that this discards are counted in `result`."""
        raise NotImplementedError

    def new_targets(self, sentences: Sentences, source: str, plan: Plan) -> Targets | None:
        """The source's targets to which a live message is new, or None if it is a duplicate."""
        raise NotImplementedError

    def new_result(self, plan: Plan) -> Result:
        """Apply the plan if it is new, and return a result to fill. Call this first."""
        result = Result()
        if plan is not self._plan:
            self._plan = plan
            self._known_sources.clear()
            self.configure(plan, result)
        return result

    def look_up(self, source: str, plan: Plan) -> tuple[ProcessingSnapshot, Sender]:
        """A source's routes and origin, which are remembered for as long as the plan holds."""
        if known := self._known_sources.get(source):
            return known
        if len(self._known_sources) >= MAX_KNOWN:
            self._known_sources.clear()
        sender = Sender(source, origin_of(source))
        known = self._known_sources[source] = plan.routes.snapshot_for(source), sender
        return known

    def relay(self, messages: Sequence[Message], plan: Plan) -> Result:
        result = self.new_result(plan)
        for message in messages:
            if message.kind is Kind.OTHER:  # Only the scanner knows who has asked for these.
                result.add(super().relay([message], plan))
                continue
            if plan.own_mmsi is not None:
                sentences = as_own_ship_if_from(plan.own_mmsi, message.sentences)
                message = replace(message, sentences=sentences, kind=kind_of(sentences[0]))
            if (targets := self._targets_of(message, plan, result)) is not None:
                result.deliveries.append((message, targets))
        return result

    def _targets_of(self, message: Message, plan: Plan, result: Result) -> Targets | None:
        source, counters = message.source, result.counts[message.source]
        snapshot, _ = self.look_up(source, plan)
        counters.totals["late" if message.is_late else "messages"] += 1
        if has_no_route(snapshot):
            counters.drop(Drop.NO_ROUTE)
            return None
        if message.is_late:
            self._late.set_time_heard(message.heard.monotonic)
            return self._late_repeats.new_targets(message.sentences, snapshot, plan)
        targets = self.new_targets(message.sentences, source, plan)
        counters.totals["duplicates" if targets is None else "first"] += 1
        return targets


def has_no_route(snapshot: ProcessingSnapshot) -> bool:
    return not snapshot.target_ids and snapshot.deduplication_mode is not DeduplicationMode.GLOBAL
