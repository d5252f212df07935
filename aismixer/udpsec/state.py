"""The state that a hub keeps: answered hellos, pending and active sessions, and their nonces.

A session is pending from the hub's answer until the station confirms it, and is then active.

- An entry expires when its age on the monotonic clock reaches its TTL. A repeated packet does not
  extend that time. Only valid traffic keeps an active session alive.
- Expired entries are removed before any unexpired one is evicted to make room. Each removal is
  counted under exactly one reason.
- A pending session does not affect the active session at the same address until it is promoted.
"""

import math
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from aismixer.health.image import ImageStatus
from aismixer.udpsec.handshake import TrafficKeys


@dataclass(frozen=True)
class SecureLimits:
    """How many seconds a hub keeps each kind of entry, and how many of them it may hold.

    `max_nonces` applies to each session. The other limits apply to the whole state.
    """

    replay_ttl: float = 60.0
    pending_ttl: float = 30.0
    active_ttl: float = 300.0
    nonce_ttl: float = 300.0
    max_replay_records: int = 100_000
    max_pending: int = 100_000
    max_active: int = 100_000
    max_nonces: int = 100_000
    max_nonces_in_all: int = 200_000
    """Beyond this, each session keeps only the nonces of its last `min_nonce_life` seconds."""
    min_nonce_life: float = 10.0


@dataclass(frozen=True)
class SecureStats:
    """The current and peak size of each of a hub's tables, and counts of additions and removals."""

    current_replay_records: int = 0
    peak_replay_records: int = 0
    replay_accepted: int = 0
    replay_rejected: int = 0
    replay_expired: int = 0
    replay_capacity_evicted: int = 0
    current_pending: int = 0
    peak_pending: int = 0
    pending_created: int = 0
    pending_expired: int = 0
    pending_capacity_evicted: int = 0
    pending_replaced: int = 0
    pending_promoted: int = 0
    pending_revoked: int = 0
    current_active: int = 0
    peak_active: int = 0
    active_expired: int = 0
    active_capacity_evicted: int = 0
    active_replaced: int = 0
    active_revoked: int = 0
    current_nonces: int = 0
    peak_nonces: int = 0
    nonces_accepted: int = 0
    nonces_expired: int = 0
    nonces_capacity_evicted: int = 0
    nonces_discarded: int = 0


class ReplayWindow:
    """Remembers recent values, such as nonces, so that a replay can be detected.

    Values are kept in order of arrival, each with the timestamp that its sender gave it.
    """

    __slots__ = ("_order", "floor", "values")

    def __init__(self) -> None:
        self.values: set[bytes] = set()
        self._order: deque[tuple[float, bytes, int]] = deque()
        self.floor = -1
        """This is the newest timestamp of any value that was evicted before it expired.

        A replay with this timestamp or an older one may no longer be detected.
        """

    def expire(self, now: float, ttl: float) -> int:
        """Remove the values that are at least `ttl` seconds old, and return how many there were."""
        order, count = self._order, 0
        while order and now - order[0][0] >= ttl:
            self.values.remove(order.popleft()[1])
            count += 1
        return count

    def add(self, value: bytes, now: float, capacity: int, timestamp: int = 0) -> bool:
        """Add a value, and return whether the oldest one was evicted to make room."""
        is_full = len(self._order) >= capacity
        if is_full:
            self._evict_oldest()
        self._order.append((now, value, timestamp))
        self.values.add(value)
        return is_full

    def evict_before(self, time: float) -> int:
        """Evict the values that arrived before `time`, and return how many there were."""
        count = 0
        while self._order and self._order[0][0] < time:
            self._evict_oldest()
            count += 1
        return count

    def _evict_oldest(self) -> None:
        _, oldest, timestamp = self._order.popleft()
        self.values.remove(oldest)
        self.floor = max(self.floor, timestamp)


@dataclass(slots=True)
class Session:
    """The hub's side of a session with one station."""

    station: str
    keys: TrafficKeys
    touched: float = 0.0
    """This is when a pending session was created, or when an active one last had valid traffic."""
    clock_offset: float = 0.0
    """This is the station's clock minus our monotonic clock, when the session was confirmed."""
    nonces: ReplayWindow = field(default_factory=ReplayWindow)
    seems_vacated: bool = False
    """Since its last valid traffic, a genuine packet has shown that its station left the address.

    This only decides whether DATA that the session cannot open is answered with a hint.
    """
    image: ImageStatus | None = None
    """A station tells this once in each session, and again when it changes."""
    received: int = 0
    """How many messages it has carried, to compare with the count in the station's pings."""


Sessions = OrderedDict[Hashable, Session]


