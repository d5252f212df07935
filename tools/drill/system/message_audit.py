"""Where each message went, and whether each loss was counted and shown. It does no I/O."""

from collections import Counter
from collections.abc import Iterable, Sequence

from aismixer.health.drops import Drop, DropClass
from tools.drill.system.books import Books, Findings, Recorded, Said
from tools.drill.system.plan import AGGREGATOR, BROKER, HUBS, PLOTTER, SINKS, STORE, Kind

KILL_WINDOW = 5.0
"""A station that is killed may lose what it has heard in so many seconds."""
TIME_TOLERANCE = 2.0
OLDEST_LIVE = {PLOTTER: 13.0, AGGREGATOR: 23.0, BROKER: 23.0}
"""`max_age`, a second for the store and some grace. TCP may try for another 10 s."""
SHOWN_WITHIN = 30.0
LINK_ROWS = "udpsec:hub", "uplink:hub"
SINK_ROWS = {PLOTTER: "udp:plotter", AGGREGATOR: "tcp:aggregator", BROKER: "mqtt:broker"}

_BEFORE, _AFTER = 12.0, 45.0
"""A fault can harm what was still on its way, and what comes before the link has been remade."""
_KILLS = "station-killed", "station-killed-offline"
_HUB_LOSES_ITS_COUNTS = "hub-killed", "hub-hangs", "hub-vanishes"
_SWALLOWS_DATAGRAMS = "cut", "silent", "loss", "new-address", "hub-stopped"


