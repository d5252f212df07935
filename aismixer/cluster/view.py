"""What this hub knows of the others. This does no I/O.

- A hub is alive while its record keeps changing, so no two clocks need to agree.
- A hub is called silent only if we ourselves have been in touch with the store all that time.
  Otherwise there is no news of it, which is no fault.
- What we know outlasts the store's own memory, so a restart of the store hides no dead hub.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto

from aismixer.cluster.differences import differences
from aismixer.cluster.record import Phase, Record, read_record
from aismixer.cluster.store import MAX_HUBS, REMEMBERED_FOR, Entry
from aismixer.health import cluster_reasons, reasons
from aismixer.health.condition import Condition, State
from aismixer.health.status import Status
from aismixer.health.verdict import Subject
from aismixer.ingress.elsewhere import Elsewhere

SILENT_AFTER = 10.0


class Presence(Enum):
    """Whether a hub is there."""

    ALIVE = auto()
    UNKNOWN = auto()
    GONE = auto()


class Peer:
    """Another hub. Its `record` is empty if it cannot be read."""

    def __init__(self, name: str, now: float) -> None:
        self.name, self.status = name, Status(now)
        self.presence, self.heard_at = Presence.UNKNOWN, -math.inf
        self.data: bytes | None = None
        self.record, self.is_readable = Record(), True
        self.subjects: list[Subject] = []
        self.differences: list[str] = []

    @property
    def title(self) -> str:
        return f"hub {self.name}"

    def take(self, data: bytes, heard_at: float) -> None:
        record = read_record(data)
        self.data, self.heard_at = data, heard_at
        self.record, self.is_readable = record or Record(), record is not None
        self.subjects = [each.subject_on(self.name, heard_at) for each in self.record.parts]

    def condition(self) -> Condition:
        if self.presence is Presence.GONE:
            has_stopped = self.record.phase is Phase.STOPPED
            why = cluster_reasons.HUB_STOPPED if has_stopped else cluster_reasons.HUB_SILENT
            return Condition(State.DOWN, why, since=self.heard_at)
        if self.presence is Presence.UNKNOWN:
            return Condition(State.STARTING, cluster_reasons.HUB_UNKNOWN)
        if not self.is_readable:
            return Condition(State.QUIET, reasons.WORKING, cluster_reasons.HUB_UNREADABLE)
        return condition_of(self.record, self.differences)


def condition_of(record: Record, unlike_ours: list[str]) -> Condition:
    """The condition of a hub that is alive. Its own faults show in its own verdict, not in ours."""
    remark = cluster_reasons.hubs_differ(unlike_ours) if unlike_ours else None
    reason = cluster_reasons.hub_working(record.summary).with_remark(remark)
    return Condition(State.RECEIVING if record.per_minute else State.QUIET, reason)


class View:
    """The other hubs of the cluster. Call `update` after each exchange with the store."""

    def __init__(self, hub: str) -> None:
        self.hub, self.own = hub, Record()
        self.is_name_shared = False
        self.has_seen_store = False
        self._peers: dict[str, Peer] = {}
        self._in_touch_since = math.inf

    @property
    def peers(self) -> list[Peer]:
        present = (each for each in self._peers.values() if each.record.phase is not Phase.LEFT)
        return sorted(present, key=lambda each: each.name)

    def update(self, own: Record, entries: Iterable[Entry], now: float) -> None:
        is_first = self._in_touch_since == math.inf
        self.own, self._in_touch_since = own, min(self._in_touch_since, now)
        self.is_name_shared = False
        for entry in reversed(list(entries)):
            if entry.hub != self.hub:
                self._note_peer(entry, now)
            elif not is_first and (record := read_record(entry.data)):
                self.is_name_shared = record.run not in ("", own.run)
        self.has_seen_store = True
        newest_first = sorted(self._peers.values(), key=lambda each: -each.heard_at)
        kept = (each for each in newest_first[:MAX_HUBS] if now - each.heard_at < REMEMBERED_FOR)
        self._peers = {each.name: each for each in kept}
        for peer in self._peers.values():
            peer.presence = self._presence_of(peer, now)
            is_comparable = peer.presence is Presence.ALIVE and peer.is_readable
            peer.differences = differences(own, peer.record) if is_comparable else []

    def lose_touch(self) -> None:
        self._in_touch_since = math.inf
        for peer in self._peers.values():
            if peer.presence is Presence.ALIVE:
                peer.presence = Presence.UNKNOWN

    def station_locations(self) -> dict[str, Elsewhere]:
        """The stations that other hubs have, by title. A hub that is alive knows best."""
        found = {}
        for peer in self._having(Presence.UNKNOWN):
            unknown = Condition(State.STARTING, cluster_reasons.station_unknown(peer.name))
            for title in peer.record.present:
                found[title] = Elsewhere(peer.name, unknown, peer.heard_at)
        for peer in self._having(Presence.ALIVE):
            rates = peer.record.present
            for title, condition, _, address in peer.subjects:
                if title in rates:
                    found[title] = Elsewhere(
                        peer.name, condition, peer.heard_at, address, rates[title]
                    )
        return found

    def merged_with(self, own: list[Subject], stations: Collection[str]) -> list[Subject]:
        """Every hub's subjects. Of two with one title, alerts take the worse, or else the first.

        So the order matters. The subjects of a hub with no news come before our own, because its
        faults are not known to be over. Those of a hub that has gone come last, so that they cannot
        hide ours.
        """

        def kept(subjects: Iterable[Subject]) -> list[Subject]:
            """Leave out stations that we know too, as our own subjects already cover every hub."""
            return [each for each in subjects if each.title not in stations]

        alive = (each for peer in self._having(Presence.ALIVE) for each in peer.subjects)
        unknown, gone = self._last_known(Presence.UNKNOWN), self._last_known(Presence.GONE)
        return [*kept(unknown), *own, *kept(alive), *kept(gone)]

    def has_other_that_can_alert(self) -> bool:
        return any(each.record.can_alert for each in self._having(Presence.ALIVE))

    def _having(self, presence: Presence) -> list[Peer]:
        return [each for each in self.peers if each.presence is presence]

    def _last_known(self, presence: Presence) -> Iterator[Subject]:
        unproven = Condition(State.STARTING, reasons.STARTING)
        for subject in (each for peer in self._having(presence) for each in peer.subjects):
            was_well = subject.condition.state is not State.DOWN and not subject.condition.loss
            yield subject if was_well else subject._replace(condition=unproven)

    def _note_peer(self, entry: Entry, now: float) -> None:
        peer = self._peers.get(entry.hub) or self._peers.setdefault(entry.hub, Peer(entry.hub, now))
        if entry.data != peer.data:
            # If we were out of touch with the store, the record may have changed long before now.
            is_watched = peer.data is not None and self._in_touch_since < now
            peer.take(entry.data, now if is_watched else now - entry.age)

    def _presence_of(self, peer: Peer, now: float) -> Presence:
        if peer.record.phase is not Phase.RUNNING:
            return Presence.GONE
        if now - peer.heard_at < SILENT_AFTER:
            return Presence.ALIVE
        is_proven = peer.presence is Presence.GONE or now - self._in_touch_since >= SILENT_AFTER
        return Presence.GONE if is_proven else Presence.UNKNOWN
