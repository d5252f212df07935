"""The way of a batch: through the engine, past the filters, and to the destinations.

These are plain calls, so a batch has been sent on before the next one is touched.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from aismixer.ais.filters import MessageFilter
from aismixer.ais.vessels import MAX_VESSELS, Vessels
from aismixer.clock import Clock
from aismixer.config.mixer import Config
from aismixer.core.encoder import encode
from aismixer.core.engine import Batch, Delivery, Engine, Result
from aismixer.core.message import Lines
from aismixer.core.plan import Plan
from aismixer.core.selection import Preferences, Selector
from aismixer.egress.destination import Destination
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.operations import SentLine
from aismixer.routing import RoutingSnapshot
from aismixer.runtime.sources import Sources
from aismixer.system.logs import traffic

_INPUT_TOTALS = {"messages", "other_nmea"}
_VESSELS_IN_ALL_FILTERS = 4 * MAX_VESSELS

Listener = Callable[[SentLine], None]


class Pipeline:
    """Runs batches through any engine. Call `configure` before the first one."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.engine = engine
        self.sources = Sources(clock)
        self.vessels = Vessels()
        self.listeners: list[Listener] = []
        self._destinations: Sequence[Destination[Any]] = ()
        self._selector: Selector | None = None
        self._logs_traffic = False
        # What a destination keeps across a reload: its deduplication history, and its filter.
        self._scopes: dict[Destination[Any], int] = {}
        self._new_scopes = count()
        self._filters: dict[Destination[Any], MessageFilter] = {}

    def configure(
        self, config: Config, routing: RoutingSnapshot, destinations: Sequence[Destination[Any]]
    ) -> None:
        """`routing` must have been compiled for these destinations, in this order."""
        self._destinations, self._logs_traffic = destinations, config.debug
        self._scopes = {
            each: self._scopes.get(each, next(self._new_scopes)) for each in destinations
        }
        routes = routing.routes(tuple(range(len(destinations))))
        scopes = dict(enumerate(self._scopes.values()))
        as_vdm = frozenset(n for n, each in enumerate(destinations) if each.form.own_ship_as_vdm)
        self._plan = Plan(config.options, routes, config.tables, scopes, as_vdm)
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
            deliveries = result.deliveries
            if self._selector:
                deliveries = self._selector.select(deliveries)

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

    def _make_selector(self, config: Config) -> Selector | None:
        """None if every destination takes everything and no one looks at the vessels."""
        filters_before, self._filters, preferences = self._filters, {}, {}
        for target, destination in enumerate(self._destinations):
            settings = destination.settings
            if settings.filter:
                rules, kept = (
                    settings.filter.rules(config.position),
                    filters_before.get(destination),
                )
                self._filters[destination] = (
                    kept if kept and kept.rules == rules else MessageFilter(rules)
                )
            if settings.filter or settings.own_ship == "drop":
                preferences[target] = Preferences(
                    destination.counters,
                    settings.own_ship == "drop",
                    self._filters.get(destination),
                )
        thinning = [each for each in self._filters.values() if each.rules.min_interval]
        for each in thinning:
            each.max_vessels = min(MAX_VESSELS, _VESSELS_IN_ALL_FILTERS // len(thinning))
        vessels = self.vessels if config.http or self._filters else None
        return Selector(preferences, vessels) if preferences or vessels else None
