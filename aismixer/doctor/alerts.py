"""Checks that the service can read the alerts' URLs, and that other users cannot."""

import shlex
from collections.abc import Iterator

from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, fault, ok
from aismixer.doctor.keys import fault_if_service_cannot_read
from aismixer.text import counted


def check_alerts(setup: Setup) -> Iterator[Finding]:
    if (alerts := setup.config.alerts) is None:
        return
    path = alerts.urls_file
    if path.stat().st_mode & 0o077:
        fix = f"sudo chmod 600 {shlex.quote(str(path))}"
        yield fault(f"others can use the alerts' URLs in {path}", fix)
    else:
        yield fault_if_service_cannot_read(path) or ok(
            f"{path} is private, and holds {counted(len(alerts.urls), 'URL')} for alerts"
        )