class SecureState:
    """A hub's sessions, keyed by the peer's full socket address, and the hellos it has answered.

    Call `expire` before handling each packet.
    """

    def __init__(self, limits: SecureLimits | None = None) -> None:
        self.limits = limits or SecureLimits()
        self.pending: Sessions = OrderedDict()
        self.active: Sessions = OrderedDict()
        self._hellos = ReplayWindow()
        self._counts: Counter[str] = Counter()
        self._nonces = self._peak_nonces = self._nonces_accepted = 0
        self._next_expiry = math.inf  # No session expires before this.

    def expire(self, now: float) -> None:
        """Remove the hellos and sessions that have reached their TTL."""
        if self._hellos.values:
            self._counts["replay_expired"] += self._hellos.expire(now, self.limits.replay_ttl)
        if now >= self._next_expiry:
            self._next_expiry = math.inf
            self._expire(self.pending, now, self.limits.pending_ttl, "pending_expired")
            self._expire(self.active, now, self.limits.active_ttl, "active_expired")

    def admit_hello(self, replay_key: bytes, now: float) -> bool:
        """Remember a hello and return True, or return False if it is a replay."""
        if replay_key in self._hellos.values:
            self._counts["replay_rejected"] += 1
            return False
        evicted = self._hellos.add(replay_key, now, self.limits.max_replay_records)
        self._counts.update(replay_accepted=1, replay_capacity_evicted=int(evicted))
        self._update_peak("peak_replay_records", len(self._hellos.values))
        return True

    def install_pending(self, address: Hashable, session: Session, now: float) -> None:
        """Add a pending session, replacing any earlier pending one at this address."""
        self._counts["pending_created"] += 1
        self._install("pending", self.pending, self.limits.max_pending, address, session)
        self._start_ttl(session, now, self.limits.pending_ttl)

    def promote(self, address: Hashable, now: float) -> None:
        """Make the pending session at this address active, replacing any active one there."""
        self._counts["pending_promoted"] += 1
        session = self.pending.pop(address)
        self._install("active", self.active, self.limits.max_active, address, session)
        self._start_ttl(session, now, self.limits.active_ttl)

    def touch(self, address: Hashable, now: float) -> None:
        """Restart the TTL of an active session that has received valid traffic."""
        session = self.active[address]
        session.touched, session.seems_vacated = now, False
        self.active.move_to_end(address)

    def has_nonce(self, session: Session, nonce: bytes, now: float) -> bool:
        """Return whether the session has seen this nonce, after removing its expired nonces."""
        if expired := session.nonces.expire(now, self.limits.nonce_ttl):
            self._count_removed_nonces(expired, "nonces_expired")
        return nonce in session.nonces.values

    def admit_nonce(self, session: Session, nonce: bytes, timestamp: int, now: float) -> None:
        """Remember a nonce. Call this only after `has_nonce` has returned False for it."""
        if self._nonces >= self.limits.max_nonces_in_all:
            evicted = session.nonces.evict_before(now - self.limits.min_nonce_life)
            self._count_removed_nonces(evicted, "nonces_capacity_evicted")
        if session.nonces.add(nonce, now, self.limits.max_nonces, timestamp):
            self._count_removed_nonces(1, "nonces_capacity_evicted")
        self._nonces_accepted += 1
        self._nonces += 1
        if self._nonces > self._peak_nonces:
            self._peak_nonces = self._nonces

    def revoke(self, is_revoked: Callable[[str], bool]) -> None:
        """Remove every session for whose station name `is_revoked` returns True."""
        for name, table in (("pending", self.pending), ("active", self.active)):
            for address in [a for a, session in table.items() if is_revoked(session.station)]:
                self._remove(table, address, f"{name}_revoked")

    def stats(self) -> SecureStats:
        return SecureStats(
            current_replay_records=len(self._hellos.values),
            current_pending=len(self.pending),
            current_active=len(self.active),
            current_nonces=self._nonces,
            peak_nonces=self._peak_nonces,
            nonces_accepted=self._nonces_accepted,
            **self._counts,
        )

    def _install(
        self, name: str, table: Sessions, capacity: int, address: Hashable, session: Session
    ) -> None:
        if address in table:
            self._remove(table, address, f"{name}_replaced")
        elif len(table) >= capacity:
            self._remove(table, next(iter(table)), f"{name}_capacity_evicted")
        table[address] = session
        self._update_peak(f"peak_{name}", len(table))

    def _start_ttl(self, session: Session, now: float, ttl: float) -> None:
        session.touched = now
        self._schedule_expiry(now + ttl)

    def _schedule_expiry(self, when: float) -> None:
        # Check a millisecond early, so that a rounding error cannot delay an expiry.
        self._next_expiry = min(self._next_expiry, when - 0.001)

    def _expire(self, table: Sessions, now: float, ttl: float, reason: str) -> None:
        while table:
            address, oldest = next(iter(table.items()))
            if now - oldest.touched < ttl:
                self._schedule_expiry(oldest.touched + ttl)
                break
            self._remove(table, address, reason)

    def _remove(self, table: Sessions, address: Hashable, reason: str) -> None:
        self._counts[reason] += 1
        self._count_removed_nonces(len(table.pop(address).nonces.values), "nonces_discarded")

    def _count_removed_nonces(self, count: int, reason: str) -> None:
        self._nonces -= count
        self._counts[reason] += count

    def _update_peak(self, name: str, size: int) -> None:
        self._counts[name] = max(self._counts[name], size)
