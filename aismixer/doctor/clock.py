"""Checks that the clock is synchronised."""

from collections.abc import Iterator

from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, note, ok
from aismixer.system import time_sync


def check_clock(setup: Setup) -> Iterator[Finding]:
    if time_sync.is_synchronised():
        yield ok("the clock is synchronised")
        return
    secure = any(e.kind == "udpsec" for each in setup.with_feeders for e in each.config.endpoints)
    effect = "UDPSEC needs it within 30 s" if secure else "TAG timestamps may be wrong"
    yield note(
        f"the clock is not known to be synchronised; {effect}",
        "sudo timedatectl set-ntp true, and let UDP port 123 out",
    )