class MessageAudit:
    def __init__(self, books: Books, findings: Findings, began: float) -> None:
        self._books, self._findings, self._began = books, findings, began

    def of_archive(self, merged: Sequence[Recorded], copies: Sequence[Recorded]) -> None:
        """`merged` is the plain export of both hubs, and `copies` has every station's reception."""
        books, figures = self._books, self._findings.figures
        unknown = [each for each in (*merged, *copies) if each.sentences not in books.said]
        self._findings.expect(not unknown, f"the archive has what was never sent: {unknown[:3]}")
        copies = [each for each in copies if each.sentences in books.said]
        times = Counter(each.sentences for each in merged if each.sentences in books.said)
        self._expect_none(
            (books.said[each] for each, count in times.items() if count > 1), "exported twice"
        )
        self._expect_none(
            (books.said[each.sentences] for each in copies if each.sentences not in times),
            "recorded, but left out of the merged export",
        )

        held = Counter((each.sentences, each.station) for each in copies)
        heard = {
            (sentences, name): Said(said.time, (name,))
            for sentences, said in books.said.items()
            for name in said.stations
        }
        self._findings.expect(held.keys() <= heard.keys(), "a reception names the wrong station")
        by_uplink = {key: said for key, said in heard.items() if self._has_uplink(key[1])}
        missing = [said for key, said in by_uplink.items() if not held[key]]
        self._expect_none(
            (each for each in missing if not self._died_with_it(each)), "not recorded"
        )
        self._expect_none(
            (said for key, said in by_uplink.items() if held[key] > 1), "recorded twice"
        )
        errors = [
            (abs(each.time - said.time), said)
            for each in copies
            if (said := by_uplink.get((each.sentences, each.station)))
        ]
        self._expect_none((said for error, said in errors if error > TIME_TOLERANCE), "mistimed")
        figures["Heard by stations with an uplink"] = f"{len(by_uplink):,}"
        figures["Of those, lost when a station was killed"] = f"{len(missing):,}"
        figures["Largest error in an archived time"] = f"{max(errors, default=[0])[0]:.2f} s"

        by_udpsec = heard.keys() - by_uplink.keys()
        figures["Heard by stations on UDPSEC"] = f"{len(by_udpsec):,}"
        self._of_udpsec([heard[key] for key in by_udpsec if not held[key]])

    def _of_udpsec(self, lost: Sequence[Said]) -> None:
        """UDP has no receipts, so what a dead link or a dead hub swallows cannot be counted."""
        books, counted = self._books, 0
        self._expect_none(
            (each for each in lost if not self._has_cause(each)), "lost for no reason"
        )
        for name in sorted({each.stations[0] for each in lost}):
            own = [each for each in lost if each.stations[0] == name]
            count = sum(_lost(books.drops[name, row]) for row in LINK_ROWS)
            faults = books.faults_of(name, books.stations[name].hub)
            blind = [
                each
                for each in faults
                if each.fault in (*_SWALLOWS_DATAGRAMS, *_KILLS, *_HUB_LOSES_ITS_COUNTS)
            ]
            countable = sum(not _is_near(each, blind) for each in own)
            self._findings.expect(
                count >= countable, f"{name} lost {countable} and counted {count}"
            )
            counted += min(count, len(own))
        unseen = [each for each in lost if not self._station_showed(each)]
        self._findings.figures |= {
            "Of those, lost": f"{len(lost):,}",
            "Of those, counted": f"{counted:,}",
            "Of those lost, shown in no verdict": f"{len(unseen):,}",
        }

    def of_sinks(self, merged: Sequence[Recorded]) -> None:
        """The plotter has no faults of its own, so the other sinks are held against it."""
        books, said = self._books, self._books.said
        got = {sink: self._of_arrivals(sink) for sink in SINKS}
        hub_gaps = [each for each in books.faults_of(*HUBS) if each.fault in _HUB_LOSES_ITS_COUNTS]
        recorded = {each.sentences for each in merged} & said.keys()
        for sink in SINKS:
            owed = recorded if sink == PLOTTER else got[PLOTTER]
            missing = [said[each] for each in owed - got[sink]]
            self._expect_none(
                (each for each in missing if not self._has_cause(each, sink)),
                f"kept from the {sink} for no reason",
            )
            countable = [each for each in missing if not _is_near(each, hub_gaps, after=2)]
            drops = sum((books.drops[hub, SINK_ROWS[sink]] for hub in HUBS), Counter())
            counted = _lost(drops) + (drops[Drop.LATE] if sink == PLOTTER else 0)
            miss = f"the {sink} lacks {len(countable)}, and the hubs count {counted}"
            self._findings.expect(counted >= len(countable), miss)
            if sink != PLOTTER:
                self._expect_none(
                    (each for each in countable if not self._showed(HUBS, [SINK_ROWS[sink]], each)),
                    f"lost to the {sink} with no sign",
                )
            self._findings.figures[f"Not given to the {sink}"] = f"{len(missing):,}"

    def _of_arrivals(self, sink: str) -> set[tuple[str, ...]]:
        books, said = self._books, self._books.said
        corrupt = [each.sentences for each in books.arrivals[sink] if each.sentences not in said]
        self._findings.expect(not corrupt, f"the {sink} got what was never sent: {corrupt[:3]}")
        sound = [each for each in books.arrivals[sink] if each.sentences in said]
        self._findings.expect(sound, f"the {sink} got nothing")
        ages = [(each.time - said[each.sentences].time, said[each.sentences]) for each in sound]
        late = (message for age, message in ages if age > OLDEST_LIVE[sink])
        self._expect_none(late, f"late at the {sink}")
        copies = Counter(each.sentences for each in sound)
        repeated = [said[each] for each, count in copies.items() if count > 1]
        self._expect_none(
            (each for each in repeated if not _is_near(each, books.faults_of(*HUBS, STORE, sink))),
            f"repeated at the {sink} for no reason",
        )
        oldest = max(ages, default=[0])[0]
        figure = f"{len(copies):,}, of which {len(repeated):,} twice; the oldest {oldest:.1f} s"
        self._findings.figures[f"Given to the {sink}"] = figure
        return set(copies)

    def of_verdicts(self) -> None:
        """A counted loss must mark its row at once, and a marked row must spoil the verdict."""
        for mixer, samples in self._books.samples.items():
            for number, sample in enumerate(samples):
                when = f"at {sample.time - self._began:.0f} s"
                is_spoilt = sample.verdict != "ok" or not sample.troubled
                self._findings.expect(is_spoilt, f"{mixer} said ok {when}, with {sample.troubled}")
                soon = samples[number : number + 4]
                for row in sample.newly_lost if soon[3:] else ():
                    is_shown = any(row in each.troubled for each in soon)
                    self._findings.expect(is_shown, f"{mixer} did not show a loss of {row} {when}")

    def _has_uplink(self, name: str) -> bool:
        return self._books.stations[name].kind is Kind.UPLINK

    def _died_with_it(self, said: Said) -> bool:
        """A kill takes place as its episode begins, or as it ends if the station was offline."""
        kills = (
            each.began if each.fault == "station-killed" else each.ended
            for each in self._books.faults_of(*said.stations)
            if each.fault in _KILLS
        )
        return any(-1 <= kill - said.time <= KILL_WINDOW for kill in kills)

    def _has_cause(self, said: Said, sink: str = "") -> bool:
        faults_of = self._books.faults_of
        if _is_near(said, faults_of(*HUBS, sink)):
            return True
        return sink in ("", PLOTTER) and any(_is_near(said, faults_of(n)) for n in said.stations)

    def _station_showed(self, said: Said) -> bool:
        there = self._showed(said.stations, LINK_ROWS, said)
        return there or self._showed(HUBS, [f"udpsec:{said.stations[0]}"], said)

    def _showed(self, mixers: Iterable[str], rows: Sequence[str], said: Said) -> bool:
        return any(
            0 <= sample.time - said.time <= SHOWN_WITHIN and sample.troubled.keys() & rows
            for mixer in mixers
            for sample in self._books.samples[mixer]
        )

    def _expect_none(self, messages: Iterable[Said], harm: str) -> None:
        if messages := sorted(messages):
            first, last = (each.time - self._began for each in (messages[0], messages[-1]))
            names = ", ".join(sorted({name for each in messages for name in each.stations}))
            where = f"heard by {names} from {first:.1f} s to {last:.1f} s"
            self._findings.misses.append(f"{len(messages)} messages were {harm}: {where}")


def _is_near(said: Said, episodes: Iterable, after: float = _AFTER) -> bool:
    return any(each.covers(said.time, _BEFORE, after) for each in episodes)


def _lost(drops: Counter[str]) -> int:
    return sum(count for name, count in drops.items() if Drop(name).drop_class is DropClass.LOST)
