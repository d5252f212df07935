"""The product as a real process."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.net import PATIENCE, wait_for

ROOT = Path(__file__).parents[2]


def command(*words, module="aismixer"):
    return [sys.executable, "-m", module, *map(str, words)]


def environment(**extra):
    return {**os.environ, "PYTHONPATH": str(ROOT), **extra}


def aismixer(*words, module="aismixer", **options):
    """Run a command to its end."""
    options = {"capture_output": True, "text": True, "env": environment(), **options}
    return subprocess.run(command(*words, module=module), timeout=2 * PATIENCE, **options)


class Process(subprocess.Popen):
    """A command left running, with what it prints in `log`."""

    def __init__(self, argv, log_file, **env):
        self._log_file = log_file
        with log_file.open("wb") as log:
            super().__init__(argv, stdout=log, stderr=log, env=environment(**env))

    @property
    def log(self):
        return self._log_file.read_text()

    def wait_for_log(self, text, times=1):
        def logged():
            ended = self.poll() is not None
            found = self.log.count(text) >= times
            assert found or not ended, f"it exited with {self.returncode}:\n{self.log}"
            return found

        wait_for(logged, lambda: f"{text!r} in:\n{self.log}")

    def times_logged(self, text, at_least=1):
        """A thread writes the log, so a line may come later than the answer that it precedes."""
        self.wait_for_log(text, at_least)
        return self.log.count(text)

    def stop(self):
        """Send SIGTERM, and give the exit status."""
        self.terminate()
        return self.wait(PATIENCE)
