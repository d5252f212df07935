"""Downloading a backup or a support bundle, and restoring a backup."""

from datetime import UTC, datetime

from aiohttp import web

from aismixer.actions.protocol import Rejected
from aismixer.admin import wording
from aismixer.admin.request_bodies import MAX_FORM
from aismixer.admin.site import Visit, see_other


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
            faults["backup"] = wording.full_stop(f"Nothing has changed: {refusal}")
    return visit.page(
        "backups.html", 400 if faults else 200, faults=faults, largest=MAX_FORM - 4096
    )


def _download(visit: Visit, what: str, data: bytes) -> web.Response:
    day = datetime.fromtimestamp(visit.site.clock.time(), UTC)
    disposition = f'attachment; filename="aismixer-{what}-{day:%Y-%m-%d}.zip"'
    return web.Response(
        body=data, content_type="application/zip", headers={"Content-Disposition": disposition}
    )
