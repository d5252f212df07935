"""The real processes, and what `aismixerctl` would say of them."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from aismixer.cli import ctl_views
from aismixer.control.client import Unreachable, ask
from aismixer.control.protocol import Json, Request
from aismixer.health.report import Report
from aismixer.jsonform import from_json
from tools.drill.network import Host
from tools.drill.sandbox import FOLDER


class Program:
    def __init__(self, name: str, host: Host, argv: Sequence[str | Path]) -> None:
        self.name, self.log = name, FOLDER / f"{name}.log"
        self.environment = dict(os.environ)
        self._host, self._argv = host, argv

    def start(self) -> None:
        with self._host.entered(), self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._argv, stdout=log, stderr=log, env=self.environment
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, method: str) -> Json | None:
        try:
            return ask(FOLDER / f"{self.name}.sock", Request("drill", method, {})).get("result")
        except Unreachable:
            return None

    def is_well(self) -> bool:
        report = self.ask("mixer.stats")
        return bool(report and report["ok"])

    def screen(self) -> str:
        """What `aismixerctl` prints on a terminal, with each entry's wrapped lines joined."""
        report = self.ask("mixer.stats")
        entries = ctl_views.stats(from_json(Report, report)) if report else ()
        return "\n".join(" ".join(entry.split()) for entry in entries)
