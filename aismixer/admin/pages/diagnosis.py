"""The mixer's log, and the doctor's findings."""

from aiohttp import web

from aismixer.admin.site import Visit
from aismixer.doctor.finding import Level


async def log(visit: Visit) -> web.Response:
    return visit.page("log.html", lines=await visit.act(lambda actions: actions.recent_log()))


async def doctor(visit: Visit) -> web.Response:
    findings = await visit.act(lambda actions: actions.findings())
    worst_first = sorted(findings, key=lambda finding: -list(Level).index(finding.level))
    return visit.page("doctor.html", findings=worst_first)
