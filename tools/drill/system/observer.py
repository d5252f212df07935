"""Reads each mixer's health report and its use of the machine, as a monitoring system would."""

import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from aismixer.health.drops import Drop, DropClass
from tools.drill.background import in_background
from tools.drill.programs import Program
from tools.drill.signs import Json, rows
from tools.drill.system.books import Books, Sample, Usage
from tools.drill.uplink.site import BALLAST, disk_of

INTERVAL = 3.0
_LOSSES = {drop for drop in Drop if drop.drop_class is DropClass.LOST}


class Observer:
    def __init__(self, mixer: Program, books: Books) -> None:
        self._mixer, self._books = mixer, books
        self._pid = 0
        self._drops: dict[str, Counter[str]] = {}
        """What each row of this process had counted at the last look."""
        self._lock, self._has_ended = threading.Lock(), threading.Event()

    def start(self) -> None:
        in_background(self._watch)

    def stop(self) -> None:
        self._has_ended.set()
        self.look()

    def look(self) -> None:
        """Call this before ending the mixer, whose counts go with it."""
        with self._lock:
            pid = self._mixer.process.pid
            if (report := self._mixer.report()) and pid == self._mixer.process.pid:
                if pid != self._pid:
                    self._pid, self._drops = pid, {}
                self._note(report)
                with suppress(OSError, IndexError):  # It has ended, or a file has gone meanwhile.
                    self._books.usage[self._mixer.name].append(self._usage())

    def _watch(self) -> None:
        while not self._has_ended.wait(INTERVAL):
            self.look()

    def _note(self, report: Json) -> None:
        name, troubled, newly_lost = self._mixer.name, {}, set()
        for row in rows(report):
            drops = Counter(row["drops"])
            fresh = drops - self._drops.get(row["name"], Counter())
            self._drops[row["name"]] = drops
            self._books.drops[name, row["name"]] += fresh
            if fresh.keys() & _LOSSES:
                newly_lost.add(row["name"])
            if row["state"] == "down" or row.get("needs_a_look"):
                troubled[row["name"]] = row.get("code", "")
        verdict = report.get("verdict")
        if verdict is None:  # 1.0.0 has no verdict, and says nothing of a loss.
            verdict, newly_lost = "ok" if report["ok"] else "fault", set()
        is_holding = any(row.get("code") == "alerts_held_back" for row in rows(report))
        sample = Sample(time.time(), verdict, troubled, frozenset(newly_lost), is_holding)
        self._books.samples[name].append(sample)

    def _usage(self) -> Usage:
        process = Path(f"/proc/{self._pid}")
        kilobytes = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
        files = (each for each in disk_of(self._mixer.name).rglob("*") if each.name != BALLAST)
        disk_bytes = sum(each.stat().st_size for each in files)
        return Usage(kilobytes / 1024, len(list((process / "fd").iterdir())), disk_bytes)
