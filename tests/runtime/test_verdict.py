"""The report gives one verdict, and every view shows that one."""

import asyncio
from dataclasses import replace

import pytest

from aismixer.cli import ctl_views
from aismixer.config.load import load
from aismixer.control.client import result_as
from aismixer.core.engine import Engine
from aismixer.doctor.service import check_service
from aismixer.health import drop_reasons, reasons
from aismixer.health.condition import InputStatus
from aismixer.health.report import Report
from aismixer.health.verdict import Verdict
from aismixer.nmea.status_sentence import encode_status
from aismixer.runtime.service import Service
from tests.support.ais import numbered
from tests.support.net import free_port, wait_for
from tests.support.tcp import get
from tests.support.twins import WHY_NO_NATIVE

FEEDER_DOWN = encode_status(InputStatus("usb", "down", "no port"))


@pytest.mark.parametrize(
    ("datagram", "name", "verdict", "code", "fix"),
    [
        (numbered(1), "udp:roof", "ok", "working", ""),
        (b"noise\n", "udp:roof", "check", "all_dropped", drop_reasons.all_dropped([]).fix),
        (FEEDER_DOWN, "feeder:usb", "fault", "feeder_down", reasons.FEEDER_STOPPED.fix),
    ],
    ids=["ok", "check", "fault"],
)
def test_the_report_has_a_verdict_and_each_row_a_code_and_a_fix(
    mixer, datagram, name, verdict, code, fix
):
    mixer.configure().start().deliver(datagram)
    report, row = mixer.stats(), mixer.row(name)
    assert (report["verdict"], report["ok"]) == (verdict, verdict != "fault")
    assert (report["engine"], row["code"], row["fix"]) == (
        "python" if WHY_NO_NATIVE else "native",
        code,
        fix,
    )


def test_the_report_names_the_engine_that_runs(mixer, clock):
    class StandIn(Engine):
        name = "stand-in"

    async def scene():
        return Service(load(mixer.configure().path), clock, engine=StandIn()).report()

    assert asyncio.run(scene()).engine == "stand-in"


def test_aismixerctl_doctor_healthz_and_the_page_agree_with_the_report(mixer, monkeypatch):
    pytest.importorskip("aiohttp")
    pytest.importorskip("prometheus_client")
    monkeypatch.setenv("NO_COLOR", "1")
    port = free_port()
    mixer.configure(f"http: {{listen_port: {port}}}").start()
    for datagram, verdict, levels, status in [
        (b"noise\n", "check", {"CHECK", "note"}, 200),
        (numbered(1), "ok", {"ok"}, 200),
        (FEEDER_DOWN, "fault", {"FAULT"}, 503),
    ]:
        mixer.deliver(datagram)
        report = result_as(Report, mixer.ask("mixer.stats"))
        assert report.verdict == verdict
        shown = next(ctl_views.stats(report)).split()
        assert shown == [verdict.upper(), *report.summary.split()]
        assert {finding.level for finding in check_service(load(mixer.path))} == levels
        # An answer is reused for a moment, so it may lag behind the report.
        wait_for(lambda s=status: agrees(port, s, mixer.stats()["summary"]))


def agrees(port, status, summary):
    return get(port, "/healthz") == (status, f"{summary}\n") and summary in get(port, "/")[1]


@pytest.mark.parametrize("verdict", Verdict)
def test_aismixerctl_works_out_no_verdict_of_its_own(mixer, clock, monkeypatch, verdict):
    async def scene():
        return mixer.configure().in_process(clock).report()

    monkeypatch.setenv("NO_COLOR", "1")
    report = replace(asyncio.run(scene()), verdict=verdict, problems=["one"], losses=["two"])
    assert next(ctl_views.stats(report)).split()[0] == verdict.upper()
