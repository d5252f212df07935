"""One fault of a cluster, from a fresh start to the audit. This is its sandbox's first process."""

import json
import math
import sys
import time
from collections import Counter
from collections.abc import Callable

from tools.drill import sandbox
from tools.drill.background import wait_until
from tools.drill.cluster.audit import EVERY_HUB, Sent
from tools.drill.cluster.faults import CLUSTER_FAULTS, ClusterFault
from tools.drill.cluster.result import ClusterResult
from tools.drill.cluster.site import STATIONS, ClusterSite
from tools.drill.programs import Program, screen
from tools.drill.signs import Sighting
from tools.drill.uplink.site import has_all_gone, is_listening
from tools.load.captures import made_up, without_repeats
from tools.load.store import cluster_row

SHOWN_WITHIN = MOVE_WITHIN = 15.0
MAX_DELAY = 1.5
"""The second for which a message may wait for the store, and some grace."""
QUICK_HOLD = 3.0
_ON_ITS_WAY = 2.0
"""A message that was sent this long before a fault may still be in a station's batch."""
_SETTLE = 5.0
"""Longer than the time between two writes of an archive."""


class ClusterTrial:
    def __init__(self, fault: ClusterFault, site: ClusterSite, quick: bool) -> None:
        self._fault, self._site, self._quick = fault, site, quick
        self._result = ClusterResult(fault.name)
        self._began = self._rejoined_at = math.inf
        self._moved_at: dict[str, float] = {}
        """When each station of the hub that was struck was flowing again."""

    def run(self) -> ClusterResult:
        fault, site = self._fault, self._site
        self._start()
        stranded = self._choose_victim() if fault.strikes_hub else []
        self._began = began = time.time()
        with fault.holding(site):
            struck = time.time()
            if fault.sign:
                self._await_sign()
            for station in stranded:
                self._await_move(station)
            if fault.fails_over:
                self._await_rejoining(struck)
                self._await(site.store.has_failed_over, "the Sentinels promoted no replica")
            time.sleep(max(0, began + (QUICK_HOLD if self._quick else fault.hold) - time.time()))
            cleared = time.time()
        if fault.sign and not fault.fails_over:
            self._await_rejoining(cleared)
        if not wait_until(self._is_well):
            self._expect(False, f"the cluster never became well again: {self._summaries()}")
        self._finish()
        self._audit_live()
        self._audit_archives()
        return self._result

    def _start(self) -> None:
        site = self._site
        for program in site.store.programs:
            program.start()
        if not wait_until(site.store.is_ready):
            raise RuntimeError("the store does not start")
        for program in (*site.hubs, *site.balancers, *site.stations):
            program.start()
            if program not in site.balancers and not wait_until(lambda: is_listening(program)):  # noqa: B023
                raise RuntimeError(f"{program.name} does not start")
        if not wait_until(lambda: all(map(self._is_in_cluster, site.hubs))):
            raise RuntimeError(f"the hubs do not form a cluster: {self._summaries()}")
        site.start_receivers()
        if not wait_until(self._is_well):
            raise RuntimeError(f"the cluster is not well, with no fault: {self._summaries()}")
        time.sleep(_SETTLE)

    def _choose_victim(self) -> list[str]:
        """It is the hub that the first station is on. This gives all the stations there."""
        site, now = self._site, time.time()
        if not wait_until(lambda: all(site.audit.first_delivery(each, now) for each in STATIONS)):
            raise RuntimeError("messages do not flow, though no fault is in their way")
        places = [site.audit.first_delivery(each, now).hub for each in STATIONS]
        site.victim = next(hub for hub in site.hubs if hub.name == places[0])
        return [name for name, hub in zip(STATIONS, places, strict=True) if hub == places[0]]

    def _witnesses(self) -> list[Program]:
        site = self._site
        return [hub for hub in site.hubs if not (self._fault.strikes_hub and hub is site.victim)]

    def _await_sign(self) -> None:
        sign, witnesses = self._fault.sign, self._witnesses()
        seen: dict[str, Sighting] = {}

        def have_all_shown_it() -> bool:
            for hub in witnesses:
                if (report := hub.report()) and (sighting := sign.find(report, screen(report))):
                    seen.setdefault(hub.name, sighting)
            return len(seen) == len(witnesses)

        if wait_until(have_all_shown_it):
            self._result.noticed = took = time.time() - self._began
            self._expect_within(took, SHOWN_WITHIN, "its sign")
        else:
            self._expect(False, f"not every hub showed {sign.code}: {self._summaries()}")
        self._result.codes = sorted({each.code for each in seen.values()})

    def _await_move(self, station: str) -> None:
        site = self._site

        def moved():
            return site.audit.first_delivery(station, self._began, not_by=site.victim.name)

        def is_shown_there() -> bool:
            places = {hub.row(f"udpsec:{station}")["hub"] for hub in self._witnesses()}
            return places == {moved().hub}

        if self._await(moved, f"{station} never flowed through another hub"):
            self._moved_at[station] = moved().time
            self._result.moved = max(self._moved_at.values()) - self._began
            self._expect_within(moved().time - self._began, MOVE_WITHIN, f"moving {station}")
            self._await(is_shown_there, f"not every hub shows {station} on {moved().hub}")

    def _await_rejoining(self, since: float) -> None:
        """A hub has rejoined when the store answers one more of its claims."""
        before = self._site.totals("claimed", "yielded")

        def have_all_claimed() -> bool:
            now = self._site.totals("claimed", "yielded")
            return all(new > old for new, old in zip(now, before, strict=True))

        if self._await(have_all_claimed, "not every hub rejoined"):
            self._result.rejoined = took = time.time() - since
            self._expect_within(took, self._fault.rejoin_within, "rejoining")
        self._rejoined_at = time.time()

    def _is_in_cluster(self, hub: Program) -> bool:
        report = hub.report()
        if cluster_row(report).get("code") != "working":
            return False
        return sum(row["state"] != "down" for row in report["hubs"]) == len(self._site.hubs)

    def _is_well(self) -> bool:
        return all(self._is_in_cluster(hub) and hub.verdict() == "ok" for hub in self._site.hubs)

    def _summaries(self) -> str:
        said = ((hub.name, hub.report().get("summary", "nothing")) for hub in self._site.hubs)
        return ", ".join(f"{name} says {summary!r}" for name, summary in said)

    def _finish(self) -> None:
        site = self._site
        time.sleep(_SETTLE)
        site.receivers.stop()
        self._await(lambda: all(map(has_all_gone, site.stations)), "a spool never emptied")
        time.sleep(_SETTLE)
        self._result.unclaimed = sum(site.totals("unclaimed"))
        for program in site.programs:
            self._expect(program.process.poll() is None, f"{program.name} has exited")
            program.kill()  # So no archive has a second chance at what its hub has acknowledged.

    def _audit_live(self) -> None:
        audit, result = self._site.audit, self._result
        found = audit.live()
        result.sent, result.longest_delay = len(audit.sent), audit.longest_delay(EVERY_HUB)
        result.lost_live, result.repeated_live = len(found.lost), len(found.repeated)
        self._expect_none([each for each in found.lost if not self._may_lose(each)], "lost live")
        self._expect(not found.corrupted, f"{found.corrupted} came in part, or changed")
        is_counted = result.repeated_live <= result.unclaimed or self._fault.has_two_masters
        self._expect(is_counted, "more was repeated than the hubs count as unclaimed")
        if not self._quick:
            unexcused = [each for each in found.repeated if not self._may_repeat(each)]
            self._expect_none(unexcused, "repeated live")
        if self._fault.sign and not self._fault.strikes_hub:
            self._expect_within(result.longest_delay, MAX_DELAY, "a message")
        if not self._fault.hold:
            shares = Counter(each.hub for each in audit.deliveries)
            result.remarks.append(", ".join(f"{count} by {hub}" for hub, count in shares.items()))

    def _may_lose(self, sent: Sent) -> bool:
        """The hub may have claimed it and not sent it, or it was late once its station moved."""
        until = self._began + _ON_ITS_WAY if sent.heard_by == EVERY_HUB else -math.inf
        until = self._moved_at.get(sent.heard_by, until)
        return self._fault.may_lose_live and self._began - _ON_ITS_WAY <= sent.time <= until

    def _may_repeat(self, sent: Sent) -> bool:
        fault = self._fault
        return fault.may_repeat and self._began - _ON_ITS_WAY <= sent.time <= self._rejoined_at

    def _audit_archives(self) -> None:
        site, result = self._site, self._result
        merged = site.audit.compare(site.export(site.hubs))
        result.archive_lost, result.archive_repeated = len(merged.lost), len(merged.repeated)
        self._expect_none(merged.lost, "missing from the merged archive")
        self._expect_none(merged.repeated, "repeated in the merged archive")
        self._expect(not merged.corrupted, f"{merged.corrupted} in the archive were never sent")

        copies = site.audit.compare(site.export(site.hubs, "--all-copies"))
        self._expect_none(copies.lost, "missing with --all-copies")
        self._expect_none(_from_one_station(copies.repeated), "repeated with --all-copies")

        apart = [site.export([hub]) for hub in site.hubs]
        together = site.audit.compare(each for archive in apart for each in archive)
        if twice := _from_one_station(together.repeated):
            result.remarks.append(f"{len(twice)} of a station's in two archives")
        for hub, archive in zip(site.hubs, apart, strict=True):
            if hub in self._witnesses():
                missed = site.audit.compare(archive).lost
                common = [each for each in missed if each.heard_by == EVERY_HUB]
                self._expect_none(common, f"missing from the archive of {hub.name}")

    def _await(self, condition: Callable[[], object], miss: str) -> bool:
        self._expect(has_come := wait_until(condition), miss)
        return has_come

    def _expect_none(self, messages: list[Sent], harm: str) -> None:
        if messages:
            times = [each.time - self._began for each in messages]
            hearers = " or ".join(sorted({each.heard_by for each in messages}))
            when = f"from {min(times):+.2f} s to {max(times):+.2f} s into the fault"
            self._expect(False, f"{len(messages)} were {harm}, which {hearers} heard {when}")

    def _expect_within(self, took: float, target: float, what: str) -> None:
        self._expect(self._quick or took <= target, f"{what} took {took:.1f} s")

    def _expect(self, outcome: object, miss: str) -> None:
        if not outcome:
            self._result.misses.append(miss)


def _from_one_station(messages: list[Sent]) -> list[Sent]:
    return [each for each in messages if each.heard_by != EVERY_HUB]


def main(name: str, quick: bool, logs: str | None) -> None:
    def run() -> ClusterResult:
        fault = CLUSTER_FAULTS[name]
        site = ClusterSite(without_repeats(made_up()), fault.sentinels, fault.balanced)
        return ClusterTrial(fault, site, quick).run()

    sandbox.conduct(name, run, logs)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
