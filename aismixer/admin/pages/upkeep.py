"""The log, the doctor's findings, backups, and the support bundle."""

from datetime import UTC, datetime

from aiohttp import web

from aismixer.actions.protocol import Rejected
from aismixer.admin.site import Visit, see_other


async def log(visit: Visit) -> web.Response:
    return visit.page("log.html", lines=await visit.act(lambda actions: actions.recent_log()))


async def doctor(visit: Visit) -> web.Response:
    return visit.page("doctor.html", findings=await visit.act(lambda actions: actions.findings()))


async def backups(visit: Visit) -> web.Response:
    """A download is a POST, so that no link on another site can start one."""
    action, faults = visit.form.get("action"), {}
    if action == "backup":
        return _download(visit, "backup", await visit.act(lambda actions: actions.backup()))
    if action == "support":
        return _download(visit, "support", await visit.act(lambda a: a.support_bundle()))
    if visit.is_post and not visit.upload:
        faults["backup"] = "Choose a backup first."
    elif visit.is_post:
        try:
            saved = await visit.act(lambda actions: actions.restore(visit.upload))
            visit.tell_saved(saved, "The backup is restored.")
            return see_other("/")
        except Rejected as refusal:
            faults["backup"] = f"Nothing has changed: {refusal}."
    return visit.page("backups.html", 400 if faults else 200, faults=faults)


def _download(visit: Visit, what: str, data: bytes) -> web.Response:
    day = datetime.fromtimestamp(visit.site.clock.time(), UTC)
    disposition = f'attachment; filename="aismixer-{what}-{day:%Y-%m-%d}.zip"'
    return web.Response(
        body=data, content_type="application/zip", headers={"Content-Disposition": disposition}
    )
