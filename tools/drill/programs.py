"""The real processes, and what `aismixerctl` would say of them."""

import os
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from aismixer.cli import ctl_views
from aismixer.control.client import Unreachable, ask
from aismixer.control.protocol import Json, Request
from aismixer.health.report import Report
from aismixer.jsonform import from_json
from tools.drill.background import in_background
from tools.drill.network import SHORE, Host
from tools.drill.sandbox import FOLDER
from tools.drill.signs import rows


class Program:
    def __init__(self, name: str, host: Host, argv: Sequence[str | Path]) -> None:
        self.name, self.log = name, FOLDER / f"{name}.log"
        self.config = FOLDER / f"{name}.yaml"
        self.environment = dict(os.environ)
        self.folder: Path | None = None
        """Where it starts, and so which copy of aismixer it runs."""
        self.log_is_read = threading.Event()
        self.log_is_read.set()
        self.host, self._argv = host, argv

    def start(self) -> None:
        """Its output goes through a pipe, as it would to a journal."""
        with self.host.entered():
            self.process = process = subprocess.Popen(
                self._argv,
                bufsize=0,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=self.environment,
                cwd=self.folder,
            )
        in_background(lambda: self._keep_log(process.stdout))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, method: str) -> Json | None:
        try:
            return ask(FOLDER / f"{self.name}.sock", Request("drill", method, {})).get("result")
        except Unreachable:
            return None

    def reload(self) -> bool:
        """Whether the mixer took its config."""
        return self.ask("mixer.reload") is not None

    def report(self) -> Json:
        """The health report, which is empty if the mixer does not answer."""
        return self.ask("mixer.stats") or {}

    def verdict(self) -> str | None:
        return self.report().get("verdict")

    def row(self, name: str) -> Json:
        report = self.report()
        for row in rows(report) if report else ():
            if row["name"] == name:
                return row
        raise RuntimeError(f"the {self.name} does not report on {name}")

    def _keep_log(self, pipe: IO[bytes]) -> None:
        with pipe, self.log.open("ab", buffering=0) as log:
            while self.log_is_read.wait() and (data := pipe.read(1 << 16)):
                log.write(data)


def new_broker() -> Program:
    (config := FOLDER / "broker.conf").write_text(
        "user root\nlistener 1883\nallow_anonymous true\n"
    )
    return Program("broker", SHORE, ["mosquitto", "-c", config])


def screen(report: Json) -> str:
    """What `aismixerctl` prints on a terminal, with each entry's wrapped lines joined."""
    entries = ctl_views.stats(from_json(Report, report))
    return "\n".join(" ".join(entry.split()) for entry in entries)
