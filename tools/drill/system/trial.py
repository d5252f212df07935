"""One run, from a fresh start to the audit. This is its sandbox's first process."""

import json
import sys
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from tools.drill import sandbox
from tools.drill.background import in_background, wait_until
from tools.drill.sandbox import FOLDER
from tools.drill.system import plan
from tools.drill.system.alert_audit import audit_alerts, has_recovered
from tools.drill.system.books import Findings, Recorded
from tools.drill.system.faults import HOLDING, TROUBLES
from tools.drill.system.message_audit import MessageAudit
from tools.drill.system.plan import HUBS, Episode, Kind, Pace
from tools.drill.system.site import SystemSite
from tools.drill.system.usage_audit import audit_usage
from tools.drill.uplink.site import disk_of, export_as_json, has_all_gone, unix_time
from tools.load.captures import captured_then_made_up
from tools.load.store import cluster_row

_LONGEST_RECOVERY = 20 * 60
"""Something that has failed again and again is said to be back only after a quarter of an hour."""
_SETTLE = 6.0
"""Longer than the time between two writes of an archive."""


@dataclass
class SystemTrial:
    site: SystemSite
    pace: Pace
    engine: str
    findings: Findings
    began: float = 0.0

    def run(self, episodes: list[Episode], length: float) -> Findings:
        self._start()
        self.began = time.time()
        faults = [in_background(partial(self._hold, episode)) for episode in episodes]
        time.sleep(length)
        for thread in faults:
            thread.join()
        self._finish()
        self._audit()
        self._write_timeline()
        return self.findings

    def _start(self) -> None:
        site = self.site
        site.store.master.start()
        site.broker.start()
        for name in site.mixers:
            site.start_mixer(name)
        if not wait_until(self._is_connected):
            raise RuntimeError(f"it does not come up, with no fault: {self._summaries()}")
        for hub in HUBS:
            engine = site.mixers[hub].report()["engine"]
            self.findings.expect(engine == self.engine, f"{hub} runs the {engine} engine")
        site.receivers.start()
        for observer in site.observers.values():
            observer.start()

    def _hold(self, episode: Episode) -> None:
        time.sleep(max(0, self.began + episode.began - time.time()))
        began = time.time()
        try:
            with HOLDING[episode.fault](self.site, episode.subject):
                time.sleep(episode.ended - episode.began)
                ended = time.time()
        except Exception as error:
            self.findings.misses.append(f"{episode.fault} of {episode.subject} failed: {error!r}")
            ended = time.time()
        self.site.books.episodes.append(episode._replace(began=began, ended=ended))

    def _is_connected(self) -> bool:
        """Both hubs are in the cluster, and have news of every station."""
        reports = [self.site.mixers[hub].report() for hub in HUBS]
        return all(
            cluster_row(report).get("code") == "working"
            and report["ok"]
            and all(row["state"] != "starting" for row in report["stations"])
            for report in reports
        )

    def _summaries(self) -> str:
        return "; ".join(f"{hub}: {self.site.mixers[hub].report().get('summary')}" for hub in HUBS)

    def _finish(self) -> None:
        site, books, expect = self.site, self.site.books, self.findings.expect
        expect(wait_until(self._is_connected), f"it never came up again: {self._summaries()}")
        lasting = [each for each in books.episodes if each.alert]
        patience = _LONGEST_RECOVERY * self.pace.alert_after / plan.FULL.alert_after
        wait_until(lambda: all(has_recovered(books, each) for each in lasting), patience)
        site.receivers.stop()
        for station in books.stations.values():
            if station.kind is Kind.UPLINK:
                is_empty = wait_until(partial(has_all_gone, site.mixers[station.name]))
                expect(is_empty, f"the spool of {station.name} never emptied")
        time.sleep(_SETTLE)
        for observer in site.observers.values():
            observer.stop()
        for name, mixer in site.mixers.items():
            expect(mixer.process.poll() is None, f"{name} has exited")
            mixer.kill()  # So no archive has a second chance at what its hub has acknowledged.
            expect("Traceback" not in mixer.log.read_text(), f"{name} has logged a traceback")

    def _audit(self) -> None:
        books, findings = self.site.books, self.findings
        at_once = (sum(each.covers(one.began) for each in books.episodes) for one in books.episodes)
        findings.figures["Faults"] = (
            f"{len(books.episodes)}, up to {max(at_once, default=0)} at once"
        )
        merged, messages = _exported(), MessageAudit(books, findings, self.began)
        messages.of_archive(merged, _exported("--all-copies"))
        messages.of_sinks(merged)
        messages.of_verdicts()
        audit_alerts(books, findings, self.pace, self.began)
        audit_usage(books, findings)

    def _write_timeline(self) -> None:
        """The faults, the alerts and the changes in health, to read beside the mixers' logs."""
        books = self.site.books
        lines = [(each.began, f"{each.fault} of {each.subject} begins") for each in books.episodes]
        lines += [(each.ended, f"{each.fault} of {each.subject} ends") for each in books.episodes]
        lines += [(n.time, f"{n.sender} tells that {n.subject} is {n.state}") for n in books.news]
        for name, samples in books.samples.items():
            lines += [
                (new.time, f"  {name} shows {new.troubled}")
                for old, new in pairwise(samples)
                if new.troubled != old.troubled
            ]
        text = "".join(
            f"{time.strftime('%T', time.localtime(at))} {at - self.began:7.1f} s  {line}\n"
            for at, line in sorted(lines)
        )
        (FOLDER / "timeline.log").write_text(text)


def _exported(*options: str) -> list[Recorded]:
    folders = (word for hub in HUBS for word in ("--state-dir", str(disk_of(hub))))
    return [
        Recorded(tuple(each["nmea"]), each["source"].removeprefix("udpsec:"), unix_time(each))
        for each in export_as_json(HUBS[0], *folders, *options)
    ]


def main(
    name: str,
    seed: int,
    length: float,
    stations: int,
    quick: bool,
    engine: str,
    captures: list[str],
    released: str | None,
    logs: str | None,
) -> None:
    def run() -> Findings:
        cast, pace = plan.stations(stations), plan.QUICK if quick else plan.FULL
        traffic = captured_then_made_up(map(Path, captures))
        site = SystemSite(cast, traffic, seed, pace, engine, released and Path(released))
        episodes = plan.schedule(seed, length, pace, cast, TROUBLES)
        return SystemTrial(site, pace, engine, Findings()).run(episodes, length)

    sandbox.conduct(name, run, logs)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
