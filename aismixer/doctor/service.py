"""What the running mixer says of itself."""

from collections.abc import Iterator

from aismixer.config.load import Setup
from aismixer.control.client import Unreachable, ask, result_as
from aismixer.control.protocol import Request
from aismixer.doctor.finding import Finding, Level, fault, note, ok
from aismixer.health.condition import State
from aismixer.health.report import Report, Row
from aismixer.health.verdict import Verdict


def check_service(setup: Setup) -> Iterator[Finding]:
    control = setup.config.control.unix
    if not control.enabled:
        fix = "set control.unix.enabled to true, and restart aismixer"
        yield note("the running mixer cannot be asked, as its control socket is off", fix)
        return
    try:
        response = ask(control.socket_path, Request("doctor", "mixer.stats", {}), timeout=5)
        if response["ok"]:
            yield from _about_report(result_as(Report, response), setup)
        else:
            message = response["error"]["message"]
            yield fault(f"the mixer refused: {message}", "journalctl -u aismixer")
    except Unreachable as error:
        yield fault(error.problem, error.fix)


def _about_report(report: Report, setup: Setup) -> Iterator[Finding]:
    if report.reload_error:
        yield note(f"the last reload was refused: {report.reload_error}", "fix it, and reload")
    elif report.config_modified != setup.modified:
        yield note("the config has changed since it was loaded", "sudo systemctl reload aismixer")
    if report.verdict is Verdict.CHECK:
        yield Finding(Level.CHECK, "the mixer is losing messages, or may be", "see the notes below")
    for hub in report.hubs:
        yield from about_row("hub", hub)
    for row in report.inputs:
        yield from about_row("input", row)
    for row in report.stations:
        yield from about_row("station", row)
    for row in report.destinations:
        yield from about_row("forwarder", row)
    for row in report.services:
        yield from about_row("service", row)
    if report.verdict is Verdict.OK:
        yield ok(f"the mixer is {report.summary}")


def about_row(role: str, row: Row) -> Iterator[Finding]:
    """A row that is down is a fault, and any other row that has a fix is worth a note."""
    name = row.name if row.kind in ("feeder", "archive", "cluster") else f"{role} {row.name}"
    if row.fix or row.state is State.DOWN:
        finding = fault if row.state is State.DOWN else note
        yield finding(f"{name} is {row.state}: {row.reason}", row.fix)
