"""The messages that wait to learn whether this hub is the one to send them. This does no I/O.

- They leave in the order in which they came, each one whole, whether they were claimed or not.
- One round of claims is under way at a time, and the next takes all that has gathered meanwhile.
  So a message waits for at most two rounds.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from aismixer.clock import Clock
from aismixer.cluster.link import GRACE
from aismixer.cluster.store import CLAIM_TIME
from aismixer.config.mixer import Config
from aismixer.core.engine import Delivery
from aismixer.core.message import Kind, Message
from aismixer.core.plan import ProcessorOptions, Targets
from aismixer.core.repeats import message_key
from aismixer.egress.destination import Destination, Parcel
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.sentence import as_vdm

MAX_WAITING = 20_000
"""The most claims that may wait. A message needs one for each of its shared destinations."""
_REMEMBERED_SPLITS = 1024


class _Round(NamedTuple):
    """Parcels whose claims are under way. Only the destinations that are up have a key prefix."""

    parcels: list[Parcel]
    prefixes: dict[Destination[Any], bytes]
    since: float


class Claims:
    """Holds messages for shared destinations until they are claimed, as long as it `is_open`."""

    longest_delay = 2 * (CLAIM_TIME + GRACE)

    def __init__(
        self, prefix: str, counters: Counters, clock: Clock, wake: Callable[[], None]
    ) -> None:
        self.is_open = False
        self.lifetime = 0.0
        self.overflowed_at = -math.inf
        self._prefix, self._counters, self._clock, self._wake = prefix, counters, clock, wake
        self._send: Callable[[Sequence[Parcel]], None] = lambda _: None
        self._options = ProcessorOptions()
        self._waiting: list[Parcel] = []
        self._waiting_claims, self._waiting_since = 0, math.inf
        self._round: _Round | None = None
        counters.totals.update(claimed=0, yielded=0, unclaimed=0)

    def __len__(self) -> int:
        return len(self._waiting) + (len(self._round.parcels) if self._round else 0)

    @property
    def held_since(self) -> float:
        return self._round.since if self._round else self._waiting_since

    def configure(
        self,
        config: Config,
        destinations: Sequence[Destination[Any]],
        send: Callable[[Sequence[Parcel]], None],
    ) -> None:
        """Apply a new config. Messages that are waiting keep the destinations that they have."""

        @lru_cache(_REMEMBERED_SPLITS)
        def split(targets: Targets) -> tuple[Targets, tuple[Destination[Any], ...]]:
            own = tuple(each for each in targets if not destinations[each].settings.is_shared)
            return own, tuple(destinations[each] for each in targets if each not in own)

        self._split, self._send = split, send
        self._options, self.lifetime = config.options, config.dedup.ttl

    def hold_shared(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        """Hold the deliveries for shared destinations, and return the rest to be sent at once."""
        rest, split, had_none = [], self._split, not self._waiting
        for message, targets in deliveries:
            own, shared = split(targets)
            if shared:
                self._waiting.append((message, shared))
                self._waiting_claims += len(shared)
            if own or not shared:
                rest.append((message, own))
        if not self.is_open:
            self.release()
        elif self._waiting_claims > MAX_WAITING:
            self.overflowed_at = self._clock.monotonic()
            self.release()
        elif self._waiting and had_none:
            self._waiting_since = self._clock.monotonic()
            self._wake()
        return rest

    def begin_round(self) -> list[bytes]:
        """The keys to claim, for all that waits. Follow it with `settle` or `release`."""
        now, parcels = self._clock.monotonic(), self._waiting
        prefixes = {
            each: f"{self._prefix}claim:{each.settings.name}:".encode()
            for each in {each for _, shared in parcels for each in shared}
            if each.is_up(now)
        }
        self._round = _Round(parcels, prefixes, self._waiting_since)
        self._waiting, self._waiting_claims, self._waiting_since = [], 0, math.inf
        keys = []
        for message, shared in parcels:
            if message.kind is not Kind.OTHER:
                digest = self._digest(message, is_sent_as_vdm=False)
                for each in shared:
                    if prefix := prefixes.get(each):
                        is_vdm = message.kind is Kind.OWN_SHIP and each.form.own_ship_as_vdm
                        keys.append(prefix + (self._digest(message, True) if is_vdm else digest))
        return keys

    def settle(self, won: Sequence[bool]) -> None:
        """Send what was won, and what needed no claim. `won` follows the order of the keys."""
        if self._round is None:  # It has been released meanwhile.
            return
        (parcels, prefixes, _), self._round = self._round, None
        answers, to_send = iter(won), []
        for message, shared in parcels:
            takers = []
            for each in shared:
                if message.kind is Kind.OTHER or each not in prefixes or next(answers):
                    takers.append(each)
                else:
                    each.counters.drop(Drop.OTHER_HUB)
            if takers:
                to_send.append((message, takers))
        self._counters.totals["claimed"] += sum(won)
        self._counters.totals["yielded"] += len(won) - sum(won)
        self._send(to_send)

    def release(self) -> None:
        """Send all that is held, without a claim."""
        parcels = [*self._round.parcels, *self._waiting] if self._round else self._waiting
        self._round, self._waiting = None, []
        self._waiting_claims, self._waiting_since = 0, math.inf
        self._counters.totals["unclaimed"] += _claims_in(parcels)
        self._send(parcels)

    def _digest(self, message: Message, is_sent_as_vdm: bool) -> bytes:
        """The hash that names a message in a claim.

        A late message's hash includes when it was heard, so that it can never suppress a live one.
        """
        sentences = tuple(map(as_vdm, message.sentences)) if is_sent_as_vdm else message.sentences
        key = message_key(sentences, self._options)
        text = key if isinstance(key, str) else "\n".join(key)
        if message.is_late:
            text = f"{int(message.heard.unix // self.lifetime)}\n{text}"
        return blake2b(text.encode(errors="replace"), digest_size=12).hexdigest().encode()


def _claims_in(parcels: Iterable[Parcel]) -> int:
    return sum(len(shared) for message, shared in parcels if message.kind is not Kind.OTHER)
