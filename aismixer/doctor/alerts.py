"""Checks that the service can read the alerts' URLs, and that other users cannot."""

from collections.abc import Iterator

from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, ok
from aismixer.doctor.keys import fault_unless_private
from aismixer.text import counted


def check_alerts(setup: Setup) -> Iterator[Finding]:
    if (alerts := setup.config.alerts) is None:
        return
    path = alerts.urls_file
    yield fault_unless_private(path, f"the alerts' URLs in {path}") or ok(
        f"{path} is private, and holds {counted(len(alerts.urls), 'URL')} for alerts"
    )
