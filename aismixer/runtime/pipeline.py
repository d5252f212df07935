"""The way of a batch: through the engine, past the filters, and to the destinations.

These are plain calls, so a batch has been sent on before the next one is touched.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from aismixer.ais.filters import MessageFilter
from aismixer.ais.vessels import Vessels
from aismixer.clock import Clock
from aismixer.config.mixer import Config
from aismixer.core.encoder import encode
from aismixer.core.engine import Batch, Delivery, Engine, Result
from aismixer.core.message import Lines
from aismixer.core.selection import Preferences, Selector
from aismixer.egress.destination import Destination
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.operations import SentLine
from aismixer.routing import RoutingSnapshot
from aismixer.runtime.planning import make_filter, make_plan
from aismixer.runtime.sources import Sources
from aismixer.system.logs import traffic

if TYPE_CHECKING:  # A mixer with no archive does not import it, nor SQLite.
    from aismixer.runtime.recorder import Recorder

_INPUT_TOTALS = {"messages", "other_nmea"}

Listener = Callable[[SentLine], None]


class Pipeline:
    """Runs batches through any engine. Call `configure` before the first one."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.engine, self._clock = engine, clock
        self.sources = Sources(clock)
        self.vessels = Vessels()
        self.recorder: Recorder | None = None
        self.listeners: list[Listener] = []
        self._destinations: Sequence[Destination[Any]] = ()
        self._selector: Selector | None = None
        self._logs_traffic = False
        # What a destination keeps across a reload: its deduplication history, and its filter.
        self._scopes: dict[Destination[Any], int] = {}
        self._new_scopes = count()
        self._filters: dict[Destination[Any], MessageFilter | None] = {}

    def configure(
        self,
        config: Config,
        routing: RoutingSnapshot,
        destinations: Sequence[Destination[Any]],
        recorder: "Recorder | None" = None,
    ) -> None:
        """`routing` must have been compiled for these destinations, in this order."""
        self._destinations, self._logs_traffic = destinations, config.debug
        self._scopes = {
            each: self._scopes.get(each, next(self._new_scopes)) for each in destinations
        }
        routes = routing.routes(tuple(range(len(destinations))))
        plan = make_plan(config, routes, list(self._scopes.values()))
        self._plan, self.recorder = replace(plan, keeps_receptions=recorder is not None), recorder
        self._least_max_age = min(
            (f.max_age or math.inf for f in config.forwarders), default=math.inf
        )
        self._selector = self._make_selector(config)

    def process(self, batch: Batch, input_counters: Counters) -> None:
        if not self._logs_traffic:
            self._process(batch, input_counters)
            return
        for frame in batch.frames:  # One at a time, so the log shows what each frame gave.
            text = frame.payload.strip().decode(errors="replace")
            traffic.debug("in  %s %s", frame.source_id, text)
            self._process(batch._replace(frames=[frame]), input_counters)

    def tick(self) -> None:
        self._count_lost_groups(self.engine.expire(self._plan))

    def _process(self, batch: Batch, input_counters: Counters) -> None:
        stage = "engine"
        try:
            result = self.engine.process(batch, self._plan)
            self._count(result, input_counters)
            if result.receptions and self.recorder:
                self.recorder.record(batch.heard, result.receptions)
            deliveries = result.deliveries
            if self._selector:
                deliveries = self._selector.select(deliveries)
            if (now := self._clock.monotonic()) - batch.heard.monotonic >= self._least_max_age:
                deliveries = self._without_expired(deliveries, now)

            stage, destinations = "egress", self._destinations
            for message, targets in deliveries:
                for target in targets:
                    destinations[target].send(message)
            if self.listeners or self._logs_traffic:
                self._show(deliveries)
        except Exception as error:
            error.add_note(f"in the {stage} stage")
            raise

    def _count(self, result: Result, input_counters: Counters) -> None:
        """Add an engine's counts to each source, and to the input through which it came."""
        for name, counts in result.counts.items():
            counters = self.sources[name].counters
            counters.parent = input_counters
            counters.add(counts)
            for total in counts.totals.keys() & _INPUT_TOTALS:
                input_counters.totals[total] += counts.totals[total]
        if result.lost_groups:
            self._count_lost_groups(result)

    def _count_lost_groups(self, result: Result) -> None:
        for name in result.lost_groups:
            self.sources[name].counters.drop(Drop.INCOMPLETE_GROUP)

    def _show(self, deliveries: Sequence[Delivery]) -> None:
        for sent in self._sent_lines(deliveries):
            if self._logs_traffic:
                traffic.debug("out %s %s", ",".join(sent.targets) or "nowhere", sent.line)
            for listener in self.listeners:
                listener(sent)

    def _sent_lines(self, deliveries: Sequence[Delivery]) -> Iterator[SentLine]:
        for message, targets in deliveries:
            takers: dict[Lines, list[str]] = {} if targets else {encode(message): []}
            for destination in (self._destinations[target] for target in targets):
                lines = encode(message, destination.form)
                takers.setdefault(lines, []).append(destination.settings.name)
            for lines, names in takers.items():
                for line in lines:
                    yield SentLine(message.source, names, line.decode(errors="replace").rstrip())

    def _without_expired(self, deliveries: Sequence[Delivery], now: float) -> list[Delivery]:
        """Take each message from the destinations for which it is too old."""
        kept = []
        for message, targets in deliveries:
            takers = []
            for target in targets:
                destination = self._destinations[target]
                if now < destination.settings.expiry_of(message):
                    takers.append(target)
                else:
                    destination.counters.drop(Drop.TOO_OLD)
            if takers:
                kept.append((message, tuple(takers)))
        return kept

    def _make_selector(self, config: Config) -> Selector | None:
        """None if every destination takes everything and no one looks at the vessels."""
        self._filters = {
            each: make_filter(each.settings, config, self._filters.get(each))
            for each in self._destinations
        }
        preferences = {
            target: Preferences(
                each.counters, each.settings.own_ship == "drop", self._filters[each]
            )
            for target, each in enumerate(self._destinations)
            if each.settings.filter or each.settings.own_ship == "drop"
        }
        vessels = self.vessels if config.http or any(self._filters.values()) else None
        return Selector(preferences, vessels) if preferences or vessels else None
