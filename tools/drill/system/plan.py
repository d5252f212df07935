"""Who takes part in the drill, and the seeded schedule of their faults. It does no I/O."""

import random
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

HUBS = "north", "south"
PLOTTER, AGGREGATOR, BROKER = SINKS = "plotter", "aggregator", "broker"
STORE = "store"


class Kind(StrEnum):
    """What a fault can strike."""

    UPLINK = "a station with an uplink"
    UDPSEC = "a station on UDPSEC"
    RELEASED = "a station that runs 1.0.0"
    HUB = "a hub"
    STORE = "the store"
    AGGREGATOR = "the aggregator"
    BROKER = "the broker"


STATION_KINDS = Kind.UPLINK, Kind.UDPSEC, Kind.RELEASED


class Station(NamedTuple):
    name: str
    kind: Kind
    hub: str
    """The hub that it tries first. On UDPSEC, it has no other."""


class Pace(NamedTuple):
    """How a run is timed, in seconds."""

    alert_after: float
    """The hubs' `alerts.after`."""
    lasting: float
    """A fault of this length must raise an alert."""
    longest_brief: float
    between_waves: float
    """Lasting faults come in waves, since a hub sends only so many alerts in an hour."""
    between_brief: float
    calm_end: float


FULL = Pace(60, 120, 40, between_waves=360, between_brief=10, calm_end=45)
QUICK = Pace(10, 50, 15, between_waves=360, between_brief=5, calm_end=15)
_UDPSEC_IS_MISSED_AFTER = 70
_WAVE_SIZE, _FIRST_WAVE = 3, 10
_REST = 20
"""Between two faults of one subject."""


class Trouble(NamedTuple):
    """What the schedule must know of a fault."""

    name: str
    strikes: tuple[Kind, ...]
    alert: str = ""
    """What an alert calls its subject, which goes in place of {}. Only such a fault may last."""
    longest: float = float("inf")


class Episode(NamedTuple):
    """One fault of one subject. Its times count from the start, or are Unix times in the books."""

    fault: str
    subject: str
    began: float
    ended: float
    alert: str = ""

    def covers(self, time: float, before: float = 0, after: float = 0) -> bool:
        return self.began - before <= time <= self.ended + after


def stations(count: int) -> list[Station]:
    """Of twenty, 14 have an uplink, 3 are on UDPSEC, and 3 run 1.0.0."""
    kinds = {2: Kind.UDPSEC, 5: Kind.RELEASED}
    return [
        Station(f"s{number:02}", kinds.get(number % 7, Kind.UPLINK), HUBS[number % 2])
        for number in range(count)
    ]


def schedule(
    seed: int, length: float, pace: Pace, cast: Sequence[Station], troubles: Sequence[Trouble]
) -> list[Episode]:
    """A subject has one fault at a time, and so have the two hubs between them."""
    rng, end = random.Random(seed), length - pace.calm_end
    subjects = {kind: [each.name for each in cast if each.kind is kind] for kind in STATION_KINDS}
    subjects |= {Kind.HUB: list(HUBS), Kind.STORE: [STORE]}
    subjects |= {Kind.AGGREGATOR: [AGGREGATOR], Kind.BROKER: [BROKER]}
    episodes: list[Episode] = []

    def add(deck: list[Trouble], began: float, lasts: float, is_lasting: bool) -> None:
        """Plays the first fault in the deck that has a free subject, and puts it at the back."""
        for trouble in deck:
            kinds = trouble.strikes
            if is_lasting and pace.lasting < _UDPSEC_IS_MISSED_AFTER + pace.alert_after / 2:
                kinds = tuple(set(kinds) - {Kind.UDPSEC, Kind.RELEASED})
            names = sorted(name for kind in kinds for name in subjects[kind])
            ended = began + min(lasts, trouble.longest)
            if free := [name for name in names if _is_free(name, began, ended, episodes)]:
                name = rng.choice(free)
                alert = trouble.alert.format(name) if is_lasting else ""
                episodes.append(Episode(trouble.name, name, began, ended, alert))
                deck.append(deck.pop(deck.index(trouble)))
                return

    can_last = [each for each in troubles if each.alert]
    deck = rng.sample(can_last, len(can_last))
    for wave in range(_FIRST_WAVE, int(end - pace.lasting), int(pace.between_waves)):
        for _ in range(_WAVE_SIZE):
            add(deck, wave + rng.uniform(0, 3), pace.lasting, is_lasting=True)
    deck, began = rng.sample(troubles, len(troubles)), 0.0
    while (began := began + rng.expovariate(1 / pace.between_brief)) < end - pace.longest_brief:
        add(deck, began, rng.uniform(3, pace.longest_brief), is_lasting=False)
    return sorted(episodes, key=lambda episode: episode.began)


def _is_free(name: str, began: float, ended: float, episodes: Iterable[Episode]) -> bool:
    rivals = HUBS if name in HUBS else (name,)
    return not any(
        each.subject in rivals and each.began - _REST < ended and began < each.ended + _REST
        for each in episodes
    )
