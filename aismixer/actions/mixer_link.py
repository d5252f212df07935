"""Reaches the running mixer: through systemd if it is the installed one, or else by its socket."""

import subprocess
from contextlib import suppress
from pathlib import Path

from aismixer.config import service_account
from aismixer.config.control import Control
from aismixer.config.document import read_document
from aismixer.config.faults import ConfigError
from aismixer.control.client import Unreachable, ask, result_as
from aismixer.control.protocol import Request
from aismixer.health.report import Report
from aismixer.net.sockets import describe

UNIT = "aismixer.service"
LOG_LINES = 300
_SYSTEMD_RUNS = Path("/run/systemd/system")
_COMMAND_TIME = 150.0
_REFUSED = "status=78"
"""How systemd shows that `unit reload` has ended with the status for a bad config."""


class ReloadRefused(Exception):
    """The mixer keeps its old config, for the reason that the message gives."""


class MixerLink:
    """Reloads the mixer of one config, and fetches its report and log. The methods block."""

    def __init__(self, config: Path) -> None:
        self._config = config
        self.is_installed = service_account(config) is not None and _SYSTEMD_RUNS.exists()

    def control_socket(self) -> Path | None:
        """Only the config's `control` is read, so that a fault elsewhere in it does not matter."""
        with suppress(ConfigError, KeyError):
            unix = Control.read(read_document(self._config).entries()["control"]).unix
            return unix.socket_path if unix.enabled else None
        return None

    def report(self, socket: Path | None = None) -> Report | None:
        if socket := socket or self.control_socket():
            with suppress(Unreachable):
                return result_as(Report, ask(socket, Request("admin", "mixer.stats", {}), 5))
        return None

    def reload(self, socket: Path | None) -> str | None:
        """Return None once the config is in force, or else why it is not.

        Raises ReloadRefused if the mixer has answered, but keeps its old config.
        """
        if self.is_installed:
            try:
                return self._reload_unit(socket)
            except OSError as error:
                return f"the service could not be reloaded: {describe(error)}"
        if socket is None:
            return "the mixer has no control socket; restart it, or send it SIGHUP"
        try:
            response = ask(socket, Request("admin", "mixer.reload", {}))
        except Unreachable:
            return "the mixer is not running; start it"
        if not response["ok"]:
            raise ReloadRefused(response["error"]["message"])
        return None

    def _reload_unit(self, socket: Path | None) -> str | None:
        if _run("systemctl", "reload-or-restart", UNIT).returncode == 0:
            return None
        state = _run("systemctl", "show", "--property=ActiveState,ExecReload", UNIT).stdout
        if "ActiveState=active" in state and _REFUSED in state:
            report = self.report(socket)
            reason = report.reload_error if report else None
            raise ReloadRefused(reason or "the mixer keeps its old config; its log says why")
        return "the service could not be reloaded or started; its log says why"

    def recent_log(self) -> list[str]:
        """The set-up page's own lines are left out, since one of them has its one-time code."""
        if not self.is_installed:
            return ["This mixer does not run under systemd, so its log goes to its terminal."]
        units = (f"--unit={unit}" for unit in (UNIT, "aismixer-feeder*", "aismixer-sdr*"))
        options = f"--lines={LOG_LINES}", "--output=short-iso", "--no-hostname", "--quiet"
        return _run("journalctl", *options, *units).stdout.splitlines()


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", timeout=_COMMAND_TIME
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"{command[0]} has not answered") from None
