"""Takes what stations send by their uplinks to the pipeline and to the archive, once to each.

This module is imported only when there is an uplink input.
"""

import math
from collections import Counter
from typing import Any

from aismixer.clock import Clock, Instant
from aismixer.core.message import Kind, Message
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.ingress.intake import Intake
from aismixer.net.component import Component
from aismixer.runtime.pipeline import Pipeline
from aismixer.uplink.conversion import Hop
from aismixer.uplink.hub import Arrival
from aismixer.uplink.spans import Span, Spans


class UplinkIntake(Intake):
    """The mixer's `Intake`.

    A batch that the archive cannot take is still relayed, and is recorded when it is sent again.
    """

    def __init__(self, pipeline: Pipeline, clock: Clock) -> None:
        self._pipeline, self._clock = pipeline, clock

    def take(self, arrival: Arrival, hop: Hop, relayed: Spans, counters: Counters) -> bool:
        recorder, whole = self._pipeline.recorder, arrival.batch.span
        is_keeping, outcomes = self.is_keeping(), self._convert(arrival, hop)

        def outcomes_of(span: Span) -> list[Message | Drop]:
            return outcomes[span.first - whole.first : span.end - whole.first]

        unrecorded = recorder.not_yet_given(hop.station, whole) if recorder else [whole]
        # Messages that the archive has are not normally relayed again. But this hub may have been
        # killed after the archive's write and before that of an onward uplink's spool. So a hub
        # with a spool does relay them, as a repeat is better than a loss.
        for span in unrecorded if unrecorded == [whole] or not self._has_spools() else [whole]:
            for part in relayed.missing(span):
                relayed.add(part)
                self._relay(outcomes_of(part), hop.source, counters)
        if recorder and is_keeping:
            for span in unrecorded:
                messages = [each for each in outcomes_of(span) if isinstance(each, Message)]
                ais = [message for message in messages if message.kind is not Kind.OTHER]
                recorder.record_relayed(hop.station, span, ais)
        return is_keeping

    def is_keeping(self) -> bool:
        recorder = self._pipeline.recorder
        return recorder is None or recorder.is_keeping()

    def safe_before(self) -> float:
        pipeline, claims = self._pipeline, self._pipeline.claims
        spooled = min((each.unsafe_since() for each in pipeline.destinations), default=math.inf)
        if claims is not None:  # A spool is given a message only once it has been claimed.
            spooled = min(spooled - claims.longest_delay, claims.held_since)
        return min(spooled, pipeline.recorder.unsafe_since() if pipeline.recorder else math.inf)

    def make_safe(self) -> None:
        for each in self._holders():
            each.make_safe()

    def has_room_for_backlog(self) -> bool:
        return all(each.has_room_for_backlog() for each in self._holders())

    def _holders(self) -> list[Component[Any]]:
        recorder = self._pipeline.recorder
        return [*self._pipeline.destinations, *([recorder] if recorder else [])]

    def _has_spools(self) -> bool:
        return any(each.settings.spool_file for each in self._pipeline.destinations)

    def _convert(self, arrival: Arrival, hop: Hop) -> list[Message | Drop]:
        now, options = Instant.now(self._clock), self._pipeline.plan.options
        records = arrival.batch.records
        return [hop.message_of(record, arrival.offset, now, options) for record in records]

    def _relay(self, outcomes: list[Message | Drop], source: str, counters: Counters) -> None:
        messages = [each for each in outcomes if isinstance(each, Message)]
        if len(messages) < len(outcomes):
            for drop, count in Counter(each for each in outcomes if isinstance(each, Drop)).items():
                self._pipeline.sources[source].counters.drop(drop, count)
        self._pipeline.relay(messages, counters)
