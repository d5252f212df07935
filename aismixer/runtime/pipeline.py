"""Takes each batch through the engine, past the filters, and to the destinations.

These are plain calls, so a batch has been sent on before the next one is touched. The exception is
a cluster, which holds what is bound for shared destinations until it has been claimed.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from aismixer.ais.filters import MessageFilter
from aismixer.ais.vessels import Vessels
from aismixer.clock import Clock
from aismixer.config.mixer import Config
from aismixer.core.encoder import Form, encode
from aismixer.core.engine import Batch, Delivery, Engine, Result
from aismixer.core.message import Lines, Message
from aismixer.core.selection import Preferences, Selector
from aismixer.egress.destination import Destination, Parcel
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.operations import SentLine
from aismixer.routing import RoutingSnapshot
from aismixer.runtime.planning import make_filter, make_plan
from aismixer.runtime.sources import Sources
from aismixer.system.logs import traffic

if TYPE_CHECKING:  # A mixer with no page and no archive imports neither these, nor SQLite.
    from aismixer.chart.chart import Chart
    from aismixer.cluster.claims import Claims
    from aismixer.runtime.recorder import Recorder

_INPUT_TOTALS = {"messages", "late", "other_nmea"}

Listener = Callable[[SentLine], None]
Taker = TypeVar("Taker")


class Pipeline:
    """Runs batches through any engine. Call `configure` before the first one."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.engine, self._clock = engine, clock
        self.sources = Sources(clock)
        self._vessels = Vessels()
        self.recorder: Recorder | None = None
        self._chart: Chart | None = None
        self.claims: Claims | None = None
        self.listeners: list[Listener] = []
        self.destinations: Sequence[Destination[Any]] = ()
        self._selector: Selector | None = None
        self._late_selector: Selector | None = None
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
        chart: "Chart | None" = None,
    ) -> None:
        """`routing` must have been compiled for these destinations, in this order."""
        self.destinations, self._logs_traffic = destinations, config.debug
        self._scopes = {
            each: self._scopes.get(each, next(self._new_scopes)) for each in destinations
        }
        routes = routing.routes(tuple(range(len(destinations))))
        plan = make_plan(config, routes, list(self._scopes.values()))
        self.recorder, self._chart = recorder, chart
        self._least_max_age = min(
            (f.max_age or math.inf for f in config.forwarders), default=math.inf
        )
        self._selector = self._make_selector(config)
        self._late_selector = self._make_late_selector(config)
        outlets = {} if self._selector or config.debug else self._outlets(config)
        self.plan = replace(plan, keeps_receptions=bool(recorder or chart), outlets=outlets)

    def process(self, batch: Batch, input_counters: Counters) -> None:
        if not self._logs_traffic:
            self._process(batch, input_counters)
            return
        for frame in batch.frames:  # One at a time, so the log shows what each frame gave.
            text = frame.payload.strip().decode(errors="replace")
            traffic.debug("in  %s %s", frame.source_id, text)
            self._process(batch._replace(frames=[frame]), input_counters)

    def relay(self, messages: Sequence[Message], input_counters: Counters) -> None:
        """Pass on whole messages that an uplink has brought. They are not recorded here."""
        for message in messages if self._logs_traffic else ():
            traffic.debug("in  %s %s", message.source, " ".join(message.sentences))
        result, now = self.engine.relay(messages, self.plan), self._clock.monotonic()
        self._count(result, input_counters)
        late = self._without_expired([each for each in result.deliveries if each[0].is_late], now)
        live = [each for each in result.deliveries if not each[0].is_late]
        if late and self._late_selector:
            late = self._late_selector.select(late)
        if self._selector:
            live = self._selector.select(live)
        self._send(late + self._without_expired(live, now))
        if self._chart:
            self._chart.hear_relayed(messages, self.plan.options.verify_checksums)

    def send_parcels(self, parcels: Sequence[Parcel]) -> None:
        """Send the messages that a cluster has held back while it claimed them."""
        for destination, messages in _by_taker(parcels):
            destination.send_all(messages)
        if self.listeners or self._logs_traffic:
            self._show(parcels)

    def tick(self) -> None:
        self._count_lost_groups(self.engine.expire(self.plan))

    def _process(self, batch: Batch, input_counters: Counters) -> None:
        stage = "engine"
        try:
            age = self._clock.monotonic() - batch.heard.monotonic
            uses_outlets = not self.listeners and age < self._least_max_age
            result = self.engine.process(batch, self.plan, uses_outlets)
            self._count(result, input_counters)
            if result.receptions and self.recorder:
                self.recorder.record(batch.heard, result.receptions)
            deliveries = result.deliveries
            if self._selector:
                deliveries = self._selector.select(deliveries)
            if (now := self._clock.monotonic()) - batch.heard.monotonic >= self._least_max_age:
                deliveries = self._without_expired(deliveries, now)

            stage = "egress"
            for target, lines in result.lines.items():
                self.destinations[target].send_lines(lines)
            if deliveries:
                self._send(deliveries)
            if self._chart:
                stage = "chart"
                self._chart.hear(result.receptions, batch.heard, self.plan.options.verify_checksums)
        except Exception as error:
            error.add_note(f"in the {stage} stage")
            raise

    def _send(self, deliveries: Sequence[Delivery]) -> None:
        destinations = self.destinations
        if self.claims is not None:
            deliveries = self.claims.hold_shared(deliveries)
        for target, messages in _by_taker(deliveries):
            destinations[target].send_all(messages)
        if self.listeners or self._logs_traffic:
            self._show([(each, [destinations[t] for t in targets]) for each, targets in deliveries])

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

    def _show(self, parcels: Sequence[Parcel]) -> None:
        for sent in self._sent_lines(parcels):
            if self._logs_traffic:
                traffic.debug("out %s %s", ",".join(sent.targets) or "nowhere", sent.line)
            for listener in self.listeners:
                listener(sent)

    def _sent_lines(self, parcels: Sequence[Parcel]) -> Iterator[SentLine]:
        for message, destinations in parcels:
            takers: dict[Lines, list[str]] = {} if destinations else {encode(message): []}
            for destination in destinations:
                lines = encode(message, destination.form)
                takers.setdefault(lines, []).append(destination.settings.name)
            for lines, names in takers.items():
                for line in lines:
                    yield SentLine(message.source, names, line.decode(errors="replace").rstrip())

    def _without_expired(self, deliveries: Sequence[Delivery], now: float) -> list[Delivery]:
        """Take each message from the destinations for which it is too old.

        That counts as a loss, except for a late message, which `max_age` is meant to keep from
        them.
        """
        kept = []
        for message, targets in deliveries:
            takers = []
            for target in targets:
                destination = self.destinations[target]
                if now >= destination.settings.expiry_of(message):
                    destination.counters.drop(Drop.LATE if message.is_late else Drop.TOO_OLD)
                    continue
                takers.append(target)
                if message.is_late:
                    destination.given_late_at = now
            if takers or not (targets or message.is_late):
                kept.append((message, tuple(takers)))
        return kept

    def _outlets(self, config: Config) -> dict[int, Form]:
        """The destinations that can take finished lines from the engine, with their forms.

        A cluster's shared destinations cannot, because their messages must be claimed first.
        """
        return {
            target: each.form
            for target, each in enumerate(self.destinations)
            if each.takes_lines
            and not each.form.is_json
            and not (config.cluster and each.settings.is_shared)
        }

    def _make_selector(self, config: Config) -> Selector | None:
        """The filters for live messages, or None if every destination takes everything."""
        self._filters = {
            each: make_filter(each.settings, config, self._filters.get(each))
            for each in self.destinations
        }
        vessels = self._vessels if any(self._filters.values()) else None
        return self._selector_of(self._filters.values(), vessels)

    def _make_late_selector(self, config: Config) -> Selector | None:
        """Late messages have filters and vessels of their own, so they never affect live ones."""
        filters = [make_filter(each.settings, config) for each in self.destinations]
        return self._selector_of(filters, Vessels() if any(filters) else None)

    def _selector_of(
        self, filters: Iterable[MessageFilter | None], vessels: Vessels | None
    ) -> Selector | None:
        preferences = {
            target: Preferences(each.counters, each.settings.own_ship == "drop", its_filter)
            for target, (each, its_filter) in enumerate(
                zip(self.destinations, filters, strict=True)
            )
            if its_filter or each.settings.own_ship == "drop"
        }
        return Selector(preferences, vessels) if preferences or vessels else None


def _by_taker(
    addressed: Iterable[tuple[Message, Sequence[Taker]]],
) -> Iterable[tuple[Taker, list[Message]]]:
    messages = defaultdict(list)
    for message, takers in addressed:
        for taker in takers:
            messages[taker].append(message)
    return messages.items()
