"""One fault, from a fresh start to the verdict. This is the first process of its sandbox."""

import json
import re
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from tools.drill import sandbox
from tools.drill.background import wait_until
from tools.drill.faults import FAULTS, Fault
from tools.drill.network import SHORE
from tools.drill.result import Result
from tools.drill.site import FLOWS, Flow, Site

HOLD = 15.0
"""At least, which outlasts both TCP's patience and the uplink's backlog."""
QUICK_HOLD = 2.0
_AFTERMATH = 3.0
_LAST_ARRIVAL = 20.0


class Trial:
    def __init__(self, fault: Fault, site: Site, quick: bool) -> None:
        self._fault, self._site, self._quick = fault, site, quick
        self._result = Result(fault.name)
        self._witness = site.hub if fault.witness == "hub" else site.station
        self._hit = [flow for flow in FLOWS if set(flow) & set(fault.hits)]
        self._healthy = [flow for flow in FLOWS if flow not in self._hit]

    def run(self) -> Result:
        fault, site = self._fault, self._site
        with ExitStack() as held:
            began, counted_from = self._begin(held)
            self._expect(wait_until(lambda: self._notice(began)), "its cause was never shown")
            hold = QUICK_HOLD if self._quick else HOLD
            time.sleep(max(0, began + hold - time.monotonic()))
            cleared = began
            if not fault.is_change:
                self._expect(self._witness.screen(), "aismixerctl got no answer meanwhile")
                cleared = time.monotonic()
                held.close()
            flowing_since = time.monotonic()
            wait_until(lambda: self._are_flowing(FLOWS, flowing_since))
            self._expect(wait_until(self._is_well), "a fault is still shown")
            time.sleep(_AFTERMATH)
            site.fall_silent()
            wait_until(self._has_all_arrived, _LAST_ARRIVAL)
        self._count(counted_from)
        self._time_recovery(cleared)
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
        flows = self._healthy if fault.at_start else FLOWS
        if not wait_until(lambda: self._are_flowing(flows, started)):
            raise RuntimeError("messages do not flow even before the fault")
        if fault.at_start:
            return started, time.monotonic()
        if not wait_until(lambda: self._is_well() and not self._cause()):
            raise RuntimeError("a fault is shown before there is one")
        began = time.monotonic()
        held.enter_context(fault.holding(site))
        return began, began

    def _cause(self) -> str | None:
        """Only a change, which may be over at once, can count as shown by a past outage."""
        screen = self._witness.screen()
        if not self._fault.is_change:
            screen = re.sub("(?m)^was down.*", "", screen)
        match = re.search(self._fault.cause, screen)
        return match and match[0]

    def _notice(self, began: float) -> bool:
        if cause := self._cause():
            self._result.noticed = time.monotonic() - began
            self._result.cause = f"{self._fault.witness}: {cause}"
        return bool(cause)

    def _is_well(self) -> bool:
        return self._site.hub.is_well() and self._site.station.is_well()

    def _arrivals(self, flow: Flow, since: float) -> list[float | None]:
        return self._site.ledger.arrivals(flow.source, flow.sink, since)

    def _are_flowing(self, flows: Sequence[Flow], since: float) -> bool:
        return all(any(self._arrivals(flow, since)) for flow in flows)

    def _has_all_arrived(self) -> bool:
        return all(self._arrivals(flow, 0)[-1] for flow in FLOWS)

    def _count(self, since: float) -> None:
        result, ledger = self._result, self._site.ledger
        lost = {flow: self._arrivals(flow, since).count(None) for flow in FLOWS}
        result.sent = len(self._arrivals(FLOWS[0], since))
        for way in self._fault.hits:
            result.lost[way] = max(lost[flow] for flow in self._hit if way in flow)
        result.lost_elsewhere = sum(lost[flow] for flow in self._healthy)
        result.repeated, result.corrupted = ledger.repeated, len(ledger.corrupted)
        for flow in self._healthy:
            self._expect(not lost[flow], f"{flow.source} to {flow.sink} lost {lost[flow]}")
        self._expect(not ledger.repeated, "lines were repeated")
        self._expect(not ledger.corrupted, f"lines were corrupted, such as {ledger.corrupted[:1]}")

    def _time_recovery(self, cleared: float) -> None:
        times = []
        for flow in self._hit or FLOWS:
            took = self._site.ledger.recovery(flow.source, flow.sink, cleared)
            name = f"{flow.source} to {flow.sink}"
            self._expect(took is not None, f"{name} never recovered")
            if took is not None and not self._quick:
                self._expect(took <= self._fault.target, f"{name} took {took:.1f} s")
            times.append(took)
        self._result.recovered = None if None in times else max(filter(None, times))

    def _expect(self, outcome: object, miss: str) -> None:
        if not outcome:
            self._result.misses.append(miss)


def main(name: str, quick: bool, logs: str | None) -> None:
    sandbox.furnish(name_server=SHORE.ip)
    result = None
    try:
        result = Trial(FAULTS[name], Site(), quick).run()
        print(json.dumps(asdict(result)))
    finally:
        for log in sandbox.FOLDER.glob("*.log"):
            if logs:
                Path(logs, name).mkdir(parents=True, exist_ok=True)
                shutil.copy(log, Path(logs, name))
            elif result is None or result.misses:
                for line in log.read_text().splitlines()[-15:]:
                    print(f"{name}: {log.stem}: {line}", file=sys.stderr)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
