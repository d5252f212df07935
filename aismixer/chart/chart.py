"""Updates the vessels and the sources' coverage from each live reception.

It sees receptions before they are routed or deduplicated. A message is decoded once, however many
sources hear it. Late messages are ignored.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

from aismixer.ais.geography import Position, distance_nm
from aismixer.ais.summary import summarise
from aismixer.ais.vessels import LastPosition
from aismixer.chart.answers import (
    CoverageDetails,
    CoverageSummary,
    Hearer,
    MapChanges,
    VesselDetails,
)
from aismixer.chart.coverage import Coverage, Learned
from aismixer.chart.kinds import NAMING_TYPES, POSITION_TYPES, VesselKind, kind_of_sender
from aismixer.chart.plausibility import Impossible, is_null_island
from aismixer.chart.vessel import Vessel, rounded
from aismixer.chart.vessel_table import MAX_AGE, VesselTable
from aismixer.clock import Clock, Instant
from aismixer.core.engine import Reception, Sender
from aismixer.core.message import LATE_AFTER, Kind, Message, Sentences
from aismixer.nmea.sentence import checksum_is_right, payload_of

MAX_SOURCES = 4096
MAX_RECENT = 50_000
_MAX_KEY = 180
_SETS_RANGE = (VesselKind.SHIP, VesselKind.OWN_SHIP, VesselKind.DISTRESS)
"""Only these count towards range, as a base station or an aircraft is heard far beyond any ship."""
_FIRST_REPEATED = "@"
"""If a payload's second character is this or higher, its repeat indicator is not zero."""

AntennaLookup = Callable[[str], tuple[Position | None, bool]]
"""Gives a source's antenna position, and whether the config names that source in particular."""


class _Transmission:
    """One message in the air, which several sources may hear."""

    __slots__ = ("impossible", "position", "sole_count", "sole_source", "vessel")

    def __init__(self, source: Coverage) -> None:
        self.sole_source: Coverage | None = source
        self.sole_count = 0
        self.vessel: Vessel | None = None
        self.position: Position | None = None
        """This is set only if the position counts towards the range of those that hear it."""
        self.impossible: Impossible | None = None


