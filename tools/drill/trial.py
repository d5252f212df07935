"""One fault, from a fresh start to the verdict. This is the first process of its sandbox."""

import json
import re
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack

from tools.drill import sandbox
from tools.drill.background import wait_until
from tools.drill.faults import FAULTS, Fault
from tools.drill.programs import screen
from tools.drill.result import Result
from tools.drill.signs import Sighting
from tools.drill.site import FLOWS, Flow, Site

HOLD = 15.0
"""At least, which outlasts both TCP's patience and the uplink's backlog."""
QUICK_HOLD = 2.0
_AFTERMATH = 3.0
_LAST_ARRIVAL = 20.0


class Trial:
    def __init__(self, fault: Fault, site: Site, quick: bool) -> None:
        self._fault, self._site, self._quick = fault, site, quick
        self._result = Result(fault.name, misses=site.misses)
        self._expect = site.expect
        is_station = fault.sign and fault.sign.witness == "station"
        self._witness = site.station if is_station else site.hub

    def run(self) -> Result:
        fault, site = self._fault, self._site
        with ExitStack() as held:
            began, counted_from = self._begin(held)
            if fault.sign:
                self._await_sign(began)
            hold = max(fault.hold, QUICK_HOLD if self._quick else HOLD)
            time.sleep(max(0, began + hold - time.monotonic()))
            cleared = began
            if not fault.is_change:
                self._expect(self._witness.report(), "aismixerctl got no answer meanwhile")
                cleared = time.monotonic()
                held.close()
            flowing_since = time.monotonic()
            wait_until(lambda: self._are_flowing(FLOWS, flowing_since))
            self._expect(wait_until(site.is_well), "a fault is still shown")
            time.sleep(_AFTERMATH)
            if not fault.sign:
                self._expect_no_sign()
            site.fall_silent()
            wait_until(self._has_all_arrived, _LAST_ARRIVAL)
        self._count(counted_from)
        self._time_recovery(cleared)
        fault.review(site)
        for program in site.programs:
            self._expect(program.process.poll() is None, f"the {program.name} has exited")
        return self._result

    def _begin(self, held: ExitStack) -> tuple[float, float]:
        """When the fault began, and from when messages count, which is once they can flow."""
        fault, site = self._fault, self._site
        if fault.at_start:
            held.enter_context(fault.holding(site))
        started = time.monotonic()
        site.start()
        # A message that came too early would be a loss, and would spoil the verdict for a minute.
        if not (fault.at_start or wait_until(site.is_connected)):
            raise RuntimeError("the mixers do not connect even before the fault")
        site.start_speaking()
        flows = self._spared(FLOWS) if fault.at_start else FLOWS
        if not wait_until(lambda: self._are_flowing(flows, started)):
            raise RuntimeError("messages do not flow, though no fault is in their way")
        if fault.at_start:
            return started, time.monotonic()
        fault.prepare(site)
        if not wait_until(lambda: self._is_all_ok() and not self._sighting()):
            raise RuntimeError("a fault is shown before there is one")
        began = time.monotonic()
        held.enter_context(fault.holding(site))
        return began, began

    def _is_all_ok(self) -> bool:
        return all(mixer.verdict() == "ok" for mixer in self._site.mixers)

    def _sighting(self) -> Sighting | None:
        """Only a change, which may be over at once, can count as shown by a past outage."""
        sign, report = self._fault.sign, self._witness.report()
        if not (sign and report):
            return None
        shown = screen(report)
        if not self._fault.is_change:
            shown = re.sub("(?m)^was down.*", "", shown)
        return sign.find(report, shown)

    def _await_sign(self, began: float) -> None:
        result, limit = self._result, self._fault.shown_within
        if not wait_until(lambda: self._notice(began)):
            report = self._witness.report()
            instead = f"{report['verdict']}: {report['summary']}" if report else "nothing"
            self._expect(False, f"its sign never showed, and the report says {instead}")
        elif limit and not self._quick:
            self._expect(result.noticed <= limit, f"its sign took {result.noticed:.1f} s to show")

    def _notice(self, began: float) -> bool:
        if seen := self._sighting():
            result = self._result
            result.noticed = time.monotonic() - began
            result.verdict, result.code = seen.verdict, seen.code
            result.cause = f"{self._witness.name}: {seen.words}"
        return bool(seen)

    def _expect_no_sign(self) -> None:
        for mixer in self._site.mixers:
            report = mixer.report()
            is_ok = report.get("verdict") == "ok"
            self._expect(is_ok, f"the {mixer.name} says {report.get('summary', 'nothing')}")
        self._result.verdict = self._witness.verdict() or ""

    def _hit(self, flows: Sequence[Flow]) -> list[Flow]:
        return [flow for flow in flows if set(flow) & set(self._fault.hits)]

    def _spared(self, flows: Sequence[Flow]) -> list[Flow]:
        return [flow for flow in flows if flow not in self._hit(flows)]

    def _arrivals(self, flow: Flow, since: float) -> list[float | None]:
        return self._site.ledger.arrivals(flow.source, flow.sink, since)

    def _are_flowing(self, flows: Sequence[Flow], since: float) -> bool:
        return all(any(self._arrivals(flow, since)) for flow in flows)

    def _has_all_arrived(self) -> bool:
        flows = *FLOWS, *self._spared(self._site.visitors_flows())
        return all(all(self._arrivals(flow, 0)[-1:]) for flow in flows)

    def _count(self, since: float) -> None:
        result, ledger = self._result, self._site.ledger
        flows = *FLOWS, *self._site.visitors_flows()
        spared = self._spared(flows)
        lost = {flow: self._arrivals(flow, since).count(None) for flow in flows}
        result.sent = len(self._arrivals(FLOWS[0], since))
        for way in self._fault.hits:
            result.lost[way] = max(lost[flow] for flow in FLOWS if way in flow)
        result.lost_elsewhere = sum(lost[flow] for flow in spared)
        result.repeated, result.corrupted = ledger.repeated, len(ledger.corrupted)
        for flow in spared:
            self._expect(not lost[flow], f"{flow.source} to {flow.sink} lost {lost[flow]}")
        self._expect(not ledger.repeated, "lines were repeated")
        self._expect(not ledger.corrupted, f"lines were corrupted, such as {ledger.corrupted[:1]}")

    def _time_recovery(self, cleared: float) -> None:
        times = []
        for flow in self._hit(FLOWS) or FLOWS:
            took = self._site.ledger.recovery(flow.source, flow.sink, cleared)
            name = f"{flow.source} to {flow.sink}"
            self._expect(took is not None, f"{name} never recovered")
            if took is not None and not self._quick:
                self._expect(took <= self._fault.target, f"{name} took {took:.1f} s")
            times.append(took)
        self._result.recovered = None if None in times else max(filter(None, times))


def main(name: str, quick: bool, logs: str | None) -> None:
    sandbox.conduct(name, lambda: Trial(FAULTS[name], Site(), quick).run(), logs)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
