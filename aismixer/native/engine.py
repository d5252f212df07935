"""The compiled engine, as an `Engine`. It gives exactly what `PythonEngine` gives."""

import json
import weakref
from collections.abc import Callable, Hashable, Iterable
from dataclasses import fields
from typing import Any

from aismixer.core.assembler import AssemblerStats
from aismixer.core.deduplicator import DeduplicatorStats, MessageKey
from aismixer.core.engine import Batch, EngineStats, Result
from aismixer.core.frames import Peer
from aismixer.core.message import Kind, Message, Sentences, kind_of
from aismixer.core.plan import Plan, TableSettings, Targets, routing_key
from aismixer.core.standard_engine import MAX_KNOWN, StandardEngine
from aismixer.health.drops import Drop
from aismixer.native import requests
from aismixer.native.library import load
from aismixer.native.packed_frames import PackedFrames, pack

# Together these are in the order of `Count`, in `native/src/core/result.rs`.
_TOTALS = ("messages", "first", "duplicates", "other_nmea")
_DROPS = (
    *(Drop.BAD_CHECKSUM, Drop.CONFLICTING_FRAGMENT, Drop.ECHO, Drop.MALFORMED),
    *(Drop.NO_ROUTE, Drop.NOT_AIS, Drop.REPEATED_FRAGMENT, Drop.TOO_MANY_FRAGMENTS),
)
_NO_LIMITS = TableSettings("contract", 30.0, *[1 << 31] * 4)
_parse = json.JSONDecoder().raw_decode


class NativeEngine(StandardEngine):
    """Calls the library. Its tables expire by `clock`, which is read once for each batch.

    With `counts_group_ids`, new group ids are sequential and not random, so that its output can be
    compared with that of the Python engine.
    """

    name = "native"

    def __init__(
        self, clock: Callable[[], float], fragment_ttl: float = 1.0, counts_group_ids: bool = False
    ) -> None:
        super().__init__(self)
        library = load()
        self._handle, self._call = library.aismixer_new_engine(), library.aismixer_ask
        weakref.finalize(self, library.aismixer_free_engine, self._handle)
        self._clock, self._fragment_ttl = clock, fragment_ttl
        self._counts_group_ids, self._tables = counts_group_ids, _NO_LIMITS
        self._routes: dict[str, int] = {}
        self._senders: dict[Peer, bytes] = {}

    def process(self, batch: Batch, plan: Plan, uses_outlets: bool = False) -> Result:
        result, frames = self.new_result(plan), batch.frames
        indexes: dict[Peer, int] = {}
        if isinstance(frames, PackedFrames):
            data, senders = frames.data, self._senders_for(frames.peers, plan)
        else:
            data, senders = pack(frames, indexes), self._senders_for(indexes, plan)
        packed = requests.batch(self._clock(), batch.heard, data)
        request = requests.process(uses_outlets, senders, [packed])
        receptions, deliveries = self._run(request, plan, result)
        if not (receptions or deliveries):
            return result
        heard_by = {source: self.look_up(source, plan)[1] for source in result.counts}
        result.receptions = [(tuple(each), heard_by[source]) for source, each in receptions]
        for source, sentences, is_ais, timestamp, label, group_id, targets in deliveries:
            message = Message(
                tuple(sentences),
                kind_of(sentences[0]) if is_ais else Kind.OTHER,
                source,
                heard_by[source].origin,
                batch.heard,
                batch.is_late,
                timestamp,
                label,
                group_id or None,
            )
            result.deliveries.append((message, tuple(targets)))
        return result

    def process_past(self, batches: Iterable[Batch], plan: Plan) -> Result:
        """Process many recorded batches in one call. All the plan's targets must be outlets.

        Entries expire by the time at which each batch was heard, and not by the clock.
        """
        result = self.new_result(plan)
        peers: dict[Peer, int] = {}
        packed = [
            requests.batch(b.heard.monotonic, b.heard, pack(b.frames, peers)) for b in batches
        ]
        self._run(requests.process(True, self._senders_for(peers, plan), packed), plan, result)
        return result

    def expire(self, plan: Plan) -> Result:
        result = self.new_result(plan)
        self._run(requests.expire(self._clock()), plan, result)
        return result

    def stats(self) -> EngineStats:
        numbers, split = json.loads(self._ask(requests.stats())), len(fields(AssemblerStats))
        return EngineStats(AssemblerStats(*numbers[:split]), DeduplicatorStats(*numbers[split:]))

    def configure(self, plan: Plan, result: Result) -> None:
        self._tables = plan.tables or self._tables
        self._routes = {key: place for place, key in enumerate(plan.routes.by_source)}
        self._senders.clear()
        how = self._tables, self._fragment_ttl, self._counts_group_ids
        self._run(requests.configure(plan, *how), plan, result)

    def new_targets(self, sentences: Sentences, source: str, plan: Plan) -> Targets | None:
        request = requests.new_targets(self._clock(), self._route_of(source), sentences)
        targets = _parse(self._ask(request).decode())[0]
        return None if targets is None else tuple(targets)

    @property
    def ttl(self) -> float:
        return self._tables.dedup_ttl

    def could_remember(self, heard: float) -> bool:
        return self._clock() - heard < self.ttl

    def has_seen(self, key: MessageKey, scope: Hashable = None) -> bool:
        return self._ask(requests.has_seen(self._clock(), key, scope)) == b"true"

    def _route_of(self, source: str) -> int:
        return self._routes[routing_key(source, self._routes)]

    def _senders_for(self, peers: Iterable[Peer], plan: Plan) -> list[bytes]:
        return [self._senders.get(peer) or self._sender(peer, plan) for peer in peers]

    def _sender(self, peer: Peer, plan: Plan) -> bytes:
        if len(self._senders) >= MAX_KNOWN:
            self._senders.clear()
        self._senders[peer] = requests.sender(peer, self._route_of(peer[0]), plan)
        return self._senders[peer]

    def _run(self, request: bytes, plan: Plan, result: Result) -> tuple[Any, Any]:
        """Put the reply's counts and lines in `result`, and give its receptions and deliveries."""
        text, *lines = self._ask(request).split(b"\0")
        (counts, lost_groups, receptions, deliveries), _ = _parse(text.decode())
        for source, *counted in counts:
            counters = result.counts[source]
            for kind, count in counted:
                if kind < len(_TOTALS):
                    counters.totals[_TOTALS[kind]] = count
                else:
                    counters.drop(_DROPS[kind - len(_TOTALS)], count)
        result.lost_groups += lost_groups
        result.lines = {
            target: its for target, its in zip(plan.outlets, lines, strict=False) if its
        }
        return receptions, deliveries

    def _ask(self, request: bytes) -> bytes:
        reply: bytes = self._call(self._handle, request, len(request)).read()
        return reply
