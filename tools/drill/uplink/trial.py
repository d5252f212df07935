"""One fault of the uplink, from a fresh start to the audit. This is its sandbox's first process."""

import json
import subprocess
import sys
import time
import zlib
from contextlib import ExitStack
from pathlib import Path

from aismixer.core.message import LATE_AFTER
from tools.drill import sandbox
from tools.drill.background import wait_until
from tools.drill.network import STATION
from tools.drill.programs import screen
from tools.drill.uplink.faults import UPLINK_FAULTS, UplinkFault, cut_off
from tools.drill.uplink.result import UplinkResult
from tools.drill.uplink.site import UplinkSite, exported, has_all_gone, is_listening, uplink_figures
from tools.load.captures import captured_then_made_up

BACKLOG, SLOW_LINK = 8000, "64kbit"
"""Over this link, the backlog takes about half a minute."""
FAIL_OVER_WITHIN = 15.0
KILL_MAY_LOSE = 5.0
TIME_TOLERANCE = 1.0
"""For a time in the archive, and for the age of a message at a live destination."""
QUICK_HOLD = LATE_AFTER + 2
_SETTLE = 5.0
"""Longer than the time between two writes of a spool or an archive."""


class UplinkTrial:
    def __init__(self, fault: UplinkFault, site: UplinkSite, quick: bool) -> None:
        self._fault, self._site, self._quick = fault, site, quick
        self._result = UplinkResult(fault.name)

    def run(self) -> UplinkResult:
        fault, site = self._fault, self._site
        self._start()
        if fault.in_backfill:
            self._begin_backfill()
        with ExitStack() as held:
            began = time.time()
            held.enter_context(fault.holding(site))
            if fault.sign:
                self._await_sign(began)
            if fault.has_spare_hub:
                self._await_spare_hub(began)
            time.sleep(max(0, began + (QUICK_HOLD if self._quick else fault.hold) - time.time()))
            if not fault.is_change:
                held.close()
            self._await_live(began if fault.is_change else time.time())
            time.sleep(_SETTLE)
            site.receiver.stop()
            is_empty = wait_until(lambda: has_all_gone(site.station))
            self._expect(is_empty, "the station's spool never emptied")
            self._expect(wait_until(self._is_well), "a fault is still shown")
        for program in site.programs:
            self._expect(program.process.poll() is None, f"the {program.name} has exited")
            program.kill()  # So the archive has no second chance at what the hub has acknowledged.
        self._audit()
        return self._result

    def _start(self) -> None:
        site = self._site
        for program in site.programs:
            program.start()
            if not wait_until(lambda: is_listening(program)):  # noqa: B023
                raise RuntimeError(f"the {program.name} does not start")
        site.receiver.start()
        if not wait_until(lambda: site.audit.live_again("hub", 0) and self._is_well()):
            raise RuntimeError("messages do not flow, though no fault is in their way")
        time.sleep(_SETTLE)

    def _begin_backfill(self) -> None:
        site = self._site
        with cut_off(STATION.ip):
            site.receiver.burst(BACKLOG)
            time.sleep(LATE_AFTER + _SETTLE)
            shape = f"qdisc add dev eth0 root tbf rate {SLOW_LINK} burst 2k latency 500ms"
            subprocess.run(["tc", "-netns", STATION.name, *shape.split()], check=True)
        wait_until(lambda: uplink_figures(site.station).get("backlog", BACKLOG) < 0.75 * BACKLOG)
        left = uplink_figures(site.station)["backlog"]
        self._expect(0 < left < BACKLOG, f"no backfill was under way: the backlog was {left}")
        self._result.remarks.append(f"{left} still to come")

    def _await_sign(self, began: float) -> None:
        sign = self._fault.sign
        witness = self._site.station if sign.witness == "station" else self._site.hub
        if wait_until(lambda: (report := witness.report()) and sign.find(report, screen(report))):
            self._result.noticed = took = time.time() - began
            self._expect_within(took, self._fault.shown_within, "its sign")
        else:
            said = witness.report().get("summary", "nothing")
            self._expect(False, f"its sign never showed, and the {witness.name} says {said}")

    def _await_spare_hub(self, began: float) -> None:
        if took := self._await_relay("spare", began, FAIL_OVER_WITHIN):
            self._result.remarks.append(f"live by the second hub after {took:.1f} s")

    def _await_live(self, cleared: float) -> None:
        self._result.live_again = self._await_relay("hub", cleared, self._fault.target)

    def _await_relay(self, hub: str, since: float, target: float) -> float | None:
        wait_until(lambda: self._site.audit.live_again(hub, since))
        took = self._site.audit.live_again(hub, since)
        self._expect(took, f"fresh traffic never came through the {hub}")
        self._expect_within(took or 0, target, f"fresh traffic through the {hub}")
        return took

    def _is_well(self) -> bool:
        """Neither end of the uplink is down. A spare hub rightly misses its station."""
        ends = self._site.hub, self._site.station
        return all(each.verdict() in ("ok", "check") for each in ends)

    def _audit(self) -> None:
        site, result = self._site, self._result
        archives = {hub.name: exported(hub.name, "--all-copies") for hub in site.hubs}
        found = site.audit.compare(archives)
        result.sent, result.lost, result.repeated = site.audit.sent, len(found.lost), found.repeated
        result.time_error, result.oldest_live = found.time_error, site.audit.oldest_relayed()
        result.live_twice = site.audit.relayed_twice()
        if site.killed_at and found.lost:
            ages = [site.killed_at - message.time for message in found.lost]
            result.remarks.append(f"lost the last {max(ages):.1f} s")
            is_excused = 0 <= min(ages) <= max(ages) <= KILL_MAY_LOSE
            self._expect(is_excused, f"more than the last {KILL_MAY_LOSE:g} s were lost")
        else:
            self._expect(not found.lost, f"messages were lost, such as {found.lost[:1]}")
        if found.in_two_archives:
            result.remarks.append(f"{found.in_two_archives} in both archives")
        self._expect(not found.repeated, "messages were recorded twice")
        self._expect(not found.corrupted, f"{found.corrupted} receptions were never sent")
        if not self._quick:
            self._expect(found.time_error <= TIME_TOLERANCE, "a time in the archive is wrong")
            is_live = result.oldest_live <= LATE_AFTER + TIME_TOLERANCE
            self._expect(is_live, "a late message came to a live destination")

    def _expect_within(self, took: float, target: float, what: str) -> None:
        self._expect(self._quick or took <= target, f"{what} took {took:.1f} s")

    def _expect(self, outcome: object, miss: str) -> None:
        if not outcome:
            self._result.misses.append(miss)


def main(name: str, quick: bool, logs: str | None, captures: list[str]) -> None:
    def run() -> UplinkResult:
        fault, start = UPLINK_FAULTS[name], zlib.crc32(name.encode())
        traffic = captured_then_made_up(map(Path, captures), start)
        return UplinkTrial(fault, UplinkSite(traffic, fault.has_spare_hub), quick).run()

    sandbox.conduct(name, run, logs)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