class Chart:
    """The vessels and the coverage. Call `tick` once a second.

    Its times are in seconds since it was created.
    """

    def __init__(self, clock: Clock, epoch: str, placing: AntennaLookup) -> None:
        self.sources: dict[str, Coverage] = {}
        self._clock, self._antenna_of, self._began = clock, placing, clock.monotonic()
        self._vessels = VesselTable(epoch)
        self._others = Coverage("others", clock.time())
        """This stands in for sources that do not fit in the table, so their vessels still show."""
        self._by_sender: dict[Sender, Coverage] = {}
        # Each of these holds about ten seconds of transmissions, by payload, to recognise copies.
        self._recent: dict[str, _Transmission] = {}
        self._earlier: dict[str, _Transmission] = {}
        self._rotated_at = self._minute_at = 0.0
        self._swept_at = -60.0

    def hear(self, receptions: Iterable[Reception], heard: Instant, are_checked: bool) -> None:
        """Take in receptions.

        Unless they `are_checked`, those with a wrong checksum are ignored.
        """
        now = heard.monotonic - self._began
        for sentences, sender in receptions:
            payload = "".join(map(payload_of, sentences))[:_MAX_KEY]
            sent = self._recent.get(payload) or self._earlier.get(payload)
            is_own = sentences[0][5] == "O"
            # A copy of a checked payload needs no check, unless it would move the antenna.
            if not (are_checked or (sent and not is_own) or _has_right_checksums(sentences)):
                continue
            source = self._by_sender.get(sender) or self._source_of(sender)
            sent = sent or self._read(payload, is_own, source, now)
            self._count(sent, source, now)
            if vessel := sent.vessel:
                vessel.note_hearer(source.name, now)
                if is_own:
                    source.note_own_ship(vessel)
                elif sent.position:
                    source.note_position(vessel, sent.position, heard.unix)
                elif sent.impossible:
                    source.left_out[sent.impossible] += 1

    def hear_relayed(self, messages: Iterable[Message], are_checked: bool) -> None:
        """Take in messages from an uplink, each of which has its own time and may be late."""
        for each in messages:
            if not (each.is_late or each.kind is Kind.OTHER):
                reception = each.sentences, Sender(each.source, each.origin)
                self.hear((reception,), each.heard, are_checked)

    def tick(self) -> None:
        now = self._now()
        self._vessels.expire(now)
        if now - self._rotated_at >= LATE_AFTER:
            self._rotate_recent(now)
        if now - self._minute_at >= 60:
            self._minute_at, unix_time = now, self._clock.time()
            self.place_sources()
            for source in self.sources.values():
                self._name_farthest(source)
                source.end_minute(unix_time)

    def place_sources(self) -> None:
        for name, source in self.sources.items():
            source.place(*self._antenna_of(name))

    def source_named(self, name: str) -> Coverage | None:
        """Find or add a source. Returns None if the table is full of active sources."""
        if name not in self.sources and self._make_room():
            self.sources[name] = Coverage(name, self._clock.time())
            self.sources[name].place(*self._antenna_of(name))
        return self.sources.get(name)

    def learned(self) -> dict[str, Learned]:
        for source in self.sources.values():
            self._name_farthest(source)
        return {name: source.learned() for name, source in self.sources.items()}

    # What the page asks.

    def changes_since(self, cursor: str) -> MapChanges:
        return self._vessels.changes_since(cursor, self._now())

    def vessel(self, mmsi: int) -> VesselDetails | None:
        vessel, now = self._vessels.get(mmsi), self._now()
        if vessel is None:
            return None
        latest_first = sorted(vessel.heard_by.items(), key=lambda each: -each[1])
        return VesselDetails(
            mmsi=mmsi,
            kind=vessel.kind,
            name=vessel.name,
            position=vessel.position and rounded(vessel.position),
            is_suspect=vessel.is_suspect,
            age=round(max(0.0, now - vessel.heard), 1),
            details=vessel.details(),
            track=vessel.track(now, MAX_AGE),
            heard_by=[
                Hearer(name, round(max(0.0, now - then), 1), self._distance(name, vessel))
                for name, then in latest_first
                if now - then < MAX_AGE
            ],
        )

    def positions(self) -> Iterator[LastPosition]:
        """The vessels that have given a position in the last hour, the latest heard first."""
        now = self._now()
        for vessel in self._vessels.latest_first():
            if vessel.position and now - vessel.located < MAX_AGE:
                yield LastPosition(vessel.mmsi, max(0.0, now - vessel.located), vessel.position)

    def coverage(self, name: str) -> CoverageDetails | None:
        source = self.sources.get(name)
        if source is None:
            return None
        source.place(*self._antenna_of(name))
        self._name_farthest(source)
        return source.details(self._now())

    def summaries(self) -> Mapping[str, CoverageSummary]:
        now = self._now()
        return {name: source.summary(now) for name, source in self.sources.items()}

    def _now(self) -> float:
        return self._clock.monotonic() - self._began

    def _source_of(self, sender: Sender) -> Coverage:
        """A message that has come through other hubs is credited to the station that heard it."""
        source = self.source_named(f"udpsec:{sender.origin}" if sender.origin else sender.source)
        if source and len(self._by_sender) < 2 * MAX_SOURCES:
            self._by_sender[sender] = source
        return source or self._others

    def _make_room(self) -> bool:
        """Return whether there is room, after evicting sources that are silent for an hour."""
        now = self._now()
        if len(self.sources) >= MAX_SOURCES and now - self._swept_at >= 60:
            self._swept_at, self._by_sender = now, {}
            self.sources = {
                name: each
                for name, each in self.sources.items()
                if each.heard_at is not None and now - each.heard_at < MAX_AGE
            }
        return len(self.sources) < MAX_SOURCES

    def _read(self, payload: str, is_own: bool, source: Coverage, now: float) -> _Transmission:
        if len(self._recent) >= MAX_RECENT:
            self._rotate_recent(now)
        sent = self._recent[payload] = _Transmission(source)
        message_type, mmsi, position = summarise(payload)
        has_position, has_name = message_type in POSITION_TYPES, message_type in NAMING_TYPES
        if message_type is None or mmsi is None or not (has_position or has_name):
            return sent
        kind = kind_of_sender(message_type, mmsi, is_own)
        vessel = sent.vessel = self._vessels.touch(mmsi, kind, now)
        if has_position and not (vessel.kind is VesselKind.OWN_SHIP and kind is VesselKind.SHIP):
            vessel.kind = kind
        if has_name:
            vessel.describe(payload)
        if position and is_null_island(position):
            sent.impossible = Impossible.NULL_ISLAND
        elif position and vessel.move(position, payload, now):
            if vessel.is_suspect:
                sent.impossible = Impossible.LEAP
            elif kind in _SETS_RANGE and payload[1] < _FIRST_REPEATED:
                sent.position = position
        return sent

    def _count(self, sent: _Transmission, source: Coverage, now: float) -> None:
        source.today.messages += 1
        source.heard_at = now
        if sent.sole_source is source:
            source.today.sole += 1
            sent.sole_count += 1
        elif first := sent.sole_source:
            first.today.sole = max(0, first.today.sole - sent.sole_count)
            sent.sole_source = None

    def _rotate_recent(self, now: float) -> None:
        self._earlier, self._recent, self._rotated_at = self._recent, {}, now

    def _name_farthest(self, source: Coverage) -> None:
        source.name_farthest(self._vessels.get(source.best.mmsi) if source.best else None)

    def _distance(self, name: str, vessel: Vessel) -> float | None:
        centre = self.sources[name].position if name in self.sources else None
        return (
            round(distance_nm(centre, vessel.position), 1) if centre and vessel.position else None
        )


def _has_right_checksums(sentences: Sentences) -> bool:
    return all(checksum_is_right(text.encode()) for text in sentences)
